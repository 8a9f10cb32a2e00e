import type { Namespaced } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import type { Alert } from './alerts';
import { seriesLabel } from './pod-monitor';

/** The pod labels that these alerts select on, and that a monitor must therefore copy. */
export const ALERT_POD_LABELS = [LABELS.database, LABELS.serving, LABELS.podRole, LABELS.pooler];

export interface DatabaseAlertsProps extends Namespaced {
  readonly instances: number;
  /** Whether instances are meant to be on different nodes. */
  readonly spread: boolean;
  /** @default it is not backed up */
  readonly backupAgeHours?: number;
  /** @default false */
  readonly hasObjectives?: boolean;
  /** How it follows a database elsewhere. @default it does not */
  readonly standby?: 'streaming' | 'archive';
  /** The size of the volume that holds the WAL. */
  readonly walBytes: number;
  /** Every volume has a ceiling to grow to. @default false */
  readonly grows?: boolean;
  readonly poolers: readonly string[];
}

/** A slot that keeps up still trails by some segments. */
const LEAST_SLOT_LAG = 256 * 2 ** 20;
const BARMAN = 'barman_cloud_cloudnative_pg_io';

/**
 * Names a metric of the serving generation, so a restore in progress or a rehearsal never pages.
 */
type Series = (metric: string, ...matchers: string[]) => string;

function serving({ name, namespace }: DatabaseAlertsProps, role: string): Series {
  const labels = { [LABELS.database]: name, [LABELS.serving]: 'true', [LABELS.podRole]: role };
  const own = Object.entries(labels).map(([key, value]) => `${seriesLabel(key)}="${value}"`);
  return (metric, ...more) =>
    `${metric}{${[`namespace="${namespace}"`, ...own, ...more].join(',')}}`;
}

function severity(level: Alert['severity']) {
  return (name: Alert['name'], minutes: number, summary: string, expr: string): Alert => ({
    name,
    severity: level,
    minutes,
    summary,
    expr,
  });
}

const critical = severity('critical');
const warning = severity('warning');

function availability(of: Series): Alert[] {
  const running = `${of('cnpg_collector_up')} == 1`;
  return [
    critical('PostgresDown', 5, 'no instance is running', `absent(${running})`),
    warning(
      'PostgresInstanceDown',
      10,
      '{{ $labels.pod }} is down, or its metrics cannot be read',
      `max by (pod) (${of('up')}) unless on (pod) (${running})`,
    ),
  ];
}

function backups(of: Series, hours: number): Alert[] {
  const archiver = (event: string): string => of(`cnpg_pg_stat_archiver_last_${event}_time`);
  const lastBackup = `max(${of(`${BARMAN}_last_available_backup_timestamp`)})`;
  return [
    critical(
      'PostgresArchivingFailing',
      5,
      '{{ $labels.pod }} cannot archive WAL, so a restore would lose recent commits',
      `max by (pod) (${archiver('failed')} > ${archiver('archived')})`,
    ),
    warning(
      'PostgresArchivingBehind',
      15,
      '{{ $labels.pod }} has {{ $value }} WAL segments waiting to be archived',
      `max by (pod) (${of('cnpg_collector_pg_wal_archive_status', 'value="ready"')}) > 32`,
    ),
    // The plugin reports 0 before the first backup, and nothing at all when it is broken.
    critical(
      'PostgresBackupMissing',
      60,
      'no base backup is known, so it cannot be restored',
      `max(${of('up')}) unless ${lastBackup} > 0`,
    ),
    critical(
      'PostgresBackupOld',
      5,
      `the last base backup is more than ${hours} hours old`,
      `time() - (${lastBackup} > 0) > ${hours} * 3600`,
    ),
    warning(
      'PostgresBackupFailed',
      5,
      'the last base backup failed',
      `max(${of(`${BARMAN}_last_failed_backup_timestamp`)}) > ${lastBackup}`,
    ),
  ];
}

function objectives({ name, namespace }: DatabaseAlertsProps): Alert {
  const configMap = stableNames.objectiveMissed(name);
  return warning(
    'PostgresObjectiveMissed',
    1,
    `the last drill missed a recovery objective; the ConfigMap ${configMap} says by how much`,
    `max(kube_configmap_created{namespace="${namespace}",configmap="${configMap}"})`,
  );
}

function replication(of: Series, { instances, spread, standby }: DatabaseAlertsProps): Alert[] {
  const receiving = of('cnpg_pg_replication_is_wal_receiver_up');
  // Counted on the replicas: the primary's count includes backups and clients that stream.
  const streams = `sum(${receiving})`;
  // But a standby's own primary receives too, so there the senders' count is the better one.
  const sent = `sum(${of('cnpg_pg_replication_streaming_replicas')})`;
  const replicas = standby === 'streaming' ? sent : streams;
  const alerts: (Alert | false)[] = [
    instances > 1 &&
      critical('PostgresNoReplica', 5, 'no replica could take over', `${replicas} == 0`),
    instances > 2 &&
      warning(
        'PostgresReplicaMissing',
        15,
        `only {{ $value }} of ${instances - 1} replicas are streaming`,
        `${replicas} > 0 < ${instances - 1}`,
      ),
    // Without a stream, the metric is the time since the last commit, however idle the source.
    (instances > 1 || standby === 'streaming') &&
      warning(
        'PostgresReplicationLag',
        5,
        '{{ $labels.pod }} is {{ $value | humanizeDuration }} behind',
        `max by (pod) (${of('cnpg_pg_replication_lag')} and ${receiving} == 1) > 15`,
      ),
    standby === 'streaming' &&
      warning(
        'PostgresStandbyDisconnected',
        10,
        'it does not stream from its source',
        `${streams} <= (${sent} < ${instances})`,
      ),
    instances > 1 &&
      spread &&
      warning(
        'PostgresInstancesShareNode',
        15,
        `its ${instances} instances are on {{ $value }} nodes`,
        `max(${of('cnpg_collector_nodes_used')}) > 0 < count(${of('cnpg_collector_up')})`,
      ),
  ];
  return alerts.filter((alert) => alert !== false);
}

function capacity(of: Series, { namespace, walBytes, grows }: DatabaseAlertsProps): Alert[] {
  const limit = of('cnpg_pg_settings_setting', 'name="max_connections"');
  const connections = `sum by (pod) (${of('cnpg_backends_total')}) / max by (pod) (${limit})`;
  const inUse = '{{ $labels.pod }} uses {{ $value | humanizePercentage }} of max_connections';

  const bytes = (kind: string): string =>
    `kubelet_volume_stats_${kind}_bytes{namespace="${namespace}"}`;
  const used = `max by (persistentvolumeclaim) (1 - ${bytes('available')} / ${bytes('capacity')})`;
  // The kubelet's series have none of our labels, but a claim is named after its pod.
  const claim = '"persistentvolumeclaim", "(.+?-[0-9]+)(-wal|-tbs-.+)?"';
  const fuller = (share: number): string =>
    `label_replace(${used}, "pod", "$1", ${claim}) > ${share} and on (pod) ${of('up')}`;
  const stuck = grows
    ? ', and has not grown; it has reached its ceiling, or its class refuses'
    : '';
  const full = `{{ $labels.persistentvolumeclaim }} is {{ $value | humanizePercentage }} full${stuck}`;
  return [
    warning('PostgresConnectionsHigh', 5, inUse, `${connections} > 0.8`),
    critical('PostgresConnectionsExhausted', 5, inUse, `${connections} > 0.95`),
    // One that can grow has done so at 80%.
    warning('PostgresVolumeFilling', 5, full, fuller(grows ? 0.82 : 0.75)),
    critical('PostgresVolumeFull', 5, full, fuller(0.9)),
    warning(
      'PostgresSlotLagging',
      15,
      'the slot {{ $labels.slot_name }} holds back {{ $value | humanize1024 }}B of WAL, and can fill the disk',
      `max by (slot_name) (${of('cnpg_pg_replication_slots_pg_wal_lsn_diff')}) > ${Math.max(Math.round(walBytes / 10), LEAST_SLOT_LAG)}`,
    ),
    warning(
      'PostgresWraparoundNear',
      15,
      '{{ $labels.datname }} has used half of its transaction ids; vacuum it',
      `max by (datname) (${of('cnpg_pg_database_xid_age')}) > 1e9`,
    ),
  ];
}

function pooler(of: Series, name: string): Alert[] {
  const label = seriesLabel(LABELS.pooler);
  const named = `${label}="${name}"`;
  return [
    // `absent` keeps the labels only of a bare selector, and two poolers' alerts must differ.
    critical(
      'PostgresPoolerDown',
      5,
      `pooler ${name} is not running`,
      `label_replace(absent(${of('up', named)} == 1), "${label}", "${name}", "", "")`,
    ),
    warning(
      'PostgresPoolerClientsWaiting',
      5,
      `clients of pooler ${name} wait for a connection`,
      `max by (${label}) (${of('cnpg_pgbouncer_pools_maxwait', named)}) > 5`,
    ),
  ];
}

export function databaseAlerts(props: DatabaseAlertsProps): Alert[] {
  const { name, namespace, backupAgeHours } = props;
  const of = serving(props, 'instance');
  return [
    ...availability(of),
    ...(backupAgeHours === undefined ? [] : backups(of, backupAgeHours)),
    ...(props.hasObjectives ? [objectives(props)] : []),
    ...replication(of, props),
    ...capacity(of, props),
    ...props.poolers.flatMap((key) => pooler(serving(props, 'pooler'), key)),
  ].map((alert) => ({ ...alert, summary: `${namespace}/${name}: ${alert.summary}` }));
}
