import { TWO_INSTANCES } from '../../charts/postgres/checks/synchronous';
import { KINDS } from '../../core/kinds';
import type { Manifest } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import { type Comparison, factsAbout } from '../comparison';
import { holderOf } from '../data-owners';
import { type Edit } from '../edit';
import { isHibernated } from './backups';

const SECTION = 'spec.postgresql.synchronous';

export function replicasOf(cluster?: Manifest): number {
  return Number(textAt(cluster, 'spec.instances') ?? 1) - 1;
}

/** How many replicas must stream for a commit to return. */
export function awaitedReplicas(cluster?: Manifest): number {
  if (textAt(cluster, `${SECTION}.dataDurability`) === 'preferred') return 0;
  return Number(textAt(cluster, `${SECTION}.number`) ?? 0);
}

function promise(cluster: Manifest, title: string): string {
  const number = Number(textAt(cluster, `${SECTION}.number`) ?? 0);
  if (number === 0)
    return `The commits of ${title} wait for no replica, so a failover can lose the last of them.`;
  const without = awaitedReplicas(cluster) > 0 ? 'stop while it has fewer' : 'go on with fewer';
  const alone =
    awaitedReplicas(cluster) > 0
      ? ''
      : ' Until a replica has caught up with those, losing the primary can lose them.';
  const failover =
    valueAt(cluster, `${SECTION}.failoverQuorum`) === true
      ? 'A failover waits for a replica that has them all.'
      : 'A failover may still promote a replica that lacks some.';
  return `The commits of ${title} wait for ${plural(number, 'replica')}, and ${without}.${alone} ${failover}`;
}

/** PostgreSQL reloads the setting at once, whether or not the replicas exist yet. */
export function reviewSynchronous(edit: Edit, title: string): void {
  const { before, object: after } = edit;
  const [awaited, existing] = [awaitedReplicas(after), replicasOf(before)];
  const takesWrites = !isHibernated(after) && valueAt(after, 'spec.replica.enabled') !== true;
  edit.explain([SECTION], () =>
    takesWrites && awaited > existing && replicasOf(after) > existing
      ? {
          risk: 'downtime',
          message:
            `The commits of ${title} need ${plural(awaited, 'replica')} and it has ${existing}, ` +
            'so they wait until enough are cloned.',
          advice:
            'Add the instances first, with "synchronous: false", and remove that once they ' +
            'are ready.',
        }
      : { risk: 'safe', message: `${promise(after, title)} Nothing restarts for this.` },
  );
}

/** Asks before a database first runs the risk. The answer is a setting, since the risk stays. */
export function reviewDurability(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster)) {
    const { before, after } = edit;
    const title = holderOf(edit.object)?.title ?? '';
    const { lacksDurabilityChoice, history = [] } = factsAbout(comparison.head, title) ?? {};
    // With no Cluster, a restore brings back a database that was lost.
    const ranTheRisk = before
      ? replicasOf(before) > 0 &&
        awaitedReplicas(before) === 0 &&
        !valueAt(before, 'spec.replica.enabled')
      : history.some(({ mode }) => mode !== 'copy');
    if (!after || !lacksDurabilityChoice || ranTheRisk) continue;
    edit.report({
      risk: 'data-loss',
      message: `The ${title} would have two instances, so ${TWO_INSTANCES.loss}.`,
      advice: `Either ${TWO_INSTANCES.fix}.`,
    });
  }
}
