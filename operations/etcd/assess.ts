// Decides, from the file, the journal and the live object alone, what an etcd cluster needs.
import type { EtcdChange, EtcdPlan } from '../../charts/plans/etcd-plan';
import { isSame } from '../../core/diff';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { normalize } from '../../core/normalize';
import { quantity } from '../../core/quantity';
import { type EtcdClusterSpec, snapshotKey } from '../../upstream/etcd/etcd-manifest';
import { checkJournal, notYetRun } from '../journal/history-check';
import { hasFinished, type Journal, type RestoreRecord } from '../journal/journal';
import type { Request } from '../journal/requests';
import { foreignCluster, markOf } from '../restore-common/marked-objects';
import { Failure } from '../session/failure';
import { plannedEtcd } from '../session/plan';
import type { LiveEtcd } from './member-pods';
import { isAccepted, requireNotHeld } from './same-cluster';

export type EtcdAssessment =
  | { readonly need: 'nothing' | 'start' }
  | { readonly need: 'restore'; readonly change: EtcdChange; readonly resuming?: RestoreRecord };

export const requestOf = ({ mode, snapshot }: EtcdChange): string =>
  `${mode} to snapshot ${snapshot}`;

export const requestsOf = ({ history }: EtcdPlan): Request[] =>
  history.map((change) => ({ id: change.id, request: requestOf(change) }));

/** Whether the next restore may replace it. One that GitOps created has no restore annotation. */
export function isOfGeneration(live: LiveEtcd, plan: EtcdPlan, change?: EtcdChange): boolean {
  const { labels, annotations } = live.metadata;
  return (
    labels?.[LABELS.etcd] === plan.name &&
    (markOf(live) ?? change?.id) === change?.id &&
    annotations?.[ANNOTATIONS.generation] === change?.id
  );
}

/** Whether it is this plan's cluster as the given restore made it, or as it first started. */
function isMadeBy(live: LiveEtcd, plan: EtcdPlan, change?: EtcdChange): boolean {
  return isOfGeneration(live, plan, change) && (markOf(live) === change?.id || isAccepted(live));
}

function immutableChanges(live: EtcdClusterSpec, wanted: EtcdClusterSpec): string[] {
  const fixed = ({ bootstrap, tls, auth, storage }: EtcdClusterSpec): Record<string, unknown> => ({
    'the source of its last restore (pin that with "from")': bootstrap,
    tls,
    auth,
    'the storage class': storage?.storageClassName,
    'the storage medium': storage?.medium,
  });
  const before = fixed(live);
  const changed = Object.entries(fixed(wanted)).filter(
    ([name, value]) =>
      !isSame(normalize(value, { empty: true }), normalize(before[name], { empty: true })),
  );
  const shrinks =
    (quantity(wanted.storage?.size) ?? Infinity) < (quantity(live.storage?.size) ?? 0);
  return [
    ...changed.map(([name]) => name),
    ...(shrinks ? [`storage, to below ${live.storage?.size}`] : []),
  ];
}

export function assessEtcd(plan: EtcdPlan, journal: Journal, live?: LiveEtcd): EtcdAssessment {
  const change = plan.history.at(-1);
  const resuming = checkJournal(plan, requestsOf, journal);
  if (change && resuming) return { need: 'restore', change, resuming };

  const finished = hasFinished(journal, change?.id);
  if (!live) return change && !finished ? { need: 'restore', change } : { need: 'start' };
  if (isOfGeneration(live, plan, change)) requireNotHeld(plan, live);
  if (isMadeBy(live, plan, change)) {
    const changes = immutableChanges(live.spec, plannedEtcd(plan).spec).join(' and ');
    if (!changes) return { need: 'nothing' };
    const fix =
      'put it back, or make the change together with a restore, which creates a new cluster';
    throw new Failure(
      'ImmutableField',
      `etcd.${plan.name}: the file changes ${changes}, which a live cluster cannot change; ${fix}`,
    );
  }
  const next = plan.history.find(
    (item, index) => item.mode !== 'copy' && isOfGeneration(live, plan, plan.history[index - 1]),
  );
  if (!change || finished || !next) {
    throw foreignCluster(
      live,
      'the file must hold the "restores" and "copyOf" that made it, or give this one another name',
    );
  }
  if (next !== change) throw notYetRun(plan, next.id, change.id);
  return { need: 'restore', change };
}

export function describeEtcdRestore(
  plan: EtcdPlan,
  { id, mode, snapshot, source }: EtcdChange,
): string {
  const copy = mode === 'copy';
  return [
    `Restore "${id}" (${mode}) of etcd ${plan.namespace}/${plan.name}`,
    `  From:     s3://${source.bucket}/${snapshotKey(source, snapshot)}`,
    '  Destroys: ' +
      `${copy ? 'nothing' : 'the present EtcdCluster and its claims; the volumes are retained'}`,
    `  Discards: ${copy ? 'nothing' : 'every write since that snapshot'}`,
  ].join('\n');
}
