import type { Construct } from 'constructs';
import { replicaAlerts } from '../../constructs/monitoring/replica-alerts';
import { toSixFields } from '../../core/cron';
import { addAlerts, allowedBackupAge } from '../monitoring/monitoring';
import { replicaPods } from '../network/traffic';
import { type DeclaredReplica, isFromWorklist } from '../plans/declared-replica';
import type { Environment } from '../schema/environment';
import type { ReplicaSource } from './source';
import { cronJobOf } from './sync';

const HOUR = 3600;
/** For an archive whose schedule we do not know. */
export const LEAST_OVERDUE = 48 * HOUR;

/** A success can be as old as all the waits between one backup and the next one's restore. */
export function allowedAge(
  environment: Environment,
  replica: DeclaredReplica,
  { backupSchedule }: ReplicaSource,
): number {
  const schedules = [
    backupSchedule,
    replica.schedule.replace(/^H/, '0'),
    cronJobOf(environment, replica)?.schedule,
  ];
  const waits = schedules.map((given) => (given ? allowedBackupAge(toSixFields(given)) * HOUR : 0));
  const total = waits.reduce((sum, wait) => sum + wait, replica.minimumLifetime);
  return Math.max(total + (replica.timeoutMinutes ?? 60) * 60, backupSchedule ? 0 : LEAST_OVERDUE);
}

export function addReplicaAlerts(
  scope: Construct,
  environment: Environment,
  replica: DeclaredReplica,
  source: ReplicaSource,
): void {
  const { monitoring: settings } = environment;
  // A hibernated database takes no backups to drill.
  if (!settings || environment.databases[replica.drillOf ?? '']?.hibernate) return;
  const { name, key, overdueAfter } = replica;
  const { namespace, labels } = replicaPods(replica);
  const alerts = replicaAlerts({
    name,
    namespace,
    overdueSeconds: overdueAfter ?? allowedAge(environment, replica, source),
    // A worklist moves its entries on to newer backups, but a file's stays where it is.
    once: source.backup !== undefined && !isFromWorklist(replica),
  });
  const metadata = { name, namespace, labels: { ...settings.labels, ...labels } };
  // Prometheus pairs usually take the label `replica` for themselves.
  addAlerts(scope, settings, metadata, alerts, { keelson_replica: key });
}
