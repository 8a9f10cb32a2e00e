// `keelson drill`: one drill now, whether or not the file has `drill`.
import { render } from '../../charts/environment/render';
import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import type { ReplicaPlan, SyncPlan } from '../../charts/plans/replica-plan';
import { origin } from '../../constructs/postgres/cluster-bootstrap';
import type { Fields } from '../../core/manifest';
import { merge } from '../../core/merge';
import { stableNames } from '../../core/names';
import { UserError } from '../../core/problem';
import { FIRST_WITH_AMCHECK } from '../postgres/cluster/check-pages';
import type { DrillRecord } from '../records/format';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { ownStore } from '../secrets/store-location';
import { plannedCluster } from '../session/plan';
import type { Session } from '../session/session';
import { advance } from './advance';
import { Demands } from './demands';
import { observe } from './observe';
import { type Older, owesOlder } from './older';
import { Slots } from './slots';
import { type KeptReport, TO_STORE } from './state';

/** For the WAL of a backup that has just ended. */
const PATIENCE = { seconds: 60, interval: 10 };

/** Nothing of it is deployed, so it reads the archive as the rehearsal of a restore does. */
function asItsDatabase(plan: ReplicaPlan, database: DatabasePlan): ReplicaPlan {
  const { metadata, spec } = plannedCluster(database);
  const store = ownStore(database);
  const source = { ...plan.source, objectStore: store.metadata.name };
  const borrowedAccount = spec.serviceAccountName ?? metadata.name;
  const { imageName = null, imageCatalogRef = null } = spec as Fields;
  const template = merge(plannedCluster(plan), {
    spec: {
      ...{ imageName, imageCatalogRef, certificates: null, managed: null },
      serviceAccountName: borrowedAccount,
      externalClusters: origin(undefined, source),
    },
  });
  return { ...plan, source, borrowedAccount, objects: [store, template] };
}

/** `input` is the file as it was loaded. */
export function drillPlan(input: unknown, rendering: Rendering, database: DatabasePlan): SyncPlan {
  const { name } = database;
  const settings = rendering.environment.databases[name];
  if (!settings?.backup)
    throw new UserError(`${name} has no backups to drill; name a store under its "backup"`);
  if (database.major < FIRST_WITH_AMCHECK)
    throw new UserError(
      `a drill needs PostgreSQL ${FIRST_WITH_AMCHECK} or later, and ${name} has ${database.major}; upgrade it`,
    );
  const drillsIn = ({ sync }: Rendering): ReplicaPlan[] =>
    sync.replicas.filter(
      ({ key, owner }) => key === stableNames.drill(name) && owner?.name === name,
    );
  const declared = drillsIn(rendering);
  if (declared.length > 0) return { ...rendering.sync, replicas: declared };
  const asked = merge(input as Fields, { databases: { [name]: { drill: true } } });
  const plans = drillsIn(render(asked, 'the file, with drill: true for this run,'));
  return { ...rendering.sync, replicas: plans.map((plan) => asItsDatabase(plan, database)) };
}

export interface Drilled {
  /** Of the drill that was asked for, and then of an older backup if that was due. */
  readonly records: readonly DrillRecord[];
  /** Why a record is not in the store yet. */
  readonly unstored?: string;
}

export async function drillNow(
  session: Session,
  sync: SyncPlan,
  older?: Older,
  { timeout, snapshots = true }: { readonly timeout?: number; readonly snapshots?: boolean } = {},
): Promise<Drilled> {
  const [declared] = sync.replicas;
  if (!declared) throw new Error('the plan has no drill');
  const plan = {
    ...declared,
    limitMinutes: timeout,
    hasSnapshots: snapshots ? declared.hasSnapshots : undefined,
  };
  const shared = {
    slots: new Slots(session, { ...sync, replicas: [plan] }),
    demands: new Demands(session, undefined),
  };
  const look = (): ReturnType<typeof observe> => retrying(session, () => observe(session, plan));

  let seen = await look();
  const drill = async (forced?: boolean, which?: Older): Promise<string | undefined> => {
    const { note } = await advance(session, plan, sync, shared, forced, which);
    seen = await look();
    return note;
  };
  if (seen.state.candidate) {
    session.progress('first finishing the drill that is under way');
    await drill();
  }
  const earlier = seen.state.reports.map(({ report }) => report.run_id);
  const ours = (): KeptReport[] =>
    seen.state.reports.filter(({ report }) => !earlier.includes(report.run_id));
  await waitUntil(session, PATIENCE, async () => {
    const note = await drill(true, older);
    return ours().length > 0 ? undefined : new Pending(`waiting: ${note}`, 'NothingToDo');
  });
  if (!older && seen.state.failures === 0 && owesOlder(seen)) await drill(true, 'owed');
  return {
    records: ours().flatMap(({ record }) => record ?? []),
    unstored: ours()
      .flatMap(({ unsent }) => unsent[TO_STORE] ?? [])
      .map(({ error }) => error ?? 'earlier records come first')[0],
  };
}
