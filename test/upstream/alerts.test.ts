import { dump } from 'js-yaml';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ALERT_NAMES, type AlertName } from '../../constructs/monitoring/alerts';
import { all, one, renderWith } from '../charts/units/support';
import { run, scratchFolder } from '../support/process';

/** Values by series, in promtool's notation; a number holds for the whole run. */
type Samples = Record<string, number | string | undefined>;

const MINUTES = 120;
const BARMAN = 'barman_cloud_cloudnative_pg_io';
const CLUSTER = { instances: 3, poolers: { rw: {}, ro: { type: 'ro' } } };
const server = { host: 'old.example.org', user: 'copier', password: { secret: 's', key: 'p' } };
const STANDBY = { ...CLUSTER, standbyOf: { server } };

const WITH_OBJECTIVES = { ...CLUSTER, objectives: { recoveryTime: '1h' } };

const drill = (source: object, overdueAfter: string) => ({
  namespace: 'drills',
  intent: 'verify',
  source: { database: 'orders', ...source },
  overdueAfter,
});
const replicas = { drill: drill({}, '100m'), fixed: drill({ backup: '20261224T030000' }, '30m') };

const monitored = (orders: object) =>
  renderWith(orders, { monitoring: { backupAgeHours: 3 }, replicas });
const copied: string[] = one(monitored(CLUSTER), 'PodMonitor').spec.podTargetLabels;

/** A pod's series, with only those of its labels that the rendered monitor copies. */
function of(pod: string, metric: string, more = '', changed = {}): string {
  const pooler = /pgbouncer-(\w+)/.exec(pod)?.[1];
  const labels = Object.entries({
    'keelson.dev/database': 'orders',
    'keelson.dev/serving': 'true',
    'cnpg.io/podRole': pooler ? 'pooler' : 'instance',
    ...(pooler && { 'keelson.dev/pooler': pooler }),
    ...changed,
  })
    .filter(([key]) => copied.includes(key))
    .map(([key, value]) => `${key.replace(/\W/g, '_')}="${value}"`);
  return `${metric}{namespace="shop",pod="${pod}",${labels.join(',')},${more}}`;
}

// Named as after a restore, to show that nothing depends on the Cluster's name.
const PODS = ['orders-undo-1', 'orders-undo-2', 'orders-undo-3'] as const;
const [PRIMARY, SECOND, THIRD] = PODS;
const POOLERS = ['orders-undo-pgbouncer-rw-x', 'orders-undo-pgbouncer-ro-x'] as const;
const OPERATOR = 'up{job="cnpg-system/cloudnative-pg"}';
const RECEIVING = 'cnpg_pg_replication_is_wal_receiver_up';
const LAST_BACKUP = `${BARMAN}_last_available_backup_timestamp`;
const SLOT_LAG = 'cnpg_pg_replication_slots_pg_wal_lsn_diff';
const LAST_FAILURE = 'cnpg_pg_stat_archiver_last_failed_time';

const each = (metric: string, value: Samples[string], more?: string): Samples =>
  Object.fromEntries(PODS.map((pod) => [of(pod, metric, more), value]));
const volume = (claim: string, free: number): Samples => {
  const labels = `{namespace="shop",persistentvolumeclaim="${claim}"}`;
  return {
    [`kubelet_volume_stats_available_bytes${labels}`]: free,
    [`kubelet_volume_stats_capacity_bytes${labels}`]: 100,
  };
};

const made = (configMap: string, namespace = 'drills') =>
  `kube_configmap_created{namespace="${namespace}",configmap="${configMap}"}`;
const SUCCESS = made('drill-last-success');
const FAILURE = made('drill-last-failure');

const HEALTHY: Samples = {
  [made('drill-replica-plan')]: 0,
  [SUCCESS]: '0+60x190',
  [made('fixed-replica-plan')]: 0,
  [made('fixed-last-success')]: 60,
  [OPERATOR]: 1,
  ...each('up', 1),
  ...each('cnpg_collector_up', 1),
  ...each('cnpg_collector_nodes_used', 3),
  ...each('cnpg_collector_pg_wal_archive_status', 0, 'value="ready"'),
  ...each('cnpg_collector_pg_wal_archive_status', 500, 'value="done"'),
  ...each('cnpg_pg_replication_lag', 0),
  ...each('cnpg_pg_replication_streaming_replicas', 0),
  ...each(RECEIVING, 1),
  ...each('cnpg_backends_total', 10, 'state="idle"'),
  ...each('cnpg_pg_settings_setting', 100, 'name="max_connections"'),
  ...each('cnpg_pg_database_xid_age', 1000, 'datname="app"'),
  [of(PRIMARY, SLOT_LAG, 'slot_name="cdc"')]: 2 ** 30,
  ...each(LAST_BACKUP, 60),
  ...each(`${BARMAN}_last_failed_backup_timestamp`, 0),
  [of(PRIMARY, RECEIVING)]: 0,
  [of(PRIMARY, 'cnpg_pg_replication_streaming_replicas')]: 2,
  [of(PRIMARY, 'cnpg_pg_stat_archiver_last_archived_time')]: 600,
  [of(PRIMARY, LAST_FAILURE)]: -1,
  ...volume(PRIMARY, 50),
  ...Object.fromEntries(POOLERS.map((pod) => [of(pod, 'up'), 1])),
  [of(POOLERS[0], 'cnpg_pgbouncer_pools_maxwait')]: 0,
};

const without = (pattern: RegExp): Samples =>
  Object.fromEntries(
    Object.keys(HEALTHY).flatMap((series) => (pattern.test(series) ? [[series, undefined]] : [])),
  );
const failing = (pod: string, labels: object): Samples => ({
  [of(pod, 'up', '', labels)]: 0,
  [of(pod, LAST_FAILURE, '', labels)]: 900,
  [of(pod, 'cnpg_pg_stat_archiver_last_archived_time', '', labels)]: 600,
  ...volume(pod, 1),
});

const CASES: [when: string, firing: AlertName[], changes: Samples, orders?: object][] = [
  ['all is well', [], {}],
  ['archiving fails', ['PostgresArchivingFailing'], { [of(PRIMARY, LAST_FAILURE)]: 900 }],
  ['archiving failed and recovered', [], { [of(PRIMARY, LAST_FAILURE)]: 300 }],
  [
    'WAL piles up',
    ['PostgresArchivingBehind'],
    { [of(PRIMARY, 'cnpg_collector_pg_wal_archive_status', 'value="ready"')]: 33 },
  ],
  ['there never was a backup', ['PostgresBackupMissing'], each(LAST_BACKUP, 0)],
  ['the plugin reports nothing', ['PostgresBackupMissing'], without(/^barman/)],
  ['the first backup took 50 minutes', [], each(LAST_BACKUP, '0x50 3000x80')],
  ['a backup failed', ['PostgresBackupFailed'], each(`${BARMAN}_last_failed_backup_timestamp`, 90)],
  ['every pod is gone', ['PostgresDown'], without(/pod="orders-undo-\d/)],
  ['an instance is down', ['PostgresInstanceDown'], { [of(THIRD, 'cnpg_collector_up')]: 0 }],
  ['a replica is gone', ['PostgresReplicaMissing'], without(/pod="orders-undo-3/)],
  ['no replica streams', ['PostgresNoReplica'], each(RECEIVING, 0)],
  ['a replica lags', ['PostgresReplicationLag'], { [of(SECOND, 'cnpg_pg_replication_lag')]: 60 }],
  ['two share a node', ['PostgresInstancesShareNode'], each('cnpg_collector_nodes_used', 2)],
  ['the nodes are unknown', [], each('cnpg_collector_nodes_used', -1)],
  ['a standby streams', [], each(RECEIVING, 1), STANDBY],
  ['a standby lost its source', ['PostgresStandbyDisconnected'], {}, STANDBY],
  [
    'connections run out',
    ['PostgresConnectionsHigh', 'PostgresConnectionsExhausted'],
    { [of(PRIMARY, 'cnpg_backends_total', 'state="active"')]: 86 },
  ],
  ['a data volume fills', ['PostgresVolumeFilling'], volume(PRIMARY, 20)],
  [
    'a WAL volume is full',
    ['PostgresVolumeFilling', 'PostgresVolumeFull'],
    volume(`${SECOND}-wal`, 5),
  ],
  [
    'vacuum is far behind',
    ['PostgresWraparoundNear'],
    each('cnpg_pg_database_xid_age', 1.1e9, 'datname="app"'),
  ],
  [
    'a slot is left behind',
    ['PostgresSlotLagging'],
    { [of(PRIMARY, SLOT_LAG, 'slot_name="cdc"')]: 3 * 2 ** 30 },
  ],
  ['a pooler is gone', ['PostgresPoolerDown'], without(/pgbouncer-ro/)],
  ['both poolers are gone', ['PostgresPoolerDown'], without(/pgbouncer/)],
  [
    'clients queue',
    ['PostgresPoolerClientsWaiting'],
    { [of(POOLERS[0], 'cnpg_pgbouncer_pools_maxwait')]: 20 },
  ],
  ['the operator is gone', ['PostgresOperatorDown'], { [OPERATOR]: undefined }],
  ['a restore in progress fails', [], failing('orders-x-1', { 'keelson.dev/serving': '' })],
  ['a neighbour fails', [], failing('orders-eu-1', { 'keelson.dev/database': 'orders-eu' })],
  ['a drill fails after a success', ['ReplicaRestoreFailed'], { [SUCCESS]: 1500, [FAILURE]: 1600 }],
  ['a drill passes after a failure', [], { [SUCCESS]: 1600, [FAILURE]: 1500 }],
  [
    'a drill has only ever failed',
    ['ReplicaRestoreFailed', 'ReplicaOverdue'],
    { [SUCCESS]: undefined, [FAILURE]: 1500 },
  ],
  ['drills have stopped', ['ReplicaOverdue'], { [SUCCESS]: 60 }],
  [
    'a new replica has not run yet',
    [],
    { [SUCCESS]: undefined, [made('drill-replica-plan')]: 3000 },
  ],
  ['a fixed backup was never proved', ['ReplicaOverdue'], without(/fixed-last/)],
  ["a namesake's drill fails", [], { [made('drill-last-failure', 'other')]: 99_000 }],
  [
    'a drill misses an objective',
    ['PostgresObjectiveMissed'],
    { [made('orders-objective-missed', 'shop')]: 1500 },
    WITH_OBJECTIVES,
  ],
  ['the objectives are met', [], {}, WITH_OBJECTIVES],
  ['it hibernates', [], without(/pod=/), { ...CLUSTER, hibernate: true }],
];

const folder = scratchFolder();
afterAll(() => fs.rmSync(folder, { recursive: true }));

async function expectFiring(
  firing: readonly string[],
  changes: Samples,
  orders: object = CLUSTER,
  minutes = MINUTES,
) {
  const groups = all(monitored(orders), 'PrometheusRule').flatMap(({ spec }) => spec.groups);
  const input_series = Object.entries({ ...HEALTHY, ...changes })
    .filter(([, value]) => value !== undefined)
    .map(([series, value]) => ({
      series,
      values: typeof value === 'string' ? value : `${value}+0x${minutes}`,
    }));
  // Whatever fired at any time, so that a passing false alarm counts too.
  const check = {
    expr: `group by (alertname) (max_over_time(ALERTS{alertstate="firing"}[${minutes}m]))`,
    eval_time: `${minutes}m`,
    exp_samples: firing.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
  };
  const tests = [{ interval: '1m', input_series, promql_expr_test: [check] }];
  fs.writeFileSync(path.join(folder, 'rules.yaml'), dump({ groups }));
  fs.writeFileSync(path.join(folder, 'test.yaml'), dump({ rule_files: ['rules.yaml'], tests }));
  const { output } = await run('promtool', ['test', 'rules', 'test.yaml'], { cwd: folder });
  expect(output).toMatch(/SUCCESS\s*$/);
}

test.each(CASES.map(([when, firing, changes, orders]) => ({ when, firing, changes, orders })))(
  'when $when, $firing fires',
  ({ firing, changes, orders }) => expectFiring(firing, changes, orders),
);

test('a backup becomes old only after the allowed hours', async () => {
  await expectFiring([], {}, CLUSTER, 180);
  await expectFiring(['PostgresBackupOld'], {}, CLUSTER, 190);
});

test('every alert has a case that makes it fire', () => {
  const fired = new Set(['PostgresBackupOld', ...CASES.flatMap(([, firing]) => firing)]);
  expect(fired).toEqual(new Set(ALERT_NAMES));
});
