// Volume snapshots are no backups. So what is wrong with them is a note, unless it harms the backups.
import { allowedBackupAge } from '../../charts/monitoring/monitoring';
import type { DatabasePlan } from '../../charts/plans/rendering';
import { expiryOf } from '../../charts/plans/snapshots';
import { isSnapshotSchedule } from '../../constructs/postgres/volume-snapshots';
import { KINDS } from '../../core/manifest';
import { plural } from '../../core/problem';
import { isHibernated } from '../../upstream/cnpg/state';
import type { Backup, ScheduledBackup } from '../../upstream/kubernetes/objects';
import { dueToExpire } from '../replicas/expire-snapshots';
import type { Live, LiveCluster } from '../kubernetes/api';
import { isCompleted, snapshotBackups } from '../postgres/backup/snapshots/list';
import { hasFailed, isStuck } from '../postgres/backup/snapshots/take';
import type { StatusInput } from './input';
import { type Facts, hoursSince, together, unprotected } from './row';

const note = (text: string): Facts => ({ notes: [text] });

/** Whether snapshots keep coming. `own` are this Cluster's, newest first. */
function upkeep(
  { inventory, rendering, now }: StatusInput,
  plan: DatabasePlan,
  cluster: LiveCluster,
  own: readonly Live<Backup>[],
): Facts | false {
  const ended = own.find((backup) => isCompleted(backup) || hasFailed(backup));
  if (ended && hasFailed(ended))
    return note(`its last volume snapshot failed: ${ended.status?.error ?? ended.status?.phase}`);
  const schedules = inventory.within<ScheduledBackup>(KINDS.scheduledBackup, plan.namespace);
  const schedule = schedules
    ?.filter(isSnapshotSchedule)
    .find(({ spec }) => spec.cluster.name === cluster.metadata.name && !spec.suspend);
  if (!schedule)
    return !!schedules && note('no schedule takes its volume snapshots; apply the file');
  const hours = hoursSince(
    ended?.status?.stoppedAt ?? schedule.metadata.creationTimestamp ?? '',
    now,
  );
  const doctor = `keelson doctor ${rendering.environment.name}`;
  return (
    hours > allowedBackupAge(schedule.spec.schedule) &&
    note(`it has had no volume snapshot for ${Math.floor(hours)} hours; run "${doctor}"`)
  );
}

export function snapshotFacts(input: StatusInput, plan: DatabasePlan, cluster: LiveCluster): Facts {
  const { inventory, now } = input;
  const backups = inventory.within<Backup>(KINDS.backup, plan.namespace) ?? [];
  const expiry = expiryOf(plan);
  const all = snapshotBackups(backups, expiry.clusters);
  const own = snapshotBackups(all, [cluster.metadata.name]);
  const stuck = own.find((backup) => isStuck(backup, now));
  const due = dueToExpire(all, expiry, now).length;
  const expire = `run "keelson backups ${plan.environment} ${plan.name} --expire-snapshots"`;
  const completed = all.filter(isCompleted);
  // One is due after each snapshot, until the CronJob's next run.
  const isPilingUp = due > Number(plan.volumeSnapshots?.hasCronJob ?? 0);
  const isTaking = plan.volumeSnapshots && !isHibernated(cluster);
  return together(
    plan.volumeSnapshots && {
      volumeSnapshots: { count: completed.length, newest: completed[0]?.status?.stoppedAt },
    },
    stuck &&
      unprotected(
        `snapshot ${stuck.metadata.name} does not end, and no base backup starts until it does; ` +
          `check the snapshot controller, and ${expire}`,
      ),
    isPilingUp && note(`${plural(due, 'volume snapshot')} should have expired; ${expire}`),
    isTaking && upkeep(input, plan, cluster, own),
  );
}
