import { runsOnPgro } from '../../charts/plans/declared-replica';
import type { Rendering } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { UserError } from '../../core/problem';
import { mayGrow } from '../postgres/disks/grow';
import { type Listed, takeInventory, type Unread } from '../runtime/inventory';
import { readStores } from '../runtime/read-stores';
import { isEtcd, type Plan, plannedCluster } from '../session/plan';
import type { Session } from '../session/session';
import { databaseFacts } from './databases';
import { drillFacts } from './drills';
import { etcdFacts, etcdLists, etcdStoreFacts } from './etcd';
import { OURS, type StatusInput } from './input';
import { pgroFacts, replicaFacts } from './replicas';
import { type Facts, inOrder, type Row, rowOf, together } from './row';
import { withSideSchemas } from './side-schemas';
import { storeFacts, type StoreSession } from './store';

export interface Status {
  readonly version: 1;
  readonly environment: string;
  readonly at: string;
  /** No row has a fault, and everything was read. */
  readonly ok: boolean;
  readonly rows: readonly Row[];
  readonly unread: readonly Unread[];
}

/** Only what this environment uses, so that no needless permission is missed. */
function listsFor({ environment, databases, etcd, replicas, sync }: Rendering): Listed[] {
  const isBackedUp = Object.values(environment.databases).some(({ backup }) => backup);
  return [
    ...(databases.length > 0 ? [KINDS.cluster, OURS.instances, OURS.journals] : []),
    ...(databases.some((plan) => mayGrow(plannedCluster(plan))) ? [OURS.claims] : []),
    ...(isBackedUp ? [KINDS.objectStore, KINDS.backup, KINDS.scheduledBackup] : []),
    ...etcd.flatMap(etcdLists),
    ...(databases.length + etcd.length > 0 ? [OURS.lastDrills] : []),
    ...(sync.replicas.length > 0
      ? [KINDS.cluster, OURS.instances, OURS.replicaStates, OURS.replicaAccounts]
      : []),
    ...(replicas.some(runsOnPgro) ? [KINDS.physicalReplica] : []),
  ];
}

async function factsOf(session: StoreSession, input: StatusInput, plan: Plan): Promise<Facts> {
  const drills = drillFacts(input, plan);
  if (isEtcd(plan))
    return together(etcdFacts(input, plan), await etcdStoreFacts(session, input, plan), drills);
  const reported = databaseFacts(input, plan);
  return together(reported, await storeFacts(session, input, plan, reported), drills);
}

async function rowsOf(session: StoreSession, input: StatusInput): Promise<Row[]> {
  const { databases, etcd, replicas, sync } = input.rendering;
  const found = await readStores([...databases, ...etcd], (plan) => factsOf(session, input, plan));
  const plans = new Map(sync.replicas.map((plan) => [plan.key, plan]));
  const copies = replicas.map((replica) => {
    const { key, namespace, source } = replica;
    const plan = plans.get(key);
    const facts = plan ? replicaFacts(input, plan) : pgroFacts(input, replica);
    const row = rowOf({ kind: 'replica', name: key, namespace }, facts);
    return { row, of: 'database' in source ? source.database : undefined };
  });
  return [
    ...databases.map((plan) => {
      const drills = copies.filter(({ of }) => of === plan.name).map(({ row }) => row.lastDrill);
      const own = found.get(plan);
      const facts = { ...own, lastDrill: inOrder([own?.lastDrill, ...drills]).at(-1) };
      return rowOf({ ...plan, kind: 'database' }, facts);
    }),
    ...etcd.map((plan) => rowOf(plan, found.get(plan) ?? {})),
    ...copies.map(({ row }) => row),
  ];
}

/** Changes nothing. `unreadBefore` is what the caller could not read of the environment itself. */
export async function statusOf(
  session: Pick<Session, 'api' | 'clock'> & StoreSession,
  rendering: Rendering,
  unreadBefore: readonly Unread[] = [],
): Promise<Status> {
  const { databases, etcd, replicas, environment } = rendering;
  const subjects = [...databases, ...etcd, ...replicas];
  const namespaces = [...new Set(subjects.map(({ namespace }) => namespace))];
  const lists = listsFor(rendering);
  const inventory = await takeInventory(session, rendering, lists, namespaces);
  const isBlind = lists.every((type) => namespaces.every((each) => !inventory.within(type, each)));
  if (isBlind && inventory.unread[0]) throw new UserError(inventory.unread[0].why);

  const now = session.clock.now();
  const input = { rendering, inventory, now };
  const found = await rowsOf(session, input);
  const rows = await Promise.all(found.map((row) => withSideSchemas(session, input, row)));
  const unread = [...unreadBefore, ...inventory.unread];
  const ok = unread.length === 0 && rows.every(({ faults }) => faults.length === 0);
  return { version: 1, environment: environment.name, at: now.toISOString(), ok, rows, unread };
}
