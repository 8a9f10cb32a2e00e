import { withInstances } from '../../support/cluster/rollout/instances';
import { everyKill, flaky, interrupting, seeded } from '../../support/cluster/faults';
import { run, sessionOn } from '../../support/cluster/session';
import { command, pulumiUp, restoreIs, WHOLE, withToken } from './support';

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
  async (_, size, first, next, events) => {
    const kills = (await everyKill(withInstances(size), first, true)).filter(
      ({ side }) => side === 'before',
    );
    for (const { index, k8s } of kills) {
      // Resumed at once, or after the operator has come to rest.
      k8s.wait((index % 2) * 20);
      await (k8s.instances.rollouts.last || first !== SWITCH ? next : first)(sessionOn(k8s));
      expect([index, k8s.recorder.summary, k8s.instances.lost, k8s.recorder.violations]).toEqual([
        index,
        events,
        [],
        [],
      ]);
      expect(k8s.instances.rollouts.last).toMatchObject({ state: 'finished' });
    }
    expect(kills.length).toBeGreaterThan(30);
  },
);

test('calls that fail, or lose their answer, repeat nothing', async () => {
  for (let seed = 0; seed < 20; seed++) {
    const k8s = withInstances();
    await pulumiUp(FILE)(sessionOn(k8s, flaky(seeded(seed), 0.08)));
    expect([seed, k8s.recorder.summary, k8s.instances.lost, k8s.recorder.violations]).toEqual([
      seed,
      WHOLE,
      [],
      [],
    ]);
  }
});

test.each(['delete Pod orders-2', 'patch Cluster orders', 'delete Pod orders-1'])(
  'a process that is ousted before "%s" does not do it again',
  async (moment) => {
    const k8s = withInstances();
    const ousted = interrupting(k8s, moment, () => run(k8s, command()), command());
    await expect(ousted).rejects.toThrow('another process took over rollout');
    k8s.wait(20);
    expect(k8s.recorder.summary).toEqual(WHOLE);
  },
);

test('a restore that begins at any call stops it within the call that is on its way', async () => {
  let stopped = 0;
  for (let moment = 2; ; moment++) {
    const k8s = withInstances();
    const late: string[] = [];
    let calls = 0;
    const session = sessionOn(k8s, async ({ name, writes }, effect) => {
      if (calls > moment && writes) late.push(name);
      if (calls++ === moment) await restoreIs(k8s, 'running');
      return effect();
    });
    const error = await command()(session).then(() => undefined, String);
    if (!error) break;
    stopped++;
    expect(error).toContain('restore "undo" has begun');
    expect([moment, late]).toEqual([moment, []]);
    expect(k8s.instances.journal.restores).toMatchObject([{ state: 'running' }]);
  }
  expect(stopped).toBeGreaterThan(100);
});
