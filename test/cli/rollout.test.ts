import { render } from '../../charts/render';
import { connect, loadDatabases } from '../../cli/connect';
import { rollout, type RolloutOptions } from '../../cli/rollout';
import { Instances } from '../support/cluster/rollout/instances';
import { SMALL } from '../support/small-environment';

jest.mock('../../cli/connect', () => ({ loadDatabases: jest.fn(), connect: jest.fn() }));

const rendering = render(SMALL);

async function keelson(world: Instances, flags: Partial<RolloutOptions>, name = 'orders') {
  jest.mocked(loadDatabases).mockResolvedValue({ rendering } as any);
  jest.mocked(connect).mockResolvedValue(world.session() as any);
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
  const world = new Instances(1);
  expect(await keelson(world, {})).toMatch(/This is downtime: .*one instance[^]*pass --yes/);
  expect([world.deeds, world.rollouts.last]).toEqual([[], undefined]);
  expect(await keelson(world, { yes: true })).toContain('finished: every instance has a new pod');
  expect(world.deeds).toEqual(['restart orders-1']);
});

test('three are not', async () => {
  const result = JSON.parse(await keelson(new Instances(), { format: 'json', timeout: '5' }));
  expect(result).toMatchObject({ state: 'finished', primary: 'orders-2', warnings: [] });
});

test.each([
  [{ restart: false }, 'orders', 'name an instance with --promote'],
  [{ timeout: '5m' }, 'orders', '--timeout is "5m"'],
  [{}, 'order', 'did you mean "orders"?'],
  [{ abort: true }, 'orders', 'no rollout of orders is under way'],
])('%j for %s is one clear error', async (flags, name, message) => {
  const world = new Instances();
  expect(await keelson(world, flags, name)).toContain(message);
  expect(world.rollouts.last).toBeUndefined();
});
