// What clients see of a restore: no lower revision, and nothing before it is verified.
import { afterTotalLoss, COORD, coordWorld, etcdUp } from '../../support/cluster/etcd/fixtures';
import { etcdAbort, etcdFile } from '../../support/cluster/etcd/entry-points';
import { revisionOf, writesIn } from '../../support/cluster/etcd/store';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { killAt, meddling } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
import { BAD, colourOn, colours, entryFor, GOOD, restoreTo } from './support';

const revision = (world: EtcdWorld) =>
  revisionOf(writesIn(world.logOf(world.votersOf(world.etcd())[0])));

/** As if clients had made that many writes. */
function advance(world: EtcdWorld, revisions: number): void {
  for (const pod of world.votersOf(world.etcd())) {
    const log = `${world.logOf(pod)}+${revisions};`;
    world.api.patch(world.api.get('Disk', pod.metadata.name), { log });
  }
}

function addService({ api }: EtcdWorld, name: string, selector: object, targetPort = 2379) {
  const spec = { selector, ports: [{ targetPort }] };
  api.create({ kind: 'Service', metadata: { name, namespace: 'infra' }, spec });
}

describe('the revision', () => {
  test('it goes on beyond that of the cluster that is replaced', async () => {
    const { world, good } = await coordWorld();
    advance(world, 7e12);
    const seen = revision(world);
    const record = await run(world, restoreTo(good));
    expect(colours(world)).toEqual(GOOD);
    expect(record!.revision).toBeGreaterThan(seen);
    expect(revision(world)).toBeGreaterThanOrEqual(record!.revision!);
    expect(record!.outcome).toContain(`its revisions go on from ${record!.revision}`);
  });

  test('after a total loss, it is beyond an earlier restore and a month of unsaved writes', async () => {
    const { world: first, good } = await coordWorld();
    await run(first, restoreTo(good));
    const month = 30 * 86_400;
    advance(first, month * 20_000);
    const world = afterTotalLoss(first);
    world.now += month * 1000;
    await etcdUp(world, etcdFile({ restores: [entryFor(good), entryFor(good, 'again')] }));
    expect(colours(world)).toEqual(GOOD);
    expect(revision(world)).toBeGreaterThan(revision(first));
  });

  test('a restore whose journal has none yet is given one', async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step recover', restoreTo(good));
    const stored = world.api.get('ConfigMap', 'coord-etcd-restores', 'infra');
    const journal = JSON.parse(stored.data['journal.json']);
    delete journal.restores[0].revision;
    delete journal.restores[0].expected.lastChange;
    world.api.patch(stored, { data: { 'journal.json': JSON.stringify(journal) } });
    await run(world, restoreTo(good));
    expect(colours(world)).toEqual(GOOD);
    expect(revision(world)).toBeGreaterThan(1e9);
  });
});

describe('clients', () => {
  test("the user's own Service leads neither to the rehearsal nor to unverified data", async () => {
    const { world, good } = await coordWorld();
    const selector = { 'keelson.dev/etcd': 'coord' };
    addService(world, 'outside', selector);
    addService(world, 'metrics', selector, 2381);
    const old = world.behind('outside');
    const reached = (service: string) => world.behind(service).map(({ metadata }) => metadata.name);

    await killAt(world, 'step tidy', restoreTo(good));
    expect(world.api.list('EtcdCluster')).toHaveLength(2);
    expect(world.behind('outside')).toEqual(old);

    let whileVerifying: unknown;
    const look = () =>
      (whileVerifying = ['coord-voters', 'outside', 'metrics'].map((name) => reached(name).length));
    await meddling(world, 'step verify', look, restoreTo(good));
    expect(whileVerifying).toEqual([0, 0, 3]);
    expect(reached('outside').map((name) => colourOn(world, name))).toEqual(GOOD);
    expect(world.api.get('Service', 'outside', 'infra').spec.selector).toEqual(selector);
  });

  test('they never reach data that fails verification, and the printed command brings the old back', async () => {
    const { world, good } = await coordWorld();
    world.troubles = { coord: { blankLearner: true } };
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('VerifyFailed');
    expect(world.behind()).toEqual([]);
    world.putOnMember('colour', 'direct');
    const [{ metadata }] = world.votersOf(world.etcd());

    const { state, outcome = '' } = await run(world, etcdAbort(COORD));
    expect([state, world.etcd()]).toEqual(['aborted', undefined]);
    expect(colourOn(world, metadata.name)).toBe('direct');
    world.troubles = {};
    const [, snapshot] = /run "keelson restore prod coord --backup (\S+)"/.exec(outcome)!;
    await run(world, restoreTo(snapshot!, 'back'));
    expect(colours(world)).toEqual(BAD);
    expect(world.behind()).toHaveLength(3);
  });

  test('an abort keeps an unverified cluster that someone has opened to them', async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step verify', restoreTo(good));
    const selector = { 'keelson.dev/closed-v1': null };
    world.api.patch(world.api.get('Service', 'coord-voters', 'infra'), { spec: { selector } });
    world.put('colour', 'newer');
    expect((await run(world, etcdAbort(COORD))).outcome).toContain('is NOT verified');
    expect(colours(world)).toEqual(['newer', 'newer', 'newer']);
  });
});
