// A Cluster is known by its UID and its mark, never by its name or its health.
import { restoring } from '../../support/cluster/postgres/entry-points';
import { killAt, meddling } from '../../support/cluster/faults';
import {
  GOOD_TIME,
  promised,
  refusalOf,
  rewoundTo,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import { IN_PLACE, lastRecord, purges, replaceCluster, restore, timeIn, up } from './support';

describe('identity', () => {
  test('a second in-place restore purges again, and gives different, right rows', async () => {
    const world = await shop();
    await up(world, restoring(IN_PLACE));
    const between = timeIn(world);
    const wanted = world.rows();
    world.wait(3);
    world.write({ drop: true });
    await up(world, restoring(IN_PLACE, { id: 'again', mode: 'in-place', to: { time: between } }));

    const { uid } = world.cluster('orders').metadata;
    expect(world.rows()).toEqual([...wanted!, ...promised(world, ({ by }) => by === uid)]);
    expect(purges(world)).toHaveLength(2);
  });

  const ANOTHERS = { 'keelson.dev/generation': 'other', 'keelson.dev/restore': 'other' };
  describe.each([
    ['no mark', {}],
    ["another restore's mark", ANOTHERS],
  ])('a Cluster with %s', (_name, annotations) => {
    test.each(['step rehearse', 'step purge', 'step recover', 'step verify'])(
      'that appears before %s is neither deleted nor taken for ours',
      async (moment) => {
        const world = await shop();
        let uid;
        const meddle = () => (uid = replaceCluster(world, annotations));
        const message = await refusalOf(meddling(world, moment, meddle, restore(IN_PLACE)));
        expect(message).toMatch(/^ForeignCluster: /);
        expect(world.cluster('orders').metadata.uid).toBe(uid);
        expect(lastRecord(world).state).toBe('failed');
      },
    );
  });

  test('a journal that lost its writes after the purge does not purge the new Cluster', async () => {
    const world = await shop();
    await killAt(world, 'step purge', restore(IN_PLACE));
    const stale = world.api.get('ConfigMap', 'orders-restores', 'shop');
    await killAt(world, 'step verify', restore(IN_PLACE));
    const { uid } = world.cluster('orders').metadata;
    world.api.patch(stale, { data: stale.data });

    await run(world, restore(IN_PLACE));
    expect(world.cluster('orders').metadata.uid).toBe(uid);
    expect(purges(world)).toHaveLength(1);
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test('a claim that has lost its owner is not started in place of the backup', async () => {
    const world = await shop();
    const claim = world.api.get('PersistentVolumeClaim', 'orders-1', 'shop');
    world.api.patch(claim, { metadata: { ownerReferences: null } });
    await run(world, restore(IN_PLACE));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    expect(world.volumes.has(claim.spec.volumeName)).toBe(true);
  });
});
