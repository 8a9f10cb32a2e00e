import { backupId } from '../../charts/fields/postgres';
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { KINDS } from '../../core/manifest';
import { DUMP_LABEL, LABELS } from '../../core/names';
import type { Backup, Cluster } from '../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../kubernetes/api';
import { isCompleted, snapshotBackups } from '../postgres/backup/snapshots/list';
import { type Patience, UNTIL_STALLED } from '../runtime/wait';
import type { Session } from '../session/session';
import type { Situation } from './decide';
import type { Demands } from './demands';
import { parseState, readState, type ReplicaRef, type ReplicaState, type Attempt } from './state';

export interface Observation extends Situation {
  /** The state's ConfigMap as it was read. */
  readonly stored?: Live;
}

/** What an action is carried out with. */
export interface Context extends Observation {
  readonly session: Session;
  readonly settings: SyncSettings;
  /** The replica's ServiceAccount, which owns every object that is created for it. */
  readonly account: Live;
}

async function copiesOf({ api }: Session, { name, namespace }: ReplicaRef): Promise<LiveCluster[]> {
  const labels = { [LABELS.replica]: name };
  const clusters = await api.list<Cluster>(KINDS.cluster, { namespace, labels });
  return clusters.filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** From a list, since the CronJob's Role lets it list Clusters and not get them. */
export async function copyNamed(
  session: Session,
  replica: ReplicaRef,
  name: string,
): Promise<LiveCluster | undefined> {
  return (await copiesOf(session, replica)).find(({ metadata }) => metadata.name === name);
}

async function dumpsOf({ api }: Session, plan: ReplicaPlan, state: ReplicaState): Promise<Live[]> {
  const { name, namespace, persistentSchemas, discardSchemas } = plan;
  if (persistentSchemas.length + discardSchemas.length === 0 && !state.dumped) return [];
  const claims = await api.list(KINDS.claim, { namespace, labels: { [DUMP_LABEL]: name } });
  return claims.filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** Only Barman's ids sort by age. A volume snapshot's is its name, and is not in the store. */
async function newest(
  { api }: Session,
  { writer, backup, hasSnapshots, ephemeral }: ReplicaPlan,
): Promise<Pick<Situation, 'newestBackup' | 'newestSnapshot'>> {
  if (!writer || backup) return {};
  const completed = (await api.list<Backup>(KINDS.backup, { namespace: writer.namespace }))
    .filter(({ spec }) => spec.cluster.name === writer.cluster)
    .filter(isCompleted);
  const ids = completed
    .flatMap(({ status }) => status?.backupId ?? [])
    .filter((id) => backupId.safeParse(id).success);
  const [snapshot] = hasSnapshots && ephemeral ? snapshotBackups(completed) : [];
  return { newestBackup: ids.sort().at(-1), newestSnapshot: snapshot?.metadata.name };
}

/** The state is read first, so a Cluster that it names and that is not listed is really gone. */
export async function observe(
  session: Session,
  plan: ReplicaPlan,
  demands?: Demands,
): Promise<Observation> {
  const demand = await demands?.of(plan);
  const stored = await readState(session.api, plan);
  const state = parseState(stored);
  return {
    plan,
    demand,
    stored,
    state,
    clusters: await copiesOf(session, plan),
    dumps: await dumpsOf(session, plan, state),
    ...(await newest(session, plan)),
    now: session.clock.now(),
  };
}

export function patienceFor({ session }: Context, { deadline }: Attempt): Patience {
  if (!deadline) return UNTIL_STALLED;
  const left = Date.parse(deadline) - session.clock.now().getTime();
  return { seconds: Math.max(Math.round(left / 1000), 0), isLimit: true };
}
