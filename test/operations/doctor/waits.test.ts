import { explaining } from '../../../operations/doctor/explain';
import { watchDeployments } from '../../../operations/doctor/watch-deployments';
import { ApiError } from '../../../operations/kubernetes/api';
import { waitUntilProtected } from '../../../operations/postgres/backup/readiness';
import { waitForWebhook } from '../../../operations/runtime/webhooks';
import { provideSecrets } from '../../../operations/secrets/secrets';
import { createProvider } from '../../../stacks/pulumi/provider';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { SMALL } from '../../support/small-environment';
import {
  addEvent,
  crashed,
  DOWN,
  healthyCluster,
  OPERATOR,
  PASSWORD,
  secondsPassed,
  UNAVAILABLE,
  unplaced,
  waiting,
  withOrders,
} from './support';

const UNPULLED = waiting('postgres', 'ImagePullBackOff');
const NOWHERE = unplaced('no match', { nodeSelector: { disk: 'tape' } });

function starting(pod: object): FakeCluster {
  const k8s = healthyCluster(withOrders({ backup: false }));
  return k8s.patch('Cluster', 'orders', DOWN).patch('Pod', 'orders-1', pod);
}

/** Runs a step as Pulumi would, and resolves to its failure. */
function failureOf(k8s: FakeCluster, step: 'Ready' | 'EtcdReady' = 'Ready'): Promise<string> {
  const { databases, etcd } = k8s.rendering;
  const input = JSON.stringify(step === 'Ready' ? databases[0] : etcd[0]);
  return createProvider(async () => k8s.session)
    .create({ version: 1, step, subject: 'it', context: 'test', input })
    .then(
      () => 'it succeeded',
      (error) => error.message,
    );
}

test.each([
  ['ImageNotPulled', UNPULLED, 90],
  ['NoMatchingNode', NOWHERE, 90],
  ['Unschedulable', unplaced('Insufficient memory'), 270],
])('%s ends the wait after its grace', async (code, pod, seconds) => {
  const k8s = starting(pod);
  expect(await failureOf(k8s)).toMatch(new RegExp(`^Stuck: orders .*\n${code}: databases.orders`));
  expect(secondsPassed(k8s)).toBeGreaterThanOrEqual(seconds - 30);
  expect(secondsPassed(k8s)).toBeLessThanOrEqual(seconds);
});

test("so does an etcd member's image", async () => {
  const coord = { namespace: 'infra', version: '3.6.17', storage: '1Gi', backup: false };
  const k8s = healthyCluster({ ...SMALL, etcd: { coord } });
  k8s.patch('Pod', 'coord-1', waiting('etcd', 'ErrImagePull'));
  expect(await failureOf(k8s, 'EtcdReady')).toMatch(/^Stuck: .*\nImageNotPulled: etcd.coord/);
});

test('so does a plugin that the operator does not know', async () => {
  const phase = 'Cluster cannot proceed to reconciliation due to an unknown plugin being required';
  const k8s = starting({}).patch('Cluster', 'orders', { status: { phase } });
  expect(await failureOf(k8s)).toMatch(/^Stuck: .*\nMissingPlugin/);
});

test('a fault that passes within its grace does not', async () => {
  const k8s = starting(UNPULLED);
  const well = healthyCluster(withOrders({ backup: false }));
  const { sleep } = k8s.session.clock;
  k8s.session.clock.sleep = async (seconds) => {
    await sleep(seconds);
    if (secondsPassed(k8s) < 60) return;
    k8s.patch('Cluster', 'orders', { status: well.find('Cluster', 'orders').status });
    k8s.patch('Pod', 'orders-1', { status: well.find('Pod', 'orders-1').status });
  };
  expect(await failureOf(k8s)).toBe('it succeeded');
});

test('nor does a pod for which a node is on its way', async () => {
  const k8s = addEvent(starting(NOWHERE), 'Pod', 'orders-1', 'TriggeredScaleUp', '0->1');
  expect(await failureOf(k8s)).toMatch(/^ClusterUnhealthy: after 1200 s/);
});

test('a step that only tells says it once, and keeps its own time limit', async () => {
  const k8s = starting(UNPULLED);
  const plan = k8s.rendering.databases[0]!;
  await expect(
    explaining(k8s.session, plan, 'tell', (session) => waitUntilProtected(session, plan)),
  ).rejects.toThrow('after 1200 s');
  expect(k8s.session.lines.filter((line) => line.startsWith('ImageNotPulled'))).toHaveLength(1);
});

test('a wait that nothing hinders reads nothing more until its time is up', async () => {
  const k8s = starting({});
  await failureOf(k8s);
  expect(k8s.session.calls.filter(({ name }) => name === 'list Event')).toHaveLength(1);
});

test('one that runs out shows pods, claims, events and log lines', async () => {
  const k8s = addEvent(starting(crashed('postgres')), 'Pod', 'orders-1', 'BackOff', 'restarting');
  k8s.patch('Pod', 'orders-1', {
    log: `{"msg":"starting"}\n{"level":"error","msg":"bad ${PASSWORD}"}`,
  });
  const lines = (await failureOf(k8s)).split('\n');
  expect(lines.slice(lines.indexOf('Pods of orders:'))).toEqual([
    'Pods of orders:',
    '  pod orders-1: back-off',
    'Claims of orders:',
    '  orders-1: Bound, 20Gi of class fast',
    'Events of orders:',
    '  Pod orders-1: BackOff: restarting',
    'Logs of orders:',
    '  orders-1/postgres: starting',
    '  orders-1/postgres: bad ***',
  ]);
});

test("a full disk ends it at once, with the claim's patch", async () => {
  const k8s = starting({}).patch('Cluster', 'orders', {
    status: { phase: 'Not enough disk space' },
  });
  expect(await failureOf(k8s)).toMatch(/\nDiskFull: [^]*kubectl -n shop patch pvc orders-1/);
});

test("each wait for the plugin's certificates names the self-signed setting", async () => {
  const k8s = healthyCluster({ ...SMALL, plugin: {} });
  const { secrets } = k8s.rendering.units.find(({ role }) => role === 'plugin')!;
  const named = /plugin.certificates .*'self-signed'/;
  k8s.patch('Secret', 'barman-cloud-server-tls', { data: { 'tls.crt': null } });
  await expect(provideSecrets(k8s.session, secrets)).rejects.toThrow(named);
  k8s.remove('Secret', 'barman-cloud-server-tls');
  await expect(provideSecrets(k8s.session, secrets)).rejects.toThrow(named);
  k8s.faults.dryRun = new ApiError(500, 'failed calling webhook');
  await expect(waitForWebhook(k8s.session, 'cert-manager', 'default')).rejects.toThrow(named);
});

test("a wait for the operator's webhook that runs out shows the operator's pods", async () => {
  const k8s = healthyCluster().patch('Pod', `${OPERATOR}-1`, crashed('manager'));
  k8s.faults.dryRun = new ApiError(500, 'failed calling webhook');
  k8s.patch('Pod', `${OPERATOR}-1`, { log: 'no such CRD' });
  const input = JSON.stringify({ owner: 'operator', namespace: 'cnpg-system' });
  const state = {
    version: 1,
    step: 'Webhook',
    subject: 'operator',
    context: 'test',
    input,
  } as const;
  await expect(createProvider(async () => k8s.session).create(state)).rejects.toThrow(
    /^TimedOut: .*\nCrashing: operator[^]*\/manager: no such CRD/,
  );
});

test('a Deployment is explained once, when its fault has lasted', async () => {
  const k8s = healthyCluster();
  const poll = watchDeployments(k8s.session, k8s.rendering);
  expect(await poll()).toEqual([]);
  expect(k8s.session.calls).toHaveLength(2);
  k8s.patch('Deployment', 'api', UNAVAILABLE).patch('Pod', 'api-1', waiting('api', 'ErrImagePull'));
  expect([await poll(), await poll(), await poll()]).toEqual([
    [],
    [expect.stringMatching(/^ImageNotPulled: apps.api/)],
    [],
  ]);
});
