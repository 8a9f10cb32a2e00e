import { allowedBackupAge } from '../../charts/monitoring/monitoring';
import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { Rendering } from '../../charts/plans/rendering';
import { allowedAge, LEAST_OVERDUE } from '../../charts/replicas/monitoring';
import { sourceOf } from '../../charts/replicas/source';
import { toSixFields } from '../../core/cron';
import { KINDS } from '../../core/manifest';
import type { CronJob } from '../../upstream/kubernetes/objects';
import { isEtcd, type Plan, plannedObjects } from '../session/plan';
import type { Allowance } from './format';

export function replicasOf({ replicas }: Rendering, plan: Plan): DeclaredReplica[] {
  return replicas.filter(({ source }) => 'database' in source && source.database === plan.name);
}

function backupSchedule({ environment }: Rendering, plan: Plan): string | undefined {
  if (isEtcd(plan)) {
    const [planned] = plannedObjects(plan, KINDS.cronJob) as CronJob[];
    return planned && toSixFields(planned.spec.schedule);
  }
  const backup = environment.databases[plan.name]?.backup;
  return backup ? backup.schedule : undefined;
}

/** The shortest time after which ReplicaOverdue would fire for a replica that drills it. */
export function allowanceOf(rendering: Rendering, plan: Plan): Allowance {
  const { environment } = rendering;
  const ofReplicas = replicasOf(rendering, plan).flatMap((replica): Allowance[] => {
    const source = sourceOf(environment, replica);
    // Only a drill leaves records, and one that names its backup restores it once.
    if (!source || !replica.ephemeral || source.backup !== undefined) return [];
    const seconds = replica.overdueAfter ?? allowedAge(environment, replica, source);
    return [{ seconds, from: 'replica', replica: replica.key }];
  });
  const [shortest] = ofReplicas.sort((one, other) => one.seconds - other.seconds);
  if (shortest) return shortest;
  const schedule = backupSchedule(rendering, plan);
  return schedule
    ? { seconds: allowedBackupAge(schedule) * 3600, from: 'backup-schedule' }
    : { seconds: LEAST_OVERDUE, from: 'default' };
}
