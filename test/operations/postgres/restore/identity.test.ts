// A Cluster is known by its UID and its mark, never by its name or its health.
import { interrupting, killAt } from '../../../support/cluster/faults';
import { restoring } from '../../../support/cluster/postgres/entry-points';
import { GOOD_TIME, promised, rewoundTo, shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run } from '../../../support/cluster/session';
import { IN_PLACE, lastRecord, purges, replaceCluster, restore, timeIn, up } from './support';

describe('identity', () => {
  test('a second in-place restore purges again, and gives different, right rows', async () => {
    const k8s = await shop();
    await up(k8s, restoring(IN_PLACE));
    const between = timeIn(k8s);
    const wanted = k8s.pg.rows();
    k8s.wait(3);
    k8s.pg.write({ drop: true });
    await up(k8s, restoring(IN_PLACE, { id: 'again', mode: 'in-place', to: { time: between } }));

    const { uid } = k8s.pg.cluster('orders').metadata;
    expect(k8s.pg.rows()).toEqual([...wanted!, ...promised(k8s, ({ by }) => by === uid)]);
    expect(purges(k8s)).toHaveLength(2);
  });

  const ANOTHERS = { 'keelson.dev/generation': 'other', 'keelson.dev/restore': 'other' };
  describe.each([
    ['no mark', {}],
    ["another restore's mark", ANOTHERS],
  ])('a Cluster with %s', (_name, annotations) => {
    test.each(['step rehearse', 'step purge', 'step recover', 'step verify'])(
      'that appears before %s is neither deleted nor taken for ours',
      async (moment) => {
        const k8s = await shop();
        let uid;
        const interrupt = () => (uid = replaceCluster(k8s, annotations));
        const message = await refusalOf(interrupting(k8s, moment, interrupt, restore(IN_PLACE)));
        expect(message).toMatch(/^ForeignCluster: /);
        expect(k8s.pg.cluster('orders').metadata.uid).toBe(uid);
        expect(lastRecord(k8s).state).toBe('failed');
      },
    );
  });

  test('a journal that lost its writes after the purge does not purge the new Cluster', async () => {
    const k8s = await shop();
    await killAt(k8s, 'step purge', restore(IN_PLACE));
    const stale = k8s.api.get('ConfigMap', 'orders-restores', 'shop');
    await killAt(k8s, 'step verify', restore(IN_PLACE));
    const { uid } = k8s.pg.cluster('orders').metadata;
    k8s.api.patch(stale, { data: stale.data });

    await run(k8s, restore(IN_PLACE));
    expect(k8s.pg.cluster('orders').metadata.uid).toBe(uid);
    expect(purges(k8s)).toHaveLength(1);
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('a claim that has lost its owner is not started in place of the backup', async () => {
    const k8s = await shop();
    const claim = k8s.api.get('PersistentVolumeClaim', 'orders-1', 'shop');
    k8s.api.patch(claim, { metadata: { ownerReferences: null } });
    await run(k8s, restore(IN_PLACE));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    expect(k8s.pg.volumes.has(claim.spec.volumeName)).toBe(true);
  });
});
