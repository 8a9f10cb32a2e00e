import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { flaky, interrupting, seeded } from '../../../support/cluster/faults';
import { withInstances } from '../../../support/cluster/rollout/instances';
import { type Process, run, sessionOn } from '../../../support/cluster/session';
import { broken } from '../../../support/sweeps/engine';
import { describeResumes } from '../../../support/sweeps/kills';
import { command, pulumiUp, restoreIs, WHOLE, withToken } from './support';

const FILE = withToken('one');
const SWITCH = command({ promote: 'orders-3', restart: false });
const ALONE = command({ acceptDowntime: true });

const rollout = (size: number, first: Process, next: Process, events: string[]) => async () => ({
  start: withInstances(size),
  first,
  next,
  events,
});

function brokenByFinish({ events }: { events: string[] }, { instances, recorder }: FakeCluster) {
  return [
    ...recorder.violations,
    ...broken({
      [`it does ${events}, not ${recorder.summary}`]: `${recorder.summary}` === `${events}`,
      'no commit is lost': instances.lost.length === 0,
      'it is finished': instances.rollouts.last?.state === 'finished',
    }),
  ];
}

describeResumes({
  scenarios: {
    'the command, resumed by Pulumi': rollout(3, command({}, FILE), pulumiUp(FILE), WHOLE),
    'Pulumi, resumed by the command': rollout(3, pulumiUp(FILE), command({}, FILE), WHOLE),
    'a switchover alone, resumed with no flags': rollout(3, SWITCH, command(), [
      'promote orders-3',
    ]),
    'one instance': rollout(1, ALONE, ALONE, ['restart orders-1']),
  },
  brokenByFinish,
  kills: {
    of: ({ first }) => first,
    atSleeps: true,
    resume({ first, next }, { k8s, index, side }) {
      // After its last write it is over, and the command would begin another.
      if (side === 'after' && k8s.instances.rollouts.last?.state === 'finished')
        return async () => {};
      // Resumed at once, or after the operator has come to rest.
      k8s.wait((index % 2) * 20);
      return k8s.instances.rollouts.last || first !== SWITCH ? next : first;
    },
    moreThan: 30,
  },
});

test('calls that fail, or lose their answer, repeat nothing', async () => {
  for (let seed = 0; seed < 20; seed++) {
    const k8s = withInstances();
    await pulumiUp(FILE)(sessionOn(k8s, flaky(seeded(seed), 0.08)));
    expect([seed, ...brokenByFinish({ events: WHOLE }, k8s)]).toEqual([seed]);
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
