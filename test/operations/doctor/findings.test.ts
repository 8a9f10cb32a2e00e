import { formatFinding } from '../../../operations/doctor/finding';
import { ApiError } from '../../../operations/kubernetes/api';
import { generate } from '../../../operations/secrets/recipes';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { SMALL } from '../../support/small-environment';
import {
  addEvent,
  addRunning,
  crashed,
  DOWN,
  findingsOf,
  healthyCluster,
  onlyFinding,
  OPERATOR,
  operatorDeployment,
  PASSWORD,
  runDoctor,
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
function outage(file?: unknown): FakeCluster {
  return healthyCluster(file)
    .patch('Cluster', 'orders', DOWN)
    .patch('Deployment', 'api', UNAVAILABLE)
    .patch('Pod', 'api-1', crashed('api'));
}

function restoring(k8s: FakeCluster, state: string): FakeCluster {
  const record = { id: 'r', mode: 'in-place', request: '', entry: {}, step: 'recover', state };
  const restores = [{ ...record, runner: 'a', startedAt: 'noon' }];
  k8s.add('ConfigMap', 'orders-restores', {
    metadata: { labels: { 'keelson.dev/journal': 'restores' } },
    data: { 'journal.json': JSON.stringify({ version: 1, restores, holds: [] }) },
  });
  return k8s;
}

describe('nothing is found', () => {
  test.each([
    ['in a healthy environment', () => healthyCluster(FULL)],
    ['with a free static volume', () => healthyCluster(STATIC)],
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
        const k8s = healthyCluster();
        const annotations = { 'keelson.dev/superseded-by': 'r' };
        const metadata = { labels: { 'keelson.dev/database': 'orders' }, annotations };
        k8s.add('Cluster', 'older', { metadata, spec: { instances: 1 }, ...DOWN });
        return k8s;
      },
    ],
    ['in a restore under way', () => restoring(outage().remove('Cluster', 'orders'), 'running')],
    [
      'in a volume that a restore retained',
      () =>
        healthyCluster(STATIC).patch('PersistentVolume', 'a', {
          metadata: { labels: { 'keelson.dev/retained-by': 'r' } },
          status: { phase: 'Released' },
        }),
    ],
  ])('%s', async (_, k8s) => {
    expect(await runDoctor(k8s())).toEqual({ findings: [], unread: [] });
  });
});

test.each([
  ['Cluster', 'orders', 'postgres', 'databases.orders'],
  ['EtcdCluster', 'coord', 'etcd', 'etcd.coord'],
  ['Deployment', 'api', 'api', 'apps.api'],
  ['Deployment', 'etcd-operator', 'manager', 'etcdOperator'],
])('an image that %s %s cannot pull', async (_kind, name, container, path) => {
  const k8s = addEvent(
    healthyCluster(FULL).patch('Pod', `${name}-1`, waiting(container, 'ImagePullBackOff')),
    'Pod',
    `${name}-1`,
    'Failed',
    'Failed to pull image: not found',
  );
  expect(await onlyFinding(k8s)).toMatchObject({
    code: 'ImageNotPulled',
    path,
    evidence: [`pod ${name}-1: Failed to pull image: not found`],
  });
});

test("a replica's copy may be recovering, but not stuck", async () => {
  const k8s = healthyCluster(FULL);
  const metadata = {
    name: 'copy',
    namespace: 'drills',
    labels: { 'keelson.dev/replica': 'drill' },
  };
  addRunning(k8s, {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Cluster',
    metadata,
    spec: { instances: 1 },
  });
  expect(await findingsOf(k8s.patch('Cluster', 'copy', DOWN))).toEqual([]);
  k8s.patch('Pod', 'copy-1', unplaced('Insufficient memory'));
  expect(await findingsOf(k8s)).toEqual(['Unschedulable replicas.drill']);
});

describe('only the cause is named', () => {
  test('a selector, and not the claim that waits for the pod', async () => {
    const k8s = outage()
      .patch('Pod', 'orders-1', unplaced('no match', { nodeSelector: { disk: 'ssd' } }))
      .patch('PersistentVolumeClaim', 'orders-1', PENDING);
    expect(await onlyFinding(k8s)).toMatchObject({
      code: 'NoMatchingNode',
      cause: 'no node has disk=ssd',
    });
  });

  test('too few nodes', async () => {
    const terms = [{ topologyKey: 'kubernetes.io/hostname' }];
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
    const k8s = outage(withOrders({ instances: 2 }));
    k8s.patch('Pod', 'orders-1', unplaced("didn't match pod anti-affinity rules", { affinity }));
    expect(await findingsOf(k8s)).toEqual(['TooFewNodes databases.orders']);
  });

  test.each([
    ['gone', 'Bound', 'MissingStorageClass', 'storageClass'],
    ['fast', 'Bound', 'UnboundClaim', 'provisioner'],
    ['disks', 'Bound', 'UnboundClaim', 'staticVolumes'],
    ['disks', 'Released', 'ReleasedVolume', 'keelson repair test release-volume a'],
  ])('a claim of class %s beside a %s volume', async (storageClassName, phase, code, fix) => {
    const k8s = outage(STATIC)
      .patch('PersistentVolume', 'a', { status: { phase } })
      .patch('PersistentVolumeClaim', 'orders-1', { spec: { storageClassName }, ...PENDING })
      .patch('Pod', 'orders-1', unplaced('pod has unbound immediate PersistentVolumeClaims'));
    expect(await onlyFinding(k8s)).toMatchObject({ code, fix: expect.stringContaining(fix) });
  });

  test('a Secret, however many pods miss it', async () => {
    const k8s = outage()
      .remove('Secret', 'orders-owner')
      .patch('Pod', 'api-1', waiting('api', 'CreateContainerConfigError'));
    expect(await onlyFinding(k8s)).toMatchObject({
      code: 'MissingSecret',
      object: 'Secret shop/orders-owner',
      fix: 'run "keelson secrets test"',
    });
  });

  test("a store's key or its object, and not the archiving that fails", async () => {
    const keyless = healthyCluster().patch('Cluster', 'orders', FAILING);
    keyless.patch('Secret', 's3-keys', { data: { AWS_ACCESS_KEY_ID: null } });
    expect((await onlyFinding(keyless)).cause).toBe('it lacks AWS_ACCESS_KEY_ID');
    const storeless = healthyCluster()
      .patch('Cluster', 'orders', FAILING)
      .remove('ObjectStore', 'orders');
    expect(await findingsOf(storeless)).toEqual(['MissingStore databases.orders']);
  });

  test('an operator without a pod, and not its webhook or its databases', async () => {
    const k8s = outage()
      .patch('Deployment', OPERATOR, UNAVAILABLE)
      .patch('Pod', `${OPERATOR}-1`, waiting('manager', 'ErrImagePull'));
    k8s.faults.dryRun = new ApiError(500, 'failed calling webhook "m.cnpg.io": no endpoints');
    expect(await findingsOf(k8s)).toEqual(['ImageNotPulled operator']);
  });

  test("a plugin in another namespace than the operator's", async () => {
    const k8s = outage();
    const { metadata, spec } = k8s.find('Service', 'barman-cloud');
    k8s.remove('Service', 'barman-cloud');
    k8s.add('Service', 'moved', {
      metadata: { namespace: 'other', labels: metadata.labels },
      spec,
    });
    const { code, evidence } = await onlyFinding(k8s);
    expect([code, evidence[1]]).toEqual(['MissingPlugin', expect.stringContaining('other/moved')]);
  });
});

test('what is unhealthy for no known reason is still a finding', async () => {
  expect(await findingsOf(outage())).toEqual(['NotReady databases.orders']);
  expect(await findingsOf(outage().remove('Cluster', 'orders'))).toEqual([
    'NotDeployed databases.orders',
  ]);
  expect(await findingsOf(restoring(outage(), 'failed'))).toEqual([
    'RestoreFailed databases.orders',
  ]);
});

test('a free volume on a node that is gone', async () => {
  const labels = { 'kubernetes.io/hostname': 'two' };
  const k8s = healthyCluster(STATIC).patch('Node', 'one', { metadata: { labels } });
  expect((await onlyFinding(k8s)).fix).toContain('keelson repair test recreate-volume a');
});

test('a rollout of the operator is stuck only once it has stopped', async () => {
  const rolling = (status: string) => ({
    status: { replicas: 2, conditions: [{ type: 'Progressing', status }] },
  });
  const k8s = healthyCluster().patch('Deployment', OPERATOR, rolling('True'));
  expect(await findingsOf(k8s)).toEqual(['NotReady operator']);
  expect(await onlyFinding(k8s.patch('Deployment', OPERATOR, rolling('False')))).toMatchObject({
    code: 'OperatorStuck',
    fix: expect.stringContaining('keelson repair test clear-replicasets'),
  });
});

test('an operator that no list shows is missing only if its webhook is', async () => {
  const k8s = healthyCluster(withOrders({ backup: false }, { operator: { external: true } }));
  expect(await findingsOf(k8s.remove('Deployment', OPERATOR))).toEqual([]);
  k8s.faults.dryRun = new ApiError(404, '404 page not found');
  expect(await findingsOf(k8s)).toEqual(['MissingOperator operator']);
});

describe('with cert-manager', () => {
  function certified(): FakeCluster {
    const k8s = healthyCluster({ ...SMALL, plugin: {} });
    const labels = { 'app.kubernetes.io/name': 'cert-manager' };
    const metadata = { name: 'cert-manager', namespace: 'cert-manager', labels };
    addRunning(k8s, { ...operatorDeployment(), metadata });
    return k8s;
  }

  test("the plugin's missing certificate names the self-signed setting", async () => {
    expect(
      await onlyFinding(certified().remove('Secret', 'barman-cloud-server-tls')),
    ).toMatchObject({
      code: 'MissingCertificate',
      fix: expect.stringContaining("plugin.certificates to 'self-signed'"),
    });
  });

  test.each([
    ['cnpg-system', ['WebhookHasNoCa certManager']],
    ['elsewhere', []],
  ])('a webhook without a CA that selects namespace %s', async (name, expected) => {
    const k8s = certified();
    const labels = { 'kubernetes.io/metadata.name': name };
    const webhook = {
      name: 'webhook.cert-manager.io',
      clientConfig: { service: {} },
      namespaceSelector: { matchLabels: labels },
      rules: [{ apiGroups: ['cert-manager.io'] }],
    };
    k8s.add('ValidatingWebhookConfiguration', 'cert-manager', {
      metadata: { namespace: undefined },
      webhooks: [webhook],
    });
    expect(await findingsOf(k8s)).toEqual(expected);
  });
});

test.each([
  ['failed calling webhook "m.cnpg.io": deadline exceeded', ['WebhookNotAnswering operator']],
  ['failed calling webhook "m.cnpg.io": x509: unknown authority', ['WebhookHasNoCa operator']],
  ['admission webhook "policy" denied the request', []],
])('a probe that gets: %s', async (message, expected) => {
  const k8s = healthyCluster();
  k8s.faults.dryRun = new ApiError(500, message);
  expect(await findingsOf(k8s)).toEqual(expected);
});

test('a certificate is a fault once it has expired', async () => {
  const k8s = healthyCluster();
  const values = await generate({ kind: 'ca', commonName: 'ca' }, k8s.session.clock.now(), {});
  k8s.patch('Secret', 'orders-ca', { data: { 'ca.crt': btoa(values['ca.crt']!) } });
  expect(await findingsOf(k8s)).toEqual([]);
  k8s.pass(11 * 365 * 86_400_000);
  expect(await findingsOf(k8s)).toEqual(['CertificateExpired databases.orders']);
});

test('an in-tree backup is a fault only beside the plugin', async () => {
  const legacy = { spec: { backup: { barmanObjectStore: { destinationPath: 's3://old' } } } };
  const beside = healthyCluster().patch('Cluster', 'orders', legacy);
  expect((await onlyFinding(beside)).fix).toBe(
    'run "keelson repair test remove-legacy-backup orders"',
  );
  const alone = healthyCluster(withOrders({ backup: false })).patch('Cluster', 'orders', legacy);
  expect(await findingsOf(alone)).toEqual([]);
});

describe('a full disk', () => {
  const patch =
    `kubectl -n shop patch pvc orders-1 --type merge -p ` +
    `'{"spec":{"resources":{"requests":{"storage":"40Gi"}}}}'`;

  test.each([
    [
      'the phase',
      (it: FakeCluster) =>
        it.patch('Cluster', 'orders', { status: { phase: 'Not enough disk space' } }),
    ],
    ['df', (it: FakeCluster) => (it.stubs.percentFull = 97)],
    [
      'the log',
      (it: FakeCluster) => {
        it.patch('Pod', 'orders-1', crashed('postgres'));
        it.patch('Pod', 'orders-1', {
          log: 'PANIC: could not write: No space left on device\nshutting down',
        });
      },
    ],
  ])("shown by %s gets the claim's patch", async (_, fill) => {
    const k8s = healthyCluster();
    fill(k8s);
    expect(await onlyFinding(k8s)).toMatchObject({
      code: 'DiskFull',
      fix: expect.stringContaining(patch),
    });
  });

  test('gets no patch that its class would refuse', async () => {
    const k8s = healthyCluster().patch('StorageClass', 'fast', { allowVolumeExpansion: false });
    k8s.stubs.percentFull = 100;
    expect((await onlyFinding(k8s)).fix).toMatch(/^class "fast" cannot grow claim orders-1/);
  });
});

test('a log is quoted without its passwords and control characters', async () => {
  const k8s = healthyCluster().patch('Pod', 'api-1', crashed('api'));
  const encoded = encodeURIComponent(PASSWORD);
  k8s.patch('Pod', 'api-1', {
    log: `FATAL \u001b[2J${PASSWORD} ${encoded} x://app:other@db password=third`,
  });
  expect(formatFinding(await onlyFinding(k8s))).toContain(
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
  const k8s = healthyCluster();
  const calls = { probe: '^try ', df: '^run df' }[forbidden] ?? `^(get|list) ${forbidden}\\b`;
  k8s.faults.forbids = ({ name }) => new RegExp(calls).test(name);
  expect(await runDoctor(k8s)).toEqual({
    findings: [],
    unread: [{ kind, why: expect.stringContaining('may not') }],
  });
});
