// A Job tries again for a long time before the operator calls its Cluster unrecoverable.
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, sessionOn } from '../../../support/cluster/session';
import { expectOldIntact, restore, SWITCH } from './support';

const COMPLAINT = 'could not create any TCP sockets';

/** Runs a restore whose Job has had so many pods fail, beside the one that runs. */
function restoreAfterFailures(k8s: FakeCluster, failures: number) {
  let failed = 0;
  const session = sessionOn(k8s, async (_call, effect) => {
    const pod = k8s.api.get('Pod', 'orders-undo-1-full-recovery-a', 'shop');
    if (pod && failed < failures) {
      const { name, namespace, labels, ownerReferences } = pod.metadata;
      k8s.api.create({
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
  const k8s = await shop();
  k8s.faults.recoverySeconds = Infinity;
  expect(await refusalOf(restoreAfterFailures(k8s, 4).ended)).toContain(
    `RecoveryFailed: orders-undo has failed 4 times, and its log says "${COMPLAINT}"`,
  );
  expectOldIntact(k8s);
});

test('one that has failed once goes on, and says why while it waits', async () => {
  const k8s = await shop();
  k8s.faults.recoverySeconds = 120;
  const { lines, ended } = restoreAfterFailures(k8s, 1);
  await ended;
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual(['orders-undo']);
  expect(lines).toContainEqual(expect.stringContaining(`its log says "${COMPLAINT}"`));
});
