import { Instances } from '../../support/cluster/rollout/instances';
import { flaky, seeded } from '../../support/cluster/faults';
import { command, killAt, meddling, pulumiUp, restoreIs, WHOLE, withToken } from './support';

const FILE = withToken('one');
const SWITCH = command({ promote: 'orders-3', restart: false });
const ALONE = command({ acceptDowntime: true });

test.each([
  ['the command, resumed by Pulumi', 3, command({}, FILE), pulumiUp(FILE), WHOLE],
  ['Pulumi, resumed by the command', 3, pulumiUp(FILE), command({}, FILE), WHOLE],
  ['a switchover alone, resumed with no flags', 3, SWITCH, command(), ['promote orders-3']],
  ['one instance', 1, ALONE, ALONE, ['restart orders-1']],
])(
  'killed at every call, nothing is done twice or lost: %s',
  async (_, size, first, next, deeds) => {
    let call = 0;
    for (; ; call++) {
      const world = new Instances(size);
      if (!(await killAt(world, call, first))) break;
      // Resumed at once, or after the operator has come to rest.
      world.pass((call % 2) * 40);
      await (world.rollouts.last || first !== SWITCH ? next : first)(world.session());
      const { lost, violations, rollouts } = world;
      expect([call, world.deeds, lost, violations]).toEqual([call, deeds, [], []]);
      expect(rollouts.last).toMatchObject({ state: 'finished' });
    }
    expect(call).toBeGreaterThan(30);
  },
);

test('calls that fail, or lose their answer, repeat nothing', async () => {
  for (let seed = 0; seed < 20; seed++) {
    const world = new Instances();
    await pulumiUp(FILE)(world.session(flaky(seeded(seed), 0.08)));
    expect([seed, world.deeds, world.lost, world.violations]).toEqual([seed, WHOLE, [], []]);
  }
});

test.each(['delete orders-2', 'patch Cluster', 'delete orders-1'])(
  'a process that is ousted before "%s" does not do it again',
  async (moment) => {
    const world = new Instances();
    const ousted = command()(meddling(world, moment, () => command()(world.session())));
    await expect(ousted).rejects.toThrow('another process took over rollout');
    world.pass(40);
    expect(world.deeds).toEqual(WHOLE);
  },
);

test('a restore that begins at any call stops it within the call that is on its way', async () => {
  let stopped = 0;
  for (let moment = 2; ; moment++) {
    const world = new Instances();
    const late: string[] = [];
    let calls = 0;
    const session = world.session(async ({ name, writes }, effect) => {
      if (calls > moment && writes) late.push(name);
      if (calls++ === moment) await restoreIs(world, 'running');
      return effect();
    });
    const error = await command()(session).then(() => undefined, String);
    if (!error) break;
    stopped++;
    expect(error).toContain('restore "undo" has begun');
    expect([moment, late]).toEqual([moment, []]);
    expect(world.journal.restores).toMatchObject([{ state: 'running' }]);
  }
  expect(stopped).toBeGreaterThan(100);
});
