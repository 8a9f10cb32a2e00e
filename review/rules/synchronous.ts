import { durabilityChoice } from '../../charts/postgres/checks/synchronous';
import { requiredReplicas } from '../../constructs/postgres/synchronous';
import { isSame } from '../../core/diff';
import { KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { fieldsAt, textAt, valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import type { ClusterSpec } from '../../upstream/cnpg/cluster-manifest';
import { isHibernated } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import { annotationPath, type Edit, inSpec } from '../edit';

const SECTION = 'spec.postgresql.synchronous';

export function replicasOf(cluster?: Manifest): number {
  return Number(textAt(cluster, 'spec.instances') ?? 1) - 1;
}

export function requiredReplicasOf(cluster?: Manifest): number {
  return Number(requiredReplicas(fieldsAt(cluster, 'spec') as unknown as ClusterSpec));
}

function describeCommits(cluster: Manifest, title: string): string {
  const number = Number(textAt(cluster, `${SECTION}.number`) ?? 0);
  if (number === 0)
    return `The commits of ${title} wait for no replica, so a failover can lose the last of them.`;
  const isRequired = textAt(cluster, `${SECTION}.dataDurability`) !== 'preferred';
  const without = isRequired ? 'stop while it has fewer' : 'go on with fewer';
  const alone = isRequired
    ? ''
    : ' Until a replica has caught up with those, losing the primary can lose them.';
  const failover =
    valueAt(cluster, `${SECTION}.failoverQuorum`) === true
      ? 'A failover waits for a replica that has them all.'
      : 'A failover may still promote a replica that lacks some.';
  return `The commits of ${title} wait for ${plural(number, 'replica')}, and ${without}.${alone} ${failover}`;
}

/** What a commit waits for, as numbers of which less is weaker. */
function guaranteesOf(cluster?: Manifest): number[] {
  const older = textAt(cluster, 'spec.maxSyncReplicas');
  return [
    Number(textAt(cluster, `${SECTION}.number`) ?? older ?? 0),
    Math.min(1, requiredReplicasOf(cluster)),
    Number(valueAt(cluster, `${SECTION}.failoverQuorum`) === true),
  ];
}

const needsEveryReplica = (cluster?: Manifest): boolean =>
  requiredReplicasOf(cluster) > 0 && requiredReplicasOf(cluster) >= replicasOf(cluster);

/** PostgreSQL reloads the setting at once, whether or not the replicas exist yet. */
function reviewCommits(edit: Edit): void {
  const { before, object: after, title } = edit;
  const [required, existing] = [requiredReplicasOf(after), replicasOf(before)];
  const [was, is] = [guaranteesOf(before), guaranteesOf(after)];
  if (is.some((strength, at) => strength < (was[at] ?? 0))) {
    const message = `${describeCommits(after, title)} That is a weaker guarantee than before.`;
    return edit.report({ risk: 'durability', message }, edit.take(SECTION));
  }
  edit.explain([SECTION], () =>
    !isHibernated(after) && required > existing && replicasOf(after) > existing
      ? {
          risk: 'downtime',
          message:
            `The commits of ${title} need ${plural(required, 'replica')} and it has ${existing}, ` +
            'so they wait until enough are cloned.',
          advice:
            'Add the instances first, with "synchronous: false", and remove that once they ' +
            'are ready.',
        }
      : { risk: 'safe', message: `${describeCommits(after, title)} Nothing restarts for this.` },
  );
}

export function reviewSynchronous(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster)) {
    if (edit.action === 'change') reviewCommits(edit);
    if (!needsEveryReplica(edit.after) || needsEveryReplica(edit.before)) continue;
    edit.report({
      risk: 'redundancy',
      message: `The commits of ${edit.title} need every replica, so they wait while any one restarts or is lost.`,
      advice: 'Run one more instance.',
    });
  }
}

const DURABILITY = [
  SECTION,
  ...inSpec('instances maxSyncReplicas replica'),
  annotationPath(ANNOTATIONS.adopted),
];

/** Asks until the file answers. Only a restore is let through, if the risk stays as it was. */
export function reviewDurability(comparison: Comparison): void {
  const findings = comparison.edits.flatMap((edit) => edit.findings);
  const hasRestore = findings.some(({ risk }) => risk === 'restore');
  for (const edit of comparison.ofKind(KINDS.cluster)) {
    const [, facts] = comparison.factsAbout(edit.title);
    const isAsBefore = edit.before
      ? DURABILITY.every((path) => isSame(valueAt(edit.before, path), valueAt(edit.after, path)))
      : facts?.history?.some(({ mode }) => mode !== 'copy');
    if (!facts?.lacksDurabilityChoice || (hasRestore && isAsBefore)) continue;
    const { loss, fix } = durabilityChoice(edit.after);
    const message = `The ${edit.title} needs a choice: ${loss}.`;
    edit.report({ risk: 'data-loss', message, advice: `To go on, ${fix}.` });
  }
}
