import { flag, line, matching, section } from '../fields/fields';
import { labels } from '../fields/kubernetes';
import { identifier, namespace, objectName } from '../fields/names';

export const connection = section({
  namespace: namespace.describe(
    'Where the Secret goes. Keelson creates that namespace only if `namespaces` lists it.',
  ),
  secret: objectName.describe('The name of the Secret.'),
  role: identifier.optional().describe('The role to log in as, from `roles`. Default: the owner.'),
  databaseName: identifier
    .optional()
    .describe("The PostgreSQL database to open. Default: the application's database."),
  pooler: line.optional().describe('The pooler to connect through, as a key of `poolers`.'),
  caFile: matching(/^\/[^\0\r\n]+$/, 'use an absolute path, such as "/etc/postgres/ca.crt"')
    .optional()
    .describe("Where your pods mount the Secret's `ca.crt`. They then connect with `verify-full`."),
  podLabels: labels
    .optional()
    .describe('The pods that `networkPolicies` lets in. Default: all pods of that namespace.'),
  restart: flag
    .default(true)
    .describe(
      'Restarts the Deployments, StatefulSets and DaemonSets that use the Secret when it changes.',
    ),
});
