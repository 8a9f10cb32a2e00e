// A Job tries again for a long time before the operator calls its Cluster unrecoverable.
import { sessionOn } from '../../support/cluster/postgres/session';
import { refusalOf, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { expectOldIntact, restore, SWITCH } from './support';

const COMPLAINT = 'could not create any TCP sockets';

/** Runs a restore whose Job has had so many pods fail, beside the one that runs. */
function restoreAfterFailures(world: World, failures: number) {
  let failed = 0;
  const session = sessionOn(world, async (_call, effect) => {
    const pod = world.api.get('Pod', 'orders-undo-1-full-recovery-a', 'shop');
    if (pod && failed < failures) {
      const { name, namespace, labels, ownerReferences } = pod.metadata;
      world.api.create({
        kind: 'Pod',
        metadata: { name: `${name}${++failed}`, namespace, labels, ownerReferences },
        spec: pod.spec,
        status: { ...pod.status, phase: 'Failed' },
        log: JSON.stringify({ level: 'error', msg: COMPLAINT }),
      });
    }
    return effect();
  });
  return { lines: session.lines, ended: restore(SWITCH)(session) };
}

test('a recovery that keeps failing for an unknown cause ends with its log', async () => {
  const world = await shop();
  world.faults.recoverySeconds = Infinity;
  expect(await refusalOf(restoreAfterFailures(world, 4).ended)).toContain(
    `RecoveryFailed: orders-undo has failed 4 times, and its log says "${COMPLAINT}"`,
  );
  expectOldIntact(world);
});

test('one that has failed once goes on, and says why while it waits', async () => {
  const world = await shop();
  world.faults.recoverySeconds = 120;
  const { lines, ended } = restoreAfterFailures(world, 1);
  await ended;
  expect(world.serving().map(({ metadata }) => metadata.name)).toEqual(['orders-undo']);
  expect(lines).toContainEqual(expect.stringContaining(`its log says "${COMPLAINT}"`));
});
