// No limit depends on size: work goes on for days while it moves, and fails soon once it does not.
import { render } from '../../../charts/environment/render';
import { backUpNow } from '../../../operations/postgres/upgrade/backup-first';
import { drillNow, drillPlan } from '../../../operations/replicas/on-demand';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { command, fileWith, pulumiStep } from '../../support/cluster/postgres/entry-points';
import { shop } from '../../support/cluster/postgres/fixtures';
import { type FakeSession, refusalOf, sessionOn } from '../../support/cluster/session';
import { SWITCH } from './restore/support';

const HOUR = 3600;
const LARGE = { storage: '6Ti' };
const FILE = fileWith(LARGE);

async function drill(session: FakeSession, minutes?: number) {
  const plan = drillPlan(FILE.input, FILE.rendering, FILE.plan);
  const [record] = (await drillNow(session, plan, undefined, { timeout: minutes })).records;
  if (record!.outcome !== 'passed') throw new Error(session.lines.join('\n'));
}

const restore = (settings: object) => (session: FakeSession, timeoutMinutes?: number) =>
  command(fileWith({ ...LARGE, ...settings, restores: [SWITCH] }), {
    settings: { timeoutMinutes },
  })(session);

const WORK = [
  ['a backup', 'backupSeconds', 'backup \\S+', (s, minutes) => backUpNow(s, FILE.plan, minutes)],
  ['a restore', 'recoverySeconds', 'unpacking the backup', restore({})],
  ['a clone', 'cloneSeconds', 'cloning a standby', restore({ instances: 3, synchronous: true })],
  ['a drill', 'recoverySeconds', 'unpacking the backup', drill],
] as [string, string, string, (session: FakeSession, minutes?: number) => Promise<unknown>][];

async function slow(fault: string): Promise<FakeCluster> {
  const k8s = await shop();
  k8s.pg.idle = true;
  k8s.faults = { backupBytes: 5 * 2 ** 40, [fault]: 26 * HOUR };
  return k8s;
}

const minutesSince = (k8s: FakeCluster, time: number) => (k8s.now - time) / 60_000;

describe.each(WORK)('%s of 5 TiB', (_what, fault, doing, work) => {
  test('ends after more than a day, and shows its bytes, its rate and its time left', async () => {
    const k8s = await slow(fault);
    const [session, began] = [sessionOn(k8s), k8s.now];
    await work(session);
    expect(minutesSince(k8s, began)).toBeGreaterThan(26 * 60);
    expect(session.lines).toContainEqual(
      expect.stringMatching(
        `^${doing}: 2.5 TiB of 5.0 TiB, 56 MiB/s, about 13 h( \\d+ min)? left$`,
      ),
    );
  });

  test('fails within minutes of a stall, and says how far it got', async () => {
    const k8s = await slow(fault);
    k8s.faults.stalledAt = k8s.now + 3 * HOUR * 1000;
    expect(await refusalOf(work(sessionOn(k8s)))).toMatch(
      new RegExp(`after 600 s without progress, still ${doing}: 5\\d\\d GiB of 5.0 TiB`),
    );
    expect(minutesSince(k8s, k8s.faults.stalledAt)).toBeLessThan(15);
  });

  test('fails at a limit that was asked for, although it moves', async () => {
    const k8s = await slow(fault);
    const began = k8s.now;
    expect(await refusalOf(work(sessionOn(k8s), 30))).toMatch(/after 1[78]\d\d s, still/);
    expect(Math.floor(minutesSince(k8s, began))).toBe(30);
  });
});

test('a backup waits behind one that runs for hours', async () => {
  const k8s = await slow('backupSeconds');
  k8s.faults.backupSeconds = 2 * HOUR;
  k8s.add('Backup', 'nightly', { spec: { cluster: { name: 'orders' } } });
  k8s.wait(2);
  const began = k8s.now;
  await backUpNow(sessionOn(k8s), FILE.plan);
  expect(minutesSince(k8s, began)).toBeGreaterThan(4 * 60);
});

test('"pulumi up" waits for a new instance for as long as it is being cloned', async () => {
  const k8s = await slow('cloneSeconds');
  k8s.patch('Cluster', 'orders', { spec: { instances: 3 } });
  await pulumiStep(fileWith({ instances: 3 }), 'Ready')(sessionOn(k8s));
  expect(k8s.pg.cluster('orders').status.readyInstances).toBe(3);
});

test("a replica's volume may be as large as its source needs, unless the file limits it", () => {
  const most = (settings: object) => {
    const replica = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
    const replicas = { copy: { ...replica, ...settings } };
    return render({ ...FILE.input, replicas }).sync.replicas[0]!.storageMaximum;
  };
  expect([most({}), most({ storageMaximum: '2Ti' })]).toEqual(['12288Gi', '2Ti']);
});

test('a clone that stalls after clients have moved is taken away, and begun again on resuming', async () => {
  const k8s = await slow('cloneSeconds');
  k8s.faults.stalledAt = k8s.now + HOUR * 1000;
  const work = restore({ instances: 3, synchronous: false });
  expect(await refusalOf(work(sessionOn(k8s)))).toContain('Clients are on the restored data');
  k8s.wait(2);
  expect([k8s.pg.serving()[0].spec.instances, k8s.api.list('Job')]).toEqual([1, []]);
  k8s.faults = {};
  await work(sessionOn(k8s));
  expect(k8s.pg.serving()[0].status.readyInstances).toBe(3);
});

test('a clone that has copied nothing gets the checkpoint that it waits for', async () => {
  const checkpoints = async (backupBytes: number) => {
    const k8s = await slow('cloneSeconds');
    k8s.faults = { backupBytes, cloneSeconds: 60 };
    k8s.patch('Cluster', 'orders', { spec: { instances: 3 } });
    const session = sessionOn(k8s);
    await pulumiStep(fileWith({ instances: 3 }), 'Ready')(session);
    return session.calls.some(({ name }) => name === 'checkpoint orders-1');
  };
  expect([await checkpoints(0), await checkpoints(2 ** 40)]).toEqual([true, false]);
});
