// The simulated shop with replicas of its database, and what tests do to them.
import { render } from '../../../charts/environment/render';
import type { ReplicaPlan, SyncPlan } from '../../../charts/plans/replica-plan';
import { parseState } from '../../../operations/replicas/state';
import { syncIsDue, syncReplicas } from '../../../operations/replicas/sync';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { takesWrites } from '../../support/cluster/postgres/analytics';
import { baseBackup } from '../../support/cluster/postgres/archive';
import { FOLDER, PLAIN, shop } from '../../support/cluster/postgres/fixtures';
import { commit, switchSegment } from '../../support/cluster/postgres/server';
import { HAS_ROWS } from '../../support/cluster/postgres/session';
import { type Process, run } from '../../support/cluster/session';

export const HOUR = 3600;
export const GIB = 2 ** 30;
export const ARCHIVE = `${FOLDER}/orders`;

const replica = (intent: string, more: object = {}) => ({
  namespace: 'replicas',
  intent,
  source: { database: 'orders' },
  schedule: '0 * * * *',
  ...more,
});

const RENDERING = render({
  ...PLAIN.input,
  commandImage: 'registry.example.org/keelson:1.0.0',
  sync: { schedule: '*/5 * * * *' },
  replicas: {
    dbt: replica('analytics-dbt'),
    dev: replica('analytics-dev'),
    drill: replica('verify', { checks: [{ sql: HAS_ROWS }] }),
  },
});

const planned = (key: string): ReplicaPlan =>
  RENDERING.sync.replicas.find((plan) => plan.key === key)!;
export const [DBT, DEV, DRILL] = [planned('dbt'), planned('dev'), planned('drill')];

export const RENDERED = RENDERING.units
  .filter(({ role, path }) => role === 'replica' || path === 'sync')
  .flatMap(({ objects }) => objects);

export function deploy(k8s: FakeCluster, objects: readonly any[], namespace = 'replicas'): void {
  for (const object of objects) if (!k8s.api.find(object)) k8s.api.create(object);
  for (const name of ['dbt', 'dev', 'drill']) {
    k8s.putSecret(`${namespace}/${name}-creds`, { password: 'secret' });
    k8s.putSecret(`${namespace}/${name}-ca`, { 'ca.crt': 'certificate' });
  }
}

/** The source commits a row, and its WAL reaches the store. */
export function newWal(k8s: FakeCluster): void {
  const server = k8s.pg.serverOf(k8s.pg.cluster('orders'))!;
  commit(server, { row: k8s.now }, k8s.now);
  switchSegment(server, k8s.now);
  k8s.wait(3);
}

export function newBackup(k8s: FakeCluster): string {
  k8s.wait(1);
  const server = k8s.pg.serverOf(k8s.pg.cluster('orders'))!;
  commit(server, { row: k8s.now }, k8s.now);
  const made = baseBackup(server, k8s.now);
  const archive = k8s.pg.archive(ARCHIVE);
  k8s.pg.store.set(ARCHIVE, { ...archive, backups: [...archive.backups, made] });
  k8s.api.create({
    kind: 'Backup',
    metadata: { name: made.id, namespace: 'shop' },
    spec: { cluster: { name: 'orders' } },
    status: { phase: 'completed', backupId: made.id },
  });
  newWal(k8s);
  return made.id;
}

/** Deployed and never synced. The source writes only when a test says so. */
export async function deployed(): Promise<FakeCluster> {
  const k8s = await shop();
  k8s.pg.idle = true;
  k8s.pg.analyst = { writes: 0, owed: 0n };
  deploy(k8s, RENDERED);
  newBackup(k8s);
  return k8s;
}

export const planOf = (...replicas: ReplicaPlan[]): SyncPlan => ({ ...RENDERING.sync, replicas });

export const syncing =
  (...replicas: ReplicaPlan[]): Process<any[]> =>
  (session) =>
    syncReplicas(session, planOf(...replicas));

export const sync = async (k8s: FakeCluster, plan: ReplicaPlan) =>
  (await run(k8s, syncing(plan)))[0];

export const isDue = (k8s: FakeCluster, plan: ReplicaPlan): Promise<boolean> =>
  run(k8s, (session) => syncIsDue(session, planOf(plan)));

export const skip = (k8s: FakeCluster, seconds: number): void => k8s.pass(seconds * 1000);

/** A replica in service whose refresh is due. */
export async function stale(plan = DBT): Promise<FakeCluster> {
  const k8s = await deployed();
  await sync(k8s, plan);
  skip(k8s, 3 * HOUR);
  newBackup(k8s);
  return k8s;
}

export const storedState = ({ api }: FakeCluster, { name, namespace }: ReplicaPlan) =>
  api.get('ConfigMap', `${name}-replica-state`, namespace);

export const stateOf = (k8s: FakeCluster, plan: ReplicaPlan) => parseState(storedState(k8s, plan));

export const reportsOf = (k8s: FakeCluster, plan: ReplicaPlan): any[] =>
  stateOf(k8s, plan).reports.map(({ report }) => report);

export const outcomesOf = (k8s: FakeCluster, plan: ReplicaPlan): string[] =>
  reportsOf(k8s, plan).map(({ outcome }) => outcome);

export const copiesOf = ({ api }: FakeCluster, { name, namespace }: ReplicaPlan) =>
  api.list('Cluster', { namespace, labels: { 'keelson.dev/replica': name } });

export const namesOf = (objects: any[]): string[] => objects.map(({ metadata }) => metadata.name);

/** One copy is behind the Service, it takes writes, and nothing forbidden was ever seen. */
export function expectWritable(k8s: FakeCluster, name?: string): void {
  k8s.wait(2);
  const behind = k8s.pg.behindService('dbt', 'replicas');
  expect(namesOf(behind)).toEqual([name ?? stateOf(k8s, DBT).active?.cluster]);
  expect(takesWrites(k8s.pg.serverOf(behind[0]))).toBe(true);
  expect(k8s.recorder.violations).toEqual([]);
}

/** What Barman really logs for a damaged backup. */
export const UNPACKING_FAILED =
  'ERROR: Barman cloud restore exception: tar extraction into /pgdata exited with code 2';
