import { ApiError } from '../../../operations/cluster/api';
import { formatFinding } from '../../../operations/doctor/finding';
import { generate } from '../../../operations/secrets/recipes';
import { SMALL } from '../../support/small-environment';
import {
  Clinic,
  crashed,
  DOWN,
  OPERATOR,
  operatorDeployment,
  PASSWORD,
  UNAVAILABLE,
  unplaced,
  waiting,
  withOrders,
} from './support';

const FULL = {
  ...SMALL,
  commandImage: 'example.org/keelson:1',
  etcd: { coord: { namespace: 'infra', version: '3.6.17', storage: '1Gi', backup: false } },
  replicas: { drill: { namespace: 'drills', intent: 'verify', source: { database: 'orders' } } },
};
const source = { kind: 'local', path: '/data' };
const STATIC = withOrders(
  { storage: { size: '20Gi', storageClass: 'disks' } },
  { staticVolumes: { disks: { volumes: { a: { size: '20Gi', node: 'one', source } } } } },
);
const PENDING = { status: { phase: 'Pending' } };
const FAILING = {
  status: { conditions: [{ type: 'ContinuousArchiving', status: 'False', message: 'exit 4' }] },
};

/** The database is down, and its application with it. */
function outage(file?: unknown): Clinic {
  return new Clinic(file)
    .patch('Cluster', 'orders', DOWN)
    .patch('Deployment', 'api', UNAVAILABLE)
    .patch('Pod', 'api-1', crashed('api'));
}

function restoring(clinic: Clinic, state: string): Clinic {
  const record = { id: 'r', mode: 'in-place', request: '', entry: {}, step: 'recover', state };
  const restores = [{ ...record, runner: 'a', startedAt: 'noon' }];
  clinic.add('ConfigMap', 'orders-restores', 'shop', {
    metadata: { labels: { 'keelson.dev/journal': 'restores' } },
    data: { 'journal.json': JSON.stringify({ version: 1, restores, holds: [] }) },
  });
  return clinic;
}

describe('nothing is found', () => {
  test.each([
    ['in a healthy environment', () => new Clinic(FULL)],
    ['with a free static volume', () => new Clinic(STATIC)],
    [
      'in a hibernated database, or in the application that waits for it',
      () =>
        outage().patch('Cluster', 'orders', {
          metadata: { annotations: { 'cnpg.io/hibernation': 'on' } },
        }),
    ],
    [
      'in a superseded Cluster',
      () => {
        const clinic = new Clinic();
        const annotations = { 'keelson.dev/superseded-by': 'r' };
        const metadata = { labels: { 'keelson.dev/database': 'orders' }, annotations };
        clinic.add('Cluster', 'older', 'shop', { metadata, spec: { instances: 1 }, ...DOWN });
        return clinic;
      },
    ],
    ['in a restore under way', () => restoring(outage().remove('Cluster', 'orders'), 'running')],
    [
      'in a volume that a restore retained',
      () =>
        new Clinic(STATIC).patch('PersistentVolume', 'a', {
          metadata: { labels: { 'keelson.dev/retained-by': 'r' } },
          status: { phase: 'Released' },
        }),
    ],
  ])('%s', async (_, clinic) => {
    expect(await clinic().examine()).toEqual({ findings: [], unread: [] });
  });
});

test.each([
  ['Cluster', 'orders', 'postgres', 'databases.orders'],
  ['EtcdCluster', 'coord', 'etcd', 'etcd.coord'],
  ['Deployment', 'api', 'api', 'apps.api'],
  ['Deployment', 'etcd-operator', 'manager', 'etcdOperator'],
])('an image that %s %s cannot pull', async (_kind, name, container, path) => {
  const clinic = new Clinic(FULL)
    .patch('Pod', `${name}-1`, waiting(container, 'ImagePullBackOff'))
    .event('Pod', `${name}-1`, 'Failed', 'Failed to pull image: not found');
  expect(await clinic.only()).toMatchObject({
    code: 'ImageNotPulled',
    path,
    evidence: [`pod ${name}-1: Failed to pull image: not found`],
  });
});

test("a replica's copy may be recovering, but not stuck", async () => {
  const clinic = new Clinic(FULL);
  const metadata = {
    name: 'copy',
    namespace: 'drills',
    labels: { 'keelson.dev/replica': 'drill' },
  };
  clinic.run({
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Cluster',
    metadata,
    spec: { instances: 1 },
  });
  expect(await clinic.patch('Cluster', 'copy', DOWN).summary()).toEqual([]);
  clinic.patch('Pod', 'copy-1', unplaced('Insufficient memory'));
  expect(await clinic.summary()).toEqual(['Unschedulable replicas.drill']);
});

describe('only the cause is named', () => {
  test('a selector, and not the claim that waits for the pod', async () => {
    const clinic = outage()
      .patch('Pod', 'orders-1', unplaced('no match', { nodeSelector: { disk: 'ssd' } }))
      .patch('PersistentVolumeClaim', 'orders-1', PENDING);
    expect(await clinic.only()).toMatchObject({
      code: 'NoMatchingNode',
      cause: 'no node has disk=ssd',
    });
  });

  test('too few nodes', async () => {
    const terms = [{ topologyKey: 'kubernetes.io/hostname' }];
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
    const clinic = outage(withOrders({ instances: 2 }));
    clinic.patch('Pod', 'orders-1', unplaced("didn't match pod anti-affinity rules", { affinity }));
    expect(await clinic.summary()).toEqual(['TooFewNodes databases.orders']);
  });

  test.each([
    ['gone', 'Bound', 'MissingStorageClass', 'storageClass'],
    ['fast', 'Bound', 'UnboundClaim', 'provisioner'],
    ['disks', 'Bound', 'UnboundClaim', 'staticVolumes'],
    ['disks', 'Released', 'ReleasedVolume', 'keelson repair test release-volume a'],
  ])('a claim of class %s beside a %s volume', async (storageClassName, phase, code, fix) => {
    const clinic = outage(STATIC)
      .patch('PersistentVolume', 'a', { status: { phase } })
      .patch('PersistentVolumeClaim', 'orders-1', { spec: { storageClassName }, ...PENDING })
      .patch('Pod', 'orders-1', unplaced('pod has unbound immediate PersistentVolumeClaims'));
    expect(await clinic.only()).toMatchObject({ code, fix: expect.stringContaining(fix) });
  });

  test('a Secret, however many pods miss it', async () => {
    const clinic = outage()
      .remove('Secret', 'orders-owner')
      .patch('Pod', 'api-1', waiting('api', 'CreateContainerConfigError'));
    expect(await clinic.only()).toMatchObject({
      code: 'MissingSecret',
      object: 'Secret shop/orders-owner',
      fix: 'run "keelson secrets test"',
    });
  });

  test("a store's key or its object, and not the archiving that fails", async () => {
    const keyless = new Clinic().patch('Cluster', 'orders', FAILING);
    keyless.patch('Secret', 's3-keys', { data: { AWS_ACCESS_KEY_ID: null } });
    expect((await keyless.only()).cause).toBe('it lacks AWS_ACCESS_KEY_ID');
    const storeless = new Clinic()
      .patch('Cluster', 'orders', FAILING)
      .remove('ObjectStore', 'orders');
    expect(await storeless.summary()).toEqual(['MissingStore databases.orders']);
  });

  test('an operator without a pod, and not its webhook or its databases', async () => {
    const clinic = outage()
      .patch('Deployment', OPERATOR, UNAVAILABLE)
      .patch('Pod', `${OPERATOR}-1`, waiting('manager', 'ErrImagePull'));
    clinic.probeError = new ApiError(500, 'failed calling webhook "m.cnpg.io": no endpoints');
    expect(await clinic.summary()).toEqual(['ImageNotPulled operator']);
  });

  test("a plugin in another namespace than the operator's", async () => {
    const clinic = outage();
    const { metadata, spec } = clinic.find('Service', 'barman-cloud');
    clinic.remove('Service', 'barman-cloud');
    clinic.add('Service', 'moved', 'other', { metadata: { labels: metadata.labels }, spec });
    const { code, evidence } = await clinic.only();
    expect([code, evidence[1]]).toEqual(['MissingPlugin', expect.stringContaining('other/moved')]);
  });
});

test('what is unwell for no known reason is still a finding', async () => {
  expect(await outage().summary()).toEqual(['NotReady databases.orders']);
  expect(await outage().remove('Cluster', 'orders').summary()).toEqual([
    'NotDeployed databases.orders',
  ]);
  expect(await restoring(outage(), 'failed').summary()).toEqual(['RestoreFailed databases.orders']);
});

test('a free volume on a node that is gone', async () => {
  const labels = { 'kubernetes.io/hostname': 'two' };
  const clinic = new Clinic(STATIC).patch('Node', 'one', { metadata: { labels } });
  expect((await clinic.only()).fix).toContain('keelson repair test recreate-volume a');
});

test('a rollout of the operator is stuck only once it has stopped', async () => {
  const rolling = (status: string) => ({
    status: { replicas: 2, conditions: [{ type: 'Progressing', status }] },
  });
  const clinic = new Clinic().patch('Deployment', OPERATOR, rolling('True'));
  expect(await clinic.summary()).toEqual(['NotReady operator']);
  expect(await clinic.patch('Deployment', OPERATOR, rolling('False')).only()).toMatchObject({
    code: 'OperatorStuck',
    fix: expect.stringContaining('keelson repair test clear-replicasets'),
  });
});

test('an operator that no list shows is missing only if its webhook is', async () => {
  const clinic = new Clinic(withOrders({ backup: false }, { operator: { external: true } }));
  expect(await clinic.remove('Deployment', OPERATOR).summary()).toEqual([]);
  clinic.probeError = new ApiError(404, '404 page not found');
  expect(await clinic.summary()).toEqual(['MissingOperator operator']);
});

describe('with cert-manager', () => {
  function certified(): Clinic {
    const clinic = new Clinic({ ...SMALL, plugin: {} });
    const labels = { 'app.kubernetes.io/name': 'cert-manager' };
    const metadata = { name: 'cert-manager', namespace: 'cert-manager', labels };
    clinic.run({ ...operatorDeployment(), metadata });
    return clinic;
  }

  test("the plugin's missing certificate names the self-signed setting", async () => {
    expect(await certified().remove('Secret', 'barman-cloud-server-tls').only()).toMatchObject({
      code: 'MissingCertificate',
      fix: expect.stringContaining("plugin.certificates to 'self-signed'"),
    });
  });

  test.each([
    ['cnpg-system', ['WebhookHasNoCa certManager']],
    ['elsewhere', []],
  ])('a webhook without a CA that selects namespace %s', async (name, expected) => {
    const clinic = certified();
    const labels = { 'kubernetes.io/metadata.name': name };
    const webhook = {
      name: 'webhook.cert-manager.io',
      clientConfig: { service: {} },
      namespaceSelector: { matchLabels: labels },
      rules: [{ apiGroups: ['cert-manager.io'] }],
    };
    clinic.add('ValidatingWebhookConfiguration', 'cert-manager', undefined, {
      webhooks: [webhook],
    });
    expect(await clinic.summary()).toEqual(expected);
  });
});

test.each([
  ['failed calling webhook "m.cnpg.io": deadline exceeded', ['WebhookNotAnswering operator']],
  ['failed calling webhook "m.cnpg.io": x509: unknown authority', ['WebhookHasNoCa operator']],
  ['admission webhook "policy" denied the request', []],
])('a probe that gets: %s', async (message, expected) => {
  const clinic = new Clinic();
  clinic.probeError = new ApiError(500, message);
  expect(await clinic.summary()).toEqual(expected);
});

test('a certificate is a fault once it has expired', async () => {
  const clinic = new Clinic();
  const values = await generate({ kind: 'ca', commonName: 'ca' }, clinic.session.clock.now(), {});
  clinic.patch('Secret', 'orders-ca', { data: { 'ca.crt': btoa(values['ca.crt']!) } });
  expect(await clinic.summary()).toEqual([]);
  clinic.seconds = 11 * 365 * 86_400;
  expect(await clinic.summary()).toEqual(['CertificateExpired databases.orders']);
});

test('an in-tree backup is a fault only beside the plugin', async () => {
  const legacy = { spec: { backup: { barmanObjectStore: { destinationPath: 's3://old' } } } };
  const beside = new Clinic().patch('Cluster', 'orders', legacy);
  expect((await beside.only()).fix).toBe('run "keelson repair test remove-legacy-backup orders"');
  const alone = new Clinic(withOrders({ backup: false })).patch('Cluster', 'orders', legacy);
  expect(await alone.summary()).toEqual([]);
});

describe('a full disk', () => {
  const patch =
    `kubectl -n shop patch pvc orders-1 --type merge -p ` +
    `'{"spec":{"resources":{"requests":{"storage":"40Gi"}}}}'`;

  test.each([
    [
      'the phase',
      (it: Clinic) => it.patch('Cluster', 'orders', { status: { phase: 'Not enough disk space' } }),
    ],
    ['df', (it: Clinic) => (it.percentFull = 97)],
    [
      'the log',
      (it: Clinic) => {
        it.patch('Pod', 'orders-1', crashed('postgres'));
        it.logs['orders-1'] = 'PANIC: could not write: No space left on device\nshutting down';
      },
    ],
  ])("shown by %s gets the claim's patch", async (_, fill) => {
    const clinic = new Clinic();
    fill(clinic);
    expect(await clinic.only()).toMatchObject({
      code: 'DiskFull',
      fix: expect.stringContaining(patch),
    });
  });

  test('gets no patch that its class would refuse', async () => {
    const clinic = new Clinic().patch('StorageClass', 'fast', { allowVolumeExpansion: false });
    clinic.percentFull = 100;
    expect((await clinic.only()).fix).toMatch(/^class "fast" cannot grow claim orders-1/);
  });
});

test('a log is quoted without its passwords and control characters', async () => {
  const clinic = new Clinic().patch('Pod', 'api-1', crashed('api'));
  const encoded = encodeURIComponent(PASSWORD);
  clinic.logs['api-1'] = `FATAL \u001b[2J${PASSWORD} ${encoded} x://app:other@db password=third`;
  expect(formatFinding(await clinic.only())).toContain(
    'its log says "FATAL  [2J*** *** x://app:***@db password=***',
  );
});

test.each([
  ['Cluster', 'Cluster'],
  ['Secret', 'Secret'],
  ['Deployment', 'Deployment'],
  ['ObjectStore', 'ObjectStore'],
  ['Node', 'Node'],
  ['probe', "cloudnative-pg's webhook"],
  ['df', 'disk usage'],
])('a forbidden %s is reported as unread, and not as missing', async (forbidden, kind) => {
  const clinic = new Clinic();
  clinic.forbidden.add(forbidden);
  expect(await clinic.examine()).toEqual({
    findings: [],
    unread: [{ kind, why: expect.stringContaining('cannot') }],
  });
});
