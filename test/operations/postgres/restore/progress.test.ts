import { killAt } from '../../../support/cluster/faults';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { pulumiStep, restoring } from '../../../support/cluster/postgres/entry-points';
import { GOOD_TIME, shop } from '../../../support/cluster/postgres/fixtures';
import { sessionOn } from '../../../support/cluster/session';

const restore = (mode: string) =>
  pulumiStep(restoring({ id: 'undo', mode, to: { time: GOOD_TIME } }));

/** The line of each step, without the words on what it does. */
async function stepsShown(k8s: FakeCluster, mode: string): Promise<string[]> {
  const session = sessionOn(k8s);
  await restore(mode)(session);
  const steps = session.lines.filter((line) => line.startsWith('['));
  return steps.map((line) => line.replace(/: .* \((.*)\)$/, ': $1'));
}

test('a switch numbers only the steps that run, and says what clients see in each', async () => {
  expect(await stepsShown(await shop(), 'switch')).toEqual([
    '[1] provide: clients are not affected',
    '[2] preflight: clients are not affected',
    '[3] seal: clients are not affected',
    '[4] gate: clients are not affected',
    '[5] hold: clients are not affected',
    '[6/15] recover: clients are not affected',
    '[7/15] verify: clients are not affected',
    '[8/15] carry-over: clients are not affected',
    '[9/15] prepare: clients are not affected',
    '[10/15] fence: clients are cut off',
    '[11/15] serve: clients move to the restored data',
    '[12/15] prove: clients use the restored data',
    '[13/15] hibernate: clients use the restored data',
    '[14/15] rearm: clients use the restored data',
    '[15/15] check-serving: clients use the restored data',
  ]);
});

test('a resumed restore in place goes on with its numbers, and says that clients still wait', async () => {
  const k8s = await shop();
  await killAt(k8s, 'step recover', restore('in-place'));
  expect((await stepsShown(k8s, 'in-place'))[0]).toBe('[14/20] recover: clients are cut off');
});
