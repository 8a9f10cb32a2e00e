// Volume snapshots only shorten a restore, so no change to them loses data or needs consent.
import { isSnapshotSchedule } from '../../constructs/postgres/volume-snapshots';
import { KINDS } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import type { Edit, Verdict } from '../edit';

const SECTION = 'spec.backup.volumeSnapshot';

function verdictOn({ title, before, after }: Edit): Verdict {
  if (!after) {
    return {
      risk: 'durability',
      message: `The volume snapshots of ${title} stop and expire. A restore then starts from a base backup, which takes longer.`,
      advice: 'Under Flux or Argo CD, run "keelson backups" with --expire-snapshots afterwards.',
    };
  }
  const message = before
    ? `The volume snapshots of ${title} are taken at other times. Its base backups go on as before.`
    : `Volume snapshots of ${title} are taken beside its base backups.`;
  return { risk: 'safe', message };
}

function reviewSchedule(comparison: Comparison, edit: Edit): void {
  if (edit.action === 'change')
    return edit.explain(['spec.schedule', 'spec.suspend'], () => verdictOn(edit));
  if (edit.unexplained.length > 0 && !comparison.causes.has(edit.title))
    edit.reportWhole(verdictOn(edit));
}

function reviewCluster(edit: Edit): void {
  const className = textAt(edit.after, `${SECTION}.className`);
  const sides = [edit.before, edit.after].map((side) => valueAt(side, 'spec.backup') ?? {});
  const hasNoMore = sides.every((side) => Object.keys(side).every((key) => key === 'volumeSnapshot'));
  edit.explain([hasNoMore ? 'spec.backup' : SECTION], () => ({
    risk: 'safe',
    message: className
      ? `New snapshots of ${edit.title} have the class ${className}. No instance restarts.`
      : `No more snapshots of ${edit.title} can be taken. No instance restarts.`,
  }));
}

export function reviewVolumeSnapshots(comparison: Comparison): void {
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
