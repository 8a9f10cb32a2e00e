// The simulated shop with replicas of its database, and what tests do to them.
import { render } from '../../../charts/render';
import type { ReplicaPlan, SyncPlan } from '../../../charts/replicas/plan';
import { parseState } from '../../../operations/replicas/state';
import { syncIsDue, syncReplicas } from '../../../operations/replicas/sync';
import { takesWrites } from '../../support/cluster/postgres/analytics';
import { baseBackup } from '../../support/cluster/postgres/archive';
import type { Process } from '../../support/cluster/faults';
import { commit, switchSegment } from '../../support/cluster/postgres/server';
import { HAS_ROWS, sessionOn } from '../../support/cluster/postgres/session';
import { FOLDER, PLAIN, putSecret, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';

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

export function deploy(world: World, objects: readonly any[], namespace = 'replicas'): void {
  for (const object of objects) if (!world.api.find(object)) world.api.create(object);
  for (const name of ['dbt', 'dev', 'drill']) {
    putSecret(world, `${name}-creds`, { password: 'secret' }, namespace);
    putSecret(world, `${name}-ca`, { 'ca.crt': 'certificate' }, namespace);
  }
}

/** The source commits a row, and its WAL reaches the store. */
export function newWal(world: World): void {
  const server = world.serverOf(world.cluster('orders'))!;
  commit(server, { row: world.now }, world.now);
  switchSegment(server, world.now);
  world.wait(3);
}

export function newBackup(world: World): string {
  world.wait(1);
  const server = world.serverOf(world.cluster('orders'))!;
  commit(server, { row: world.now }, world.now);
  const made = baseBackup(server, world.now);
  const archive = world.archive(ARCHIVE);
  world.store.set(ARCHIVE, { ...archive, backups: [...archive.backups, made] });
  world.api.create({
    kind: 'Backup',
    metadata: { name: made.id, namespace: 'shop' },
    spec: { cluster: { name: 'orders' } },
    status: { phase: 'completed', backupId: made.id },
  });
  newWal(world);
  return made.id;
}

/** Deployed and never synced. The source writes only when a test says so. */
export async function deployed(): Promise<World> {
  const world = await shop();
  world.idle = true;
  world.analyst = { writes: 0, owed: 0n };
  deploy(world, RENDERED);
  newBackup(world);
  return world;
}

export const planOf = (...replicas: ReplicaPlan[]): SyncPlan => ({ ...RENDERING.sync, replicas });

export const syncing =
  (...replicas: ReplicaPlan[]): Process<any[]> =>
  (session) =>
    syncReplicas(session, planOf(...replicas));

export const sync = async (world: World, plan: ReplicaPlan) => (await run(world, syncing(plan)))[0];

export const isDue = (world: World, plan: ReplicaPlan): Promise<boolean> =>
  run(world, (session) => syncIsDue(session, planOf(plan)));

export const skip = (world: World, seconds: number): void => world.pass(seconds * 1000);

/** A replica in service whose refresh is due. */
export async function stale(plan = DBT): Promise<World> {
  const world = await deployed();
  await sync(world, plan);
  skip(world, 3 * HOUR);
  newBackup(world);
  return world;
}

export const storedState = ({ api }: World, { name, namespace }: ReplicaPlan) =>
  api.get('ConfigMap', `${name}-replica-state`, namespace);

export const stateOf = (world: World, plan: ReplicaPlan) => parseState(storedState(world, plan));

export const reportsOf = (world: World, plan: ReplicaPlan): any[] =>
  stateOf(world, plan).reports.map(({ report }) => report);

export const outcomesOf = (world: World, plan: ReplicaPlan): string[] =>
  reportsOf(world, plan).map(({ outcome }) => outcome);

export const copiesOf = ({ api }: World, { name, namespace }: ReplicaPlan) =>
  api.list('Cluster', { namespace, labels: { 'keelson.dev/replica': name } });

export const namesOf = (objects: any[]): string[] => objects.map(({ metadata }) => metadata.name);

/** One copy is behind the Service, it takes writes, and nothing forbidden was ever seen. */
export function expectWritable(world: World, name?: string): void {
  world.wait(2);
  const behind = world.behindService('dbt', 'replicas');
  expect(namesOf(behind)).toEqual([name ?? stateOf(world, DBT).active?.cluster]);
  expect(takesWrites(world.serverOf(behind[0]))).toBe(true);
  expect(world.violations).toEqual([]);
}

/** Stops a process for good just before the first call whose name matches. */
export function killBefore(world: World, moment: RegExp, process: Process): Promise<void> {
  return new Promise((resolve, reject) => {
    const session = sessionOn(world, async (call, effect) =>
      moment.test(call.name) ? new Promise(() => resolve()) : effect(),
    );
    process(session).then(() => reject(new Error(`it never came to ${moment}`)), reject);
  });
}

/** What Barman really logs for a damaged backup. */
export const UNPACKING_FAILED =
  'ERROR: Barman cloud restore exception: tar extraction into /pgdata exited with code 2';
