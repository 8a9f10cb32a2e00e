import { render } from '../../charts/environment/render';
import { connect, loadDatabases } from '../../cli/connect';
import { rollout, type RolloutOptions } from '../../cli/rollout';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { withInstances } from '../support/cluster/rollout/instances';
import { fileOf, withVolumes } from '../support/cluster/rollout/volumes';
import { sessionOn } from '../support/cluster/session';
import { SMALL } from '../support/small-environment';

jest.mock('../../cli/connect', () => ({ loadDatabases: jest.fn(), connect: jest.fn() }));

let rendering: unknown;
beforeEach(() => void (rendering = render(SMALL)));

async function keelson(k8s: FakeCluster, flags: Partial<RolloutOptions>, name = 'orders') {
  jest.mocked(loadDatabases).mockResolvedValue({ rendering } as any);
  jest.mocked(connect).mockResolvedValue(sessionOn(k8s) as any);
  const said: string[] = [];
  for (const stream of ['log', 'error'] as const)
    jest.spyOn(console, stream).mockImplementation((line) => said.push(line));
  const { isTTY } = process.stdin;
  process.stdin.isTTY = false;
  await rollout('test', name, { format: 'text', restart: true, ...flags }).catch((error) =>
    said.push(error.message),
  );
  process.stdin.isTTY = isTTY;
  jest.restoreAllMocks();
  return said.join('\n');
}

test('one instance is downtime, and is asked about', async () => {
  const k8s = withInstances(1);
  expect(await keelson(k8s, {})).toMatch(/This is downtime: .*one instance[^]*pass --yes/);
  expect([k8s.recorder.summary, k8s.instances.rollouts.last]).toEqual([[], undefined]);
  expect(await keelson(k8s, { yes: true })).toContain('finished: every instance has a new pod');
  expect(k8s.recorder.summary).toEqual(['restart orders-1']);
});

test('three are not', async () => {
  const result = JSON.parse(await keelson(withInstances(), { format: 'json', timeout: '5' }));
  expect(result).toMatchObject({ state: 'finished', primary: 'orders-2', warnings: [] });
});

test('no volume is replaced without consent', async () => {
  const k8s = withVolumes(3);
  ({ rendering } = fileOf(3, { size: '20Gi', storageClass: 'fast' }));
  expect(await keelson(k8s, {})).toContain('pass --yes. Nothing was changed');
  expect([k8s.recorder.summary, k8s.instances.rollouts.last]).toEqual([[], undefined]);
  expect(await keelson(k8s, { yes: true })).toContain('finished');
  expect(k8s.instances.disks).toEqual(Array(3).fill('20Gi fast'));
});

test.each([
  [{ restart: false }, 'orders', 'name an instance with --promote'],
  [{ timeout: '5m' }, 'orders', '--timeout is "5m"'],
  [{}, 'order', 'did you mean "orders"?'],
  [{ abort: true }, 'orders', 'no rollout of orders is under way'],
])('%j for %s is one clear error', async (flags, name, message) => {
  const k8s = withInstances();
  expect(await keelson(k8s, flags, name)).toContain(message);
  expect(k8s.instances.rollouts.last).toBeUndefined();
});
