// The least that Pulumi needs to hold the objects in objects.json: one provider, and no order.
const kubernetes = require('@pulumi/kubernetes');
const pulumi = require('@pulumi/pulumi');
const { context, objects } = require('./objects.json');

// They exist already, since Keelson's stack has made them.
const provider = new kubernetes.Provider('cluster', { context, upsertExistingObjects: true });
for (const { type, name, inputs } of objects) {
  new pulumi.CustomResource(type, name, inputs, { provider });
}
