import { UserError } from '../../../core/problem';
import type { SnapshotChoice } from '../../../operations/etcd/drill-choice';
import { drillEtcd, scheduledDrills } from '../../../operations/etcd/drill';
import { parseDrillJob } from '../../../operations/etcd/store/formats';
import type { DrillRecord } from '../../../operations/records/format';
import { readLastDrill } from '../../../operations/records/last-drill';
import { readRecords } from '../../../operations/records/store';
import { expectRestricted, only } from '../../support/chart';
import { type DrillFaults, drillSession } from '../../support/cluster/etcd/drill-pod';
import { etcdBackup, etcdFile } from '../../support/cluster/etcd/entry-points';
import { COORD, coordCluster, snapshotFile } from '../../support/cluster/etcd/fixtures';
import { FILE, fileAt, snapshotBytes } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { interrupting } from '../../support/cluster/faults';
import { run, sessionOn } from '../../support/cluster/session';
import { CERT_MANAGER } from '../../support/etcd-files';

const drill = (k8s: FakeCluster, choice?: SnapshotChoice, faults?: DrillFaults, file = COORD) =>
  drillEtcd(drillSession(k8s, faults), file.plan, choice);
const results = ({ checks }: DrillRecord) => checks.map(({ result }) => result).join(' ');
const stored = async (k8s: FakeCluster) =>
  (await readRecords(sessionOn(k8s), COORD.plan, new Date(0))).records;
const published = async (k8s: FakeCluster) =>
  (await readLastDrill(sessionOn(k8s).api, COORD.plan))?.last;
const names = ({ api }: FakeCluster): string[] =>
  api.list(FILE.kind).flatMap(({ record }) => record?.name ?? []);
const edit = (k8s: FakeCluster, name: string, change: (bytes: string) => string) =>
  k8s.api.patch(snapshotFile(k8s, name), { bytes: change(snapshotFile(k8s, name).bytes) });

test('the newest passes, and only its pod, its record and the ConfigMap are written', async () => {
  const { k8s, good } = await coordCluster();
  const { bytes, revision, takenAt } = snapshotFile(k8s, good, 'json').record;
  k8s.now += 600_000;
  const session = drillSession(k8s);
  const objectives = { recoveryPoint: '1d', recoveryTime: '10m' };
  const record = await drillEtcd(session, etcdFile({ objectives }).plan);
  expect(record).toMatchObject({
    outcome: 'passed',
    target: 'latest',
    backup: good,
    bytes,
    reached: { revision },
    restoreSeconds: expect.any(Number),
    objectives: { recoveryPoint: 86_400, recoveryTime: 600 },
    checks: [{ name: 'snapshot' }, { name: 'recovery' }, { name: 'keys' }],
  });
  expect(record.reached!.time! <= takenAt).toBe(true);
  expect(Math.floor(record.recoveryPointSeconds! / 60)).toBe(10);
  expect([await stored(k8s), await published(k8s)]).toEqual([[record], record]);
  expect(
    session.calls.filter(({ writes }) => writes).map(({ name }) => name.split(' ', 2).join(' ')),
  ).toEqual(['create Pod', 'delete Pod', 'create S3File', 'create ConfigMap']);
});

test('its pod listens on the loopback, is never ready, and logs in as a restore does', async () => {
  const { k8s } = await coordCluster();
  const session = drillSession(k8s);
  await drillEtcd(session, etcdFile({ tls: CERT_MANAGER, auth: true }).plan);
  const [{ metadata, spec }] = session.pods;
  expectRestricted(spec);
  expect(metadata.labels).toEqual({ 'keelson.dev/etcd': 'coord', 'keelson.dev/task': 'drill' });
  expect(spec.readinessGates).toHaveLength(1);
  const [etcd, keys] = spec.containers;
  expect(etcd.command.filter((flag: string) => flag.includes('listen'))).toEqual([
    '--listen-client-urls=http://127.0.0.1:12379',
    '--listen-peer-urls=http://127.0.0.1:12380',
  ]);
  expect(keys.env[1].valueFrom.secretKeyRef).toEqual({ name: 'coord-etcd-root', key: 'password' });
});

test.each<[string, (k8s: FakeCluster, name: string) => unknown, string]>([
  ['truncated', (k8s, name) => edit(k8s, name, (bytes) => bytes.slice(0, -5)), 'own checksum'],
  [
    'replaced',
    (k8s, name) =>
      edit(k8s, name, (old) => snapshotBytes(old.split('#')[0]!.replace('good', 'evil'))),
    'changed since',
  ],
  ['missing', (k8s, name) => k8s.api.delete(snapshotFile(k8s, name)), 'is missing'],
  ['unrecorded', (k8s, name) => k8s.api.delete(snapshotFile(k8s, name, 'json')), 'no sound record'],
])('a newest one that is %s fails, though the one before is sound', async (_how, spoil, fault) => {
  const { k8s, good } = await coordCluster();
  spoil(k8s, good);
  const record = await drill(k8s);
  expect(record).toMatchObject({ outcome: 'failed', backup: good });
  expect(results(record)).toBe('failed not-possible not-possible');
  expect(record.checks[0]!.detail).toContain(fault);
  expect(record.checks[0]!.detail).not.toContain('abort');
  expect([record.restoreSeconds, record.reached]).toEqual([undefined, undefined]);
  expect(await published(k8s)).toEqual(record);
});

test('a store without a snapshot fails', async () => {
  const { k8s } = await coordCluster();
  for (const file of k8s.api.list(FILE.kind)) k8s.api.delete(file);
  const { outcome, checks } = await drill(k8s);
  expect([outcome, checks[0]!.detail]).toEqual([
    'failed',
    expect.stringMatching(/has no snapshot$/),
  ]);
});

test('neither an earlier doubtful one nor a file of another name fails it', async () => {
  const { k8s, good } = await coordCluster();
  const path = snapshotFile(k8s, good).metadata.name;
  for (const name of ['coord-20200101-020000-aaaa', 'manual'])
    k8s.api.create({ ...fileAt(path.replace(good, name)), bytes: 'x' });
  expect(await drill(k8s)).toMatchObject({ outcome: 'passed', backup: good });
});

test('one that is being taken is left out, but not for ever', async () => {
  const { k8s, good } = await coordCluster();
  k8s.faults.etcd = { coord: { cutsUploads: true } };
  await expect(run(k8s, etcdBackup(COORD))).rejects.toThrow('does not count');
  const [{ metadata }] = k8s.api.list('EtcdSnapshot');
  expect(await drill(k8s)).toMatchObject({ outcome: 'passed', backup: good });
  k8s.now += 3_600_000;
  expect(await drill(k8s)).toMatchObject({ outcome: 'failed', backup: metadata.name });
});

test('one that retention removes under it gives way to the newest', async () => {
  const { k8s } = await coordCluster();
  const keepOne = () =>
    run(k8s, etcdBackup(etcdFile({ backup: { strategy: 'nightly', keep: 1 } })));
  await interrupting(k8s, 'list Pod', keepOne, (session) =>
    drillEtcd(drillSession(k8s, {}, session), COORD.plan),
  );
  expect(names(k8s)).toHaveLength(1);
  expect(await stored(k8s)).toMatchObject([{ outcome: 'passed', backup: names(k8s)[0] }]);
});

test('a named or an older one is drilled on request, and the newest if there is no other', async () => {
  const { k8s, good } = await coordCluster();
  const [first] = names(k8s);
  expect(await drill(k8s, { snapshot: first })).toMatchObject({ target: 'backup', backup: first });
  expect(await drill(k8s, { older: true })).toMatchObject({ target: 'random', backup: first });
  await sessionOn(k8s).snapshots(COORD.plan, COORD.plan.snapshots!.folder).remove([first!]);
  expect(await drill(k8s, { older: true })).toMatchObject({ target: 'latest', backup: good });
});

test('a bad request is refused, and leaves no record', async () => {
  const { k8s, good } = await coordCluster();
  await expect(drill(k8s, { snapshot: 'typo' })).rejects.toThrow(
    'has no snapshot "typo"; "keelson backups prod coord" lists',
  );
  await expect(drill(k8s, { snapshot: good, older: true })).rejects.toThrow('ask for one');
  await expect(drill(k8s, {}, {}, etcdFile({ backup: false }))).rejects.toThrow('no snapshots');
  expect([await stored(k8s), await published(k8s)]).toEqual([[], undefined]);
});

test.each<[DrillFaults, string, string]>([
  [{ fails: 'download' }, 'failed', 'failed not-possible not-possible'],
  [{ fails: 'restore' }, 'failed', 'passed failed not-possible'],
  [{ fails: 'etcd' }, 'failed', 'passed failed not-possible'],
  [{ fails: 'keys' }, 'failed', 'passed passed failed'],
  [{ fails: 'etcd', evicted: true }, 'failed', 'failed not-possible not-possible'],
])('with %j it is %s, and only the progress quotes the pod', async (faults, outcome, checks) => {
  const { k8s } = await coordCluster();
  const session = drillSession(k8s, { ...faults, says: 'a private key' });
  const record = await drillEtcd(session, COORD.plan);
  expect([record.outcome, results(record)]).toEqual([outcome, checks]);
  expect(JSON.stringify(record)).not.toContain('private');
  expect(session.lines.join()).toContain('a private key');
  expect(k8s.api.list('Pod', { labels: { 'keelson.dev/task': 'drill' } })).toEqual([]);
});

test('a download may take longer than a pod has to start', async () => {
  const { k8s } = await coordCluster();
  expect((await drill(k8s, {}, { downloadSeconds: 310 })).outcome).toBe('passed');
});

test('a record that the store refuses is still published', async () => {
  const { k8s } = await coordCluster();
  const storeFiles = () => Promise.reject(new UserError('denied'));
  const session = { ...drillSession(k8s), storeFiles };
  const record = await drillEtcd(session, COORD.plan);
  expect([record.outcome, await published(k8s)]).toEqual(['passed', record]);
  expect(session.lines).toContain("the drill's record is NOT in the store: denied");
});

test('retention and the listing leave the records alone', async () => {
  const { k8s } = await coordCluster();
  const record = await drill(k8s);
  const { plan } = COORD;
  const newest = await run(k8s, etcdBackup(etcdFile({ backup: { strategy: 'nightly', keep: 1 } })));
  const listing = await sessionOn(k8s).snapshots(plan, plan.snapshots!.folder).list();
  expect([listing, await stored(k8s)]).toEqual([{ records: [newest], doubtful: [] }, [record]]);
});

test("the CronJob adds an older one on Sundays, unless that would hide the newest's failure", async () => {
  const { objects } = etcdFile({ drill: true, objectives: { recoveryTime: '1m' } }).plan;
  const { spec } = only(objects, 'CronJob', 'coord-etcd-drills').spec.jobTemplate.spec.template;
  const job = parseDrillJob(spec.containers[0].args[2]);
  const { k8s, good } = await coordCluster();
  const on = (day: string) => (
    (k8s.now = Date.parse(day)),
    scheduledDrills(drillSession(k8s), job)
  );
  expect(await on('2030-01-05')).toMatchObject([
    { target: 'latest', outcome: 'passed', objectives: { recoveryTime: 60 } },
  ]);
  expect(await on('2030-01-06')).toMatchObject([{ target: 'latest' }, { target: 'random' }]);
  k8s.api.delete(snapshotFile(k8s, good));
  expect(await on('2030-01-13')).toMatchObject([{ target: 'latest', outcome: 'failed' }]);
});
