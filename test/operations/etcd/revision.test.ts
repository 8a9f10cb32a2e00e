// What clients see of a restore: no lower revision, and nothing before it is verified.
import { etcdAbort, etcdFile } from '../../support/cluster/etcd/entry-points';
import { afterTotalLoss, COORD, coordCluster, etcdUp } from '../../support/cluster/etcd/fixtures';
import { revisionOf, writesIn } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { interrupting, killAt } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/session';
import { BAD, colourOn, colours, entryFor, GOOD, restoreTo } from './support';

const revision = (k8s: FakeCluster) =>
  revisionOf(writesIn(k8s.etcd.logOf(k8s.etcd.votersOf(k8s.etcd.cluster())[0])));

/** As if clients had made that many writes. */
function advance(k8s: FakeCluster, revisions: number): void {
  for (const pod of k8s.etcd.votersOf(k8s.etcd.cluster())) {
    const log = `${k8s.etcd.logOf(pod)}+${revisions};`;
    k8s.api.patch(k8s.api.get('Disk', pod.metadata.name), { log });
  }
}

function addService({ api }: FakeCluster, name: string, selector: object, targetPort = 2379) {
  const spec = { selector, ports: [{ targetPort }] };
  api.create({ kind: 'Service', metadata: { name, namespace: 'infra' }, spec });
}

describe('the revision', () => {
  test('it goes on beyond that of the cluster that is replaced', async () => {
    const { k8s, good } = await coordCluster();
    advance(k8s, 7e12);
    const seen = revision(k8s);
    const record = await run(k8s, restoreTo(good));
    expect(colours(k8s)).toEqual(GOOD);
    expect(record!.revision).toBeGreaterThan(seen);
    expect(revision(k8s)).toBeGreaterThanOrEqual(record!.revision!);
    expect(record!.outcome).toContain(`its revisions go on from ${record!.revision}`);
  });

  test('after a total loss, it is beyond an earlier restore and a month of unsaved writes', async () => {
    const { k8s: first, good } = await coordCluster();
    await run(first, restoreTo(good));
    const month = 30 * 86_400;
    advance(first, month * 20_000);
    const k8s = afterTotalLoss(first);
    k8s.now += month * 1000;
    await etcdUp(k8s, etcdFile({ restores: [entryFor(good), entryFor(good, 'again')] }));
    expect(colours(k8s)).toEqual(GOOD);
    expect(revision(k8s)).toBeGreaterThan(revision(first));
  });

  test('a restore whose journal has none yet is given one', async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step recover', restoreTo(good));
    const stored = k8s.api.get('ConfigMap', 'coord-etcd-restores', 'infra');
    const journal = JSON.parse(stored.data['journal.json']);
    delete journal.restores[0].revision;
    delete journal.restores[0].expected.lastChange;
    k8s.api.patch(stored, { data: { 'journal.json': JSON.stringify(journal) } });
    await run(k8s, restoreTo(good));
    expect(colours(k8s)).toEqual(GOOD);
    expect(revision(k8s)).toBeGreaterThan(1e9);
  });
});

describe('clients', () => {
  test("the user's own Service leads neither to the rehearsal nor to unverified data", async () => {
    const { k8s, good } = await coordCluster();
    const selector = { 'keelson.dev/etcd': 'coord' };
    addService(k8s, 'outside', selector);
    addService(k8s, 'metrics', selector, 2381);
    const old = k8s.etcd.behind('outside');
    const reached = (service: string) =>
      k8s.etcd.behind(service).map(({ metadata }) => metadata.name);

    await killAt(k8s, 'step tidy', restoreTo(good));
    expect(k8s.api.list('EtcdCluster')).toHaveLength(2);
    expect(k8s.etcd.behind('outside')).toEqual(old);

    let whileVerifying: unknown;
    const look = () =>
      (whileVerifying = ['coord-voters', 'outside', 'metrics'].map((name) => reached(name).length));
    await interrupting(k8s, 'step verify', look, restoreTo(good));
    expect(whileVerifying).toEqual([0, 0, 3]);
    expect(reached('outside').map((name) => colourOn(k8s, name))).toEqual(GOOD);
    expect(k8s.api.get('Service', 'outside', 'infra').spec.selector).toEqual(selector);
  });

  test('they never reach data that fails verification, and the printed command brings the old back', async () => {
    const { k8s, good } = await coordCluster();
    k8s.faults.etcd = { coord: { blankLearner: true } };
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('VerifyFailed');
    expect(k8s.etcd.behind()).toEqual([]);
    k8s.etcd.putOnMember('colour', 'direct');
    const [{ metadata }] = k8s.etcd.votersOf(k8s.etcd.cluster());

    const { state, outcome = '' } = await run(k8s, etcdAbort(COORD));
    expect([state, k8s.etcd.cluster()]).toEqual(['aborted', undefined]);
    expect(colourOn(k8s, metadata.name)).toBe('direct');
    k8s.faults.etcd = {};
    const [, snapshot] = /run "keelson restore prod coord --backup (\S+)"/.exec(outcome)!;
    await run(k8s, restoreTo(snapshot!, 'back'));
    expect(colours(k8s)).toEqual(BAD);
    expect(k8s.etcd.behind()).toHaveLength(3);
  });

  test('an abort keeps an unverified cluster that someone has opened to them', async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step verify', restoreTo(good));
    const selector = { 'keelson.dev/closed-v1': null };
    k8s.api.patch(k8s.api.get('Service', 'coord-voters', 'infra'), { spec: { selector } });
    k8s.etcd.put('colour', 'newer');
    expect((await run(k8s, etcdAbort(COORD))).outcome).toContain('is NOT verified');
    expect(colours(k8s)).toEqual(['newer', 'newer', 'newer']);
  });
});
