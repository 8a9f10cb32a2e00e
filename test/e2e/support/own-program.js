// A team's Pulumi program: an S3 server, a bucket and Secrets of its own, and two environments.
const kubernetes = require('@pulumi/kubernetes');
const pulumi = require('@pulumi/pulumi');
const { Environment } = require('keelson/pulumi');
const { platform, image, restores, kubeconfig } = require('./given.json');

const { context } = platform.target;
const provider = new kubernetes.Provider('own', { context, kubeconfig: '' });
const { ConfigMap, Namespace, Secret, Service } = kubernetes.core.v1;
const keys = { AWS_ACCESS_KEY_ID: 'team', AWS_SECRET_ACCESS_KEY: 'team-secret' };
const namespaceOf = (name) => new Namespace(name, { metadata: { name } }, { provider });

const metadata = { name: 's3', namespace: namespaceOf('own-s3').metadata.name };
const labels = { app: 's3' };
const container = {
  name: 's3',
  image,
  args: ['server', '-dir=/data', '-s3', '-ip=127.0.0.1', '-s3.ip.bind=0.0.0.0', '-volume.max=64'],
  env: Object.entries(keys).map(([name, value]) => ({ name, value })),
  readinessProbe: { tcpSocket: { port: 8333 } },
};
const template = { metadata: { labels }, spec: { containers: [container] } };
const server = new kubernetes.apps.v1.Deployment(
  's3',
  { metadata, spec: { selector: { matchLabels: labels }, template } },
  { provider },
);
const service = new Service(
  's3',
  { metadata, spec: { selector: labels, ports: [{ port: 8333 }] } },
  { provider, dependsOn: [server] },
);

// Like a cloud's bucket, it has no name until it exists.
const buckets = {
  async create() {
    const id = `backups-${Date.now()}`;
    const shell = `--context ${context} -n own-s3 exec -i deploy/s3 -- weed shell`.split(' ');
    require('node:child_process').execFileSync('kubectl', shell, {
      input: `s3.bucket.create -name ${id}\n`,
    });
    return { id, outs: {} };
  },
};
const bucket = new pulumi.dynamic.Resource(buckets, 'backups', {}, { dependsOn: [service] });

function environment(name, more = {}) {
  const namespace = namespaceOf(name).metadata.name;
  const secret = new Secret(name, { metadata: { namespace }, stringData: keys }, { provider });
  const endpoint = pulumi.interpolate`http://${service.metadata.name}.own-s3.svc:8333`;
  const main = { kind: 's3', bucket: bucket.id, endpoint, credentialsSecret: secret.metadata.name };
  const orders = { namespace: name, postgres: '17.10', storage: '1Gi', backup: { store: 'main' } };
  const settings = {
    ...platform,
    name,
    recoveryKey: false,
    namespaces: { [name]: { external: true } },
    stores: { main },
    databases: { orders: { ...orders, restores: restores[name] } },
  };
  return new Environment(name, { settings, ...more });
}

const blue = environment('own-blue');
const green = environment('own-green', { kubeconfig });
const { host, secret } = green.databases.orders;
new ConfigMap(
  'client',
  { metadata: { ...metadata, name: 'client' }, data: { host, secret } },
  { provider },
);

module.exports = { bucket: bucket.id, blue: blue.databases.orders.host };
