// Volume snapshots only shorten a restore, so no change to them loses data or needs consent.
import { isSnapshotSchedule } from '../../constructs/postgres/volume-snapshots';
import { expiryRole } from '../../constructs/replicas/replica-sync';
import { KINDS } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import type { Edit, Verdict } from '../edit';
import { agentJobOf } from './backups';

const SECTION = 'spec.backup.volumeSnapshot';

function verdictOn({ base }: Comparison, { object, title, before, after }: Edit): Verdict {
  if (!after) {
    const expire = `keelson backups ${base?.name} ${dataOwnerOf(object)?.name} --expire-snapshots`;
    return {
      risk: 'durability',
      message: `The volume snapshots of ${title} stop and expire. A restore then starts from a base backup, which takes longer.`,
      advice: `Under Flux or Argo CD, run "${expire}" afterwards.`,
    };
  }
  const message = before
    ? `The volume snapshots of ${title} are taken at other times. Its base backups go on as before.`
    : `Volume snapshots of ${title} are taken beside its base backups.`;
  return { risk: 'safe', message };
}

function reviewSchedule(comparison: Comparison, edit: Edit): void {
  if (edit.action === 'change')
    return edit.explain(['spec.schedule', 'spec.suspend'], () => verdictOn(comparison, edit));
  if (edit.unexplained.length > 0 && !comparison.causes.has(edit.title))
    edit.reportWhole(verdictOn(comparison, edit));
}

function reviewCluster(edit: Edit): void {
  const className = textAt(edit.after, `${SECTION}.className`);
  const sides = [edit.before, edit.after].map((side) => valueAt(side, 'spec.backup') ?? {});
  const hasNoMore = sides.every((side) =>
    Object.keys(side).every((key) => key === 'volumeSnapshot'),
  );
  edit.explain([hasNoMore ? 'spec.backup' : SECTION], () => ({
    risk: 'safe',
    message: className
      ? `New snapshots of ${edit.title} have the class ${className}. No instance restarts.`
      : `No more snapshots of ${edit.title} can be taken. No instance restarts.`,
  }));
}

/** A CronJob that also ran drills is not this rule's to explain. */
function reviewExpiry(comparison: Comparison, cronJob: Edit): void {
  const [was, is] = [agentJobOf(cronJob.before), agentJobOf(cronJob.after)];
  if (!was?.snapshots || is?.snapshots) return;
  const { name, namespace } = cronJob.object.metadata;
  const parts = [KINDS.role, KINDS.roleBinding].map((type) =>
    comparison.find(type, namespace, expiryRole(name)),
  );
  if (listAt(was, 'replicas').length === 0)
    parts.push(cronJob, comparison.find(KINDS.serviceAccount, namespace, name));
  for (const edit of parts) {
    if (edit?.action !== 'remove' || edit.unexplained.length === 0) continue;
    edit.reportWhole({ risk: 'safe', message: 'It only served to expire volume snapshots.' });
  }
}

export function reviewVolumeSnapshots(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cronJob)) reviewExpiry(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.scheduledBackup))
    if (isSnapshotSchedule(edit.object)) reviewSchedule(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    const schedules = comparison.partsOf(edit.title, KINDS.scheduledBackup);
    if (comparison.isDerived(edit) && schedules.some(({ object }) => isSnapshotSchedule(object)))
      reviewCluster(edit);
  }
  for (const edit of comparison.ofKind(KINDS.volumeSnapshotClass)) {
    if (edit.action === 'change' || comparison.isGiven(edit)) continue;
    edit.reportWhole({ risk: 'safe', message: 'The class matters only to new snapshots.' });
  }
}
