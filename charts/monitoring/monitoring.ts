import type { Construct } from 'constructs';
import { type Alert, Alerts } from '../../constructs/monitoring/alerts';
import { ALERT_POD_LABELS, databaseAlerts } from '../../constructs/monitoring/database-alerts';
import { PodMonitor } from '../../constructs/monitoring/pod-monitor';
import { runsAfter } from '../../core/cron';
import type { Labels, ObjectMeta } from '../../core/manifest';
import { quantity } from '../../core/quantity';
import { databasePods, operatorPods } from '../network/traffic';
import type { Environment } from '../schema/environment';
import type { MonitoringSettings } from '../schema/monitoring';
import { entryOf } from '../schema/references';

const HOUR = 3_600_000;
/** Enough to cross a weekend by the hour, or a month's end by the day. */
const RUNS_TO_WALK = 200;

/** The thousand replicas of a worklist have a handful of schedules between them. */
const knownAges = new Map<string, number>();

/** The longest gap of a schedule, and a quarter of it, at least an hour, for the backup to run. */
export function allowedBackupAge(schedule: string): number {
  const known = knownAges.get(schedule);
  if (known !== undefined) return known;
  const after = (time: number): number => runsAfter(schedule, new Date(time), 1)[0]?.getTime() ?? 0;
  let longest = 0;
  let previous = after(Date.UTC(2024, 0));
  for (let run = 0; run < RUNS_TO_WALK && previous < Date.UTC(2033, 0); run++) {
    // Runs within the hour are skipped, or a busy schedule would never reach its pause.
    const next = after(previous + HOUR - 1000);
    longest = Math.max(longest, (next - previous) / HOUR);
    previous = next;
  }
  const age = Math.ceil(longest + Math.max(1, longest / 4));
  knownAges.set(schedule, age);
  return age;
}

export function addAlerts(
  scope: Construct,
  settings: MonitoringSettings,
  metadata: ObjectMeta & { readonly namespace: string },
  all: readonly Alert[],
  subject?: Labels,
): void {
  const alerts = all.filter(({ name }) => !settings.exclude.includes(name));
  if (!settings.alerts || alerts.length === 0) return;
  const alertLabels = { ...settings.alertLabels, ...subject };
  new Alerts(scope, 'Alerts', { ...metadata, alerts, alertLabels });
}

export function addDatabaseMonitoring(
  scope: Construct,
  environment: Environment,
  name: string,
  instances: number,
): void {
  const { monitoring: settings, databases } = environment;
  if (!settings) return;
  const { namespace, labels: pods } = databasePods(environment, name);
  const metadata = { name, namespace, labels: { ...settings.labels, ...pods } };
  // Jobs and archive readers share the label, but have no port named `metrics`.
  new PodMonitor(scope, 'Monitor', { ...metadata, pods, targetLabels: ALERT_POD_LABELS });

  const { hibernate, backup, standbyOf, placement, poolers, storage, walStorage } = entryOf(
    databases,
    name,
  );
  if (hibernate) return;
  const follows = standbyOf?.server ? 'streaming' : 'archive';
  const alerts = databaseAlerts({
    name,
    namespace,
    instances,
    spread: placement?.spread !== 'none',
    backupAgeHours: backup
      ? (settings.backupAgeHours ?? allowedBackupAge(backup.schedule))
      : undefined,
    hasObjectives: entryOf(databases, name).objectives !== undefined,
    standby: standbyOf && !standbyOf.promoted ? follows : undefined,
    walBytes: quantity((walStorage ?? storage).size) ?? 0,
    grows: [storage, walStorage ?? storage].every(({ growTo }) => growTo),
    poolers: Object.keys(poolers).sort(),
  });
  addAlerts(scope, settings, metadata, alerts, { database: name });
}

export function addOperatorMonitoring(scope: Construct, environment: Environment): void {
  const { monitoring: settings } = environment;
  if (!settings) return;
  const { namespace, labels: pods } = operatorPods(environment);
  const metadata = { name: 'cloudnative-pg', namespace, labels: settings.labels };
  new PodMonitor(scope, 'Monitor', { ...metadata, pods });
  addAlerts(scope, settings, metadata, [
    {
      name: 'PostgresOperatorDown',
      severity: 'critical',
      minutes: 10,
      summary: 'CloudNativePG is not running, so nothing fails over and no backup starts',
      expr: `absent(up{job="${namespace}/${metadata.name}"} == 1)`,
    },
  ]);
}
