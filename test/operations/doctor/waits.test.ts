import { ApiError } from '../../../operations/cluster/api';
import { explaining } from '../../../operations/doctor/explain';
import { watchDeployments } from '../../../operations/doctor/watch-deployments';
import { waitUntilProtected } from '../../../operations/readiness';
import { provideSecrets } from '../../../operations/secrets/secrets';
import { waitForWebhook } from '../../../operations/webhooks';
import { createProvider } from '../../../stacks/pulumi/provider';
import { SMALL } from '../../support/small-environment';
import {
  Clinic,
  crashed,
  DOWN,
  OPERATOR,
  PASSWORD,
  UNAVAILABLE,
  unplaced,
  waiting,
  withOrders,
} from './support';

const UNPULLED = waiting('postgres', 'ImagePullBackOff');
const NOWHERE = unplaced('no match', { nodeSelector: { disk: 'tape' } });

function starting(pod: object): Clinic {
  const clinic = new Clinic(withOrders({ backup: false }));
  return clinic.patch('Cluster', 'orders', DOWN).patch('Pod', 'orders-1', pod);
}

/** Runs a step as Pulumi would, and resolves to its failure. */
function failureOf(clinic: Clinic, step: 'Ready' | 'EtcdReady' = 'Ready'): Promise<string> {
  const { databases, etcd } = clinic.rendering;
  const input = JSON.stringify(step === 'Ready' ? databases[0] : etcd[0]);
  return createProvider(async () => clinic.session)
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
  const clinic = starting(pod);
  expect(await failureOf(clinic)).toMatch(
    new RegExp(`^Stuck: orders .*\n${code}: databases.orders`),
  );
  expect(clinic.seconds).toBeGreaterThanOrEqual(seconds - 30);
  expect(clinic.seconds).toBeLessThanOrEqual(seconds);
});

test("so does an etcd member's image", async () => {
  const coord = { namespace: 'infra', version: '3.6.17', storage: '1Gi', backup: false };
  const clinic = new Clinic({ ...SMALL, etcd: { coord } });
  clinic.patch('Pod', 'coord-1', waiting('etcd', 'ErrImagePull'));
  expect(await failureOf(clinic, 'EtcdReady')).toMatch(/^Stuck: .*\nImageNotPulled: etcd.coord/);
});

test('so does a plugin that the operator does not know', async () => {
  const phase = 'Cluster cannot proceed to reconciliation due to an unknown plugin being required';
  const clinic = starting({}).patch('Cluster', 'orders', { status: { phase } });
  expect(await failureOf(clinic)).toMatch(/^Stuck: .*\nMissingPlugin/);
});

test('a fault that passes within its grace does not', async () => {
  const clinic = starting(UNPULLED);
  const well = new Clinic(withOrders({ backup: false }));
  const { sleep } = clinic.session.clock;
  clinic.session.clock.sleep = async (seconds) => {
    await sleep(seconds);
    if (clinic.seconds < 60) return;
    const status = { ...well.find('Cluster', 'orders').status, targetPrimary: 'orders-1' };
    clinic.patch('Cluster', 'orders', { status });
    clinic.patch('Pod', 'orders-1', { status: well.find('Pod', 'orders-1').status });
  };
  expect(await failureOf(clinic)).toBe('it succeeded');
});

test('nor does a pod for which a node is on its way', async () => {
  const clinic = starting(NOWHERE).event('Pod', 'orders-1', 'TriggeredScaleUp', '0->1');
  expect(await failureOf(clinic)).toMatch(/^ClusterUnhealthy: after 1200 s/);
});

test('a step that only tells says it once, and keeps its own time limit', async () => {
  const clinic = starting(UNPULLED);
  const plan = clinic.rendering.databases[0]!;
  await expect(
    explaining(clinic.session, plan, 'tell', (session) => waitUntilProtected(session, plan)),
  ).rejects.toThrow('after 1200 s');
  expect(clinic.lines.filter((line) => line.startsWith('ImageNotPulled'))).toHaveLength(1);
});

test('a wait that nothing hinders reads nothing more until its time is up', async () => {
  const clinic = starting({});
  await failureOf(clinic);
  expect(clinic.calls.filter((call) => call === 'list Event')).toHaveLength(1);
});

test('one that runs out shows pods, claims, events and log lines', async () => {
  const clinic = starting(crashed('postgres')).event('Pod', 'orders-1', 'BackOff', 'restarting');
  clinic.logs['orders-1'] = `{"msg":"starting"}\n{"level":"error","msg":"bad ${PASSWORD}"}`;
  const lines = (await failureOf(clinic)).split('\n');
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
  const clinic = starting({}).patch('Cluster', 'orders', {
    status: { phase: 'Not enough disk space' },
  });
  expect(await failureOf(clinic)).toMatch(/\nDiskFull: [^]*kubectl -n shop patch pvc orders-1/);
});

test("each wait for the plugin's certificates names the self-signed setting", async () => {
  const clinic = new Clinic({ ...SMALL, plugin: {} });
  const { secrets } = clinic.rendering.units.find(({ role }) => role === 'plugin')!;
  const named = /plugin.certificates .*'self-signed'/;
  clinic.patch('Secret', 'barman-cloud-server-tls', { data: { 'tls.crt': null } });
  await expect(provideSecrets(clinic.session, secrets)).rejects.toThrow(named);
  clinic.remove('Secret', 'barman-cloud-server-tls');
  await expect(provideSecrets(clinic.session, secrets)).rejects.toThrow(named);
  clinic.probeError = new ApiError(500, 'failed calling webhook');
  await expect(waitForWebhook(clinic.session, 'cert-manager', 'default')).rejects.toThrow(named);
});

test("a wait for the operator's webhook that runs out shows the operator's pods", async () => {
  const clinic = new Clinic().patch('Pod', `${OPERATOR}-1`, crashed('manager'));
  clinic.probeError = new ApiError(500, 'failed calling webhook');
  clinic.logs[`${OPERATOR}-1`] = 'no such CRD';
  const input = JSON.stringify({ owner: 'operator', namespace: 'cnpg-system' });
  const state = {
    version: 1,
    step: 'Webhook',
    subject: 'operator',
    context: 'test',
    input,
  } as const;
  await expect(createProvider(async () => clinic.session).create(state)).rejects.toThrow(
    /^TimedOut: .*\nCrashing: operator[^]*\/manager: no such CRD/,
  );
});

test('a Deployment is explained once, when its fault has lasted', async () => {
  const clinic = new Clinic();
  const look = watchDeployments(clinic.session, clinic.rendering);
  expect(await look()).toEqual([]);
  expect(clinic.calls).toHaveLength(2);
  clinic
    .patch('Deployment', 'api', UNAVAILABLE)
    .patch('Pod', 'api-1', waiting('api', 'ErrImagePull'));
  expect([await look(), await look(), await look()]).toEqual([
    [],
    [expect.stringMatching(/^ImageNotPulled: apps.api/)],
    [],
  ]);
});
