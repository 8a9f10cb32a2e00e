import type { SqlCheck } from '../../../charts/schema/restore';
import { NO_SUBSCRIPTIONS } from '../../../constructs/postgres/quiet';
import type { Labels } from '../../../core/manifest';
import {
  formatLsn,
  parseLsn,
  parseTimelineHistory,
  segmentAt,
  segmentName,
  timelineOf,
} from '../../../upstream/postgres/wal';
import type { ClusterApi, CommandResult, PodRef } from '../../kubernetes/api';
import type { RestorePoint } from '../../session/listing';
import {
  type DiskState,
  type FlushedWal,
  type LoginAttempt,
  type Overrides,
  type Postgres,
  POSTGRES_CONTAINER,
  type ServerState,
  type Standby,
  type UnappliedSetting,
} from '../../session/postgres';
import type { LoadedTables, Lookup, SideSchema, TableCopy } from '../../session/tables';
import { runScript } from './analytics-sql';
import { copyTables } from './copy-table';
import { findTables, sideSchemas } from './find-tables';
import { outputOf, PSQL, runSql, sqlText } from './psql';
import { unappliedQuery } from './settings';

/** In the `postgres` database, so that no application ever sees it. */
const MARKERS = 'public.keelson_markers';
const SYSTEM_ID = '(SELECT system_identifier::text FROM pg_control_system())';
const SEGMENT_BYTES = "(SELECT setting FROM pg_settings WHERE name = 'wal_segment_size')";

/** The operator writes this for every instance of a standby Cluster, and only for those. */
const IN_STANDBY_CLUSTER =
  "EXISTS (SELECT FROM pg_file_settings WHERE name = 'archive_mode' AND setting = 'always')";

const LAST_RECORD_SCRIPT = `LC_ALL=C pg_waldump --path="$PGDATA/pg_wal" "$@" | tail -n 1`;

// The processes come first: once they are gone, what follows can no longer change.
const DISK_SCRIPT = `
{ echo "Postmaster: $(cat "/proc/$(head -n 1 "$PGDATA/postmaster.pid")/comm")"; } 2>/dev/null
LC_ALL=C pg_controldata "$PGDATA" || exit
files=$(ls "$PGDATA/pg_wal/archive_status") || exit
echo "Unarchived: $(echo "$files" | grep -c '[.]ready$')"`;

// The password and the CA come through standard input, so that no process list or audit log
// has them.
const LOGIN_SCRIPT = `
read -r encoded
PGPASSWORD=$(echo "$encoded" | base64 -d; echo .)
PGSSLROOTCERT=$(mktemp /controller/keelson-ca.XXXXXX) || exit
trap 'rm -f "$PGSSLROOTCERT"' EXIT
cat >"$PGSSLROOTCERT"
export PGPASSWORD="\${PGPASSWORD%.}" PGSSLROOTCERT PGSSLMODE=verify-full PGCONNECT_TIMEOUT=3
"$@"`;

export class PsqlPostgres implements Postgres {
  constructor(private readonly api: ClusterApi) {}

  async flushWal(pod: PodRef, marker: string): Promise<FlushedWal> {
    // Each command is a transaction of its own. Sent as one, the commit would land after the
    // switch.
    const output = await this.query(
      pod,
      'SET synchronous_commit = local; SET default_transaction_read_only = off; ' +
        'SET client_min_messages = error',
      `CREATE TABLE IF NOT EXISTS ${MARKERS} (marker text PRIMARY KEY, ` +
        'at timestamptz DEFAULT now())',
      `INSERT INTO ${MARKERS} VALUES (${sqlText(marker)}) ON CONFLICT (marker) DO UPDATE SET ` +
        'at = now()',
      `SELECT lsn, pg_walfile_name(lsn), ${SYSTEM_ID}, ${SEGMENT_BYTES} FROM pg_switch_wal() lsn`,
    );
    const [lsn = '', file = '', systemId = '', size] = output.split('|');
    // Which file an LSN on a boundary belongs to changed in PostgreSQL 17, so we name it ourselves.
    const closed = segmentAt(parseLsn(lsn) - 1n, Number(size));
    return { marker, systemId, segment: segmentName(timelineOf(file), closed, Number(size)) };
  }

  async hasMarker(pod: PodRef, marker: string): Promise<boolean> {
    if ((await this.query(pod, `SELECT to_regclass('${MARKERS}') IS NULL`)) === 't') return false;
    return (
      (await this.query(pod, `SELECT 1 FROM ${MARKERS} WHERE marker = ${sqlText(marker)}`)) === '1'
    );
  }

  async createRestorePoint(pod: PodRef, name: string): Promise<RestorePoint> {
    const point = `SELECT json_build_object('lsn', lsn, 'segment', pg_walfile_name(lsn),
        'time', to_char(clock_timestamp() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
      FROM pg_create_restore_point(${sqlText(name)}) lsn`;
    return { ...(JSON.parse(await this.query(pod, point)) as RestorePoint), name };
  }

  async hasCommitted(pod: PodRef, xid: number): Promise<boolean> {
    // The nearest number that ends in these 32 bits. One that is yet to come has not committed.
    const status = `SELECT CASE WHEN whole < next THEN pg_xact_status(whole::text::xid8) END
      FROM (SELECT pg_current_xact_id()::text::int8 AS next) now,
        LATERAL (SELECT next + (${xid} - next)::bit(32)::int AS whole) nearest`;
    const writable = 'SET synchronous_commit = local; SET default_transaction_read_only = off';
    return (await this.query(pod, writable, status)) === 'committed';
  }

  async rollBackPrepared(pod: PodRef, xid: number): Promise<void> {
    const prepared = `FROM pg_prepared_xacts WHERE transaction = '${xid}'`;
    const database = await this.query(pod, `SELECT database ${prepared}`);
    if (!database) return;
    const script = `SET synchronous_commit = local;
      SELECT format('ROLLBACK PREPARED %L', gid) ${prepared} \\gexec`;
    outputOf(await runScript(this.api, pod, database, script), pod);
  }

  async checkpoint(pod: PodRef): Promise<void> {
    await this.query(pod, 'SET statement_timeout = 0', 'CHECKPOINT');
  }

  async alterSystem(pod: PodRef, settings: Overrides): Promise<void> {
    const script = `SELECT format('ALTER SYSTEM SET %I TO %s', key,
        coalesce(quote_literal(value), 'DEFAULT'))
      FROM json_each_text(${sqlText(JSON.stringify(settings))})
      WHERE value IS NULL OR ${IN_STANDBY_CLUSTER} \\gexec
      SELECT pg_reload_conf()`;
    outputOf(await runScript(this.api, pod, 'postgres', script), pod);
  }

  async state(pod: PodRef): Promise<ServerState> {
    const state = `SELECT json_strip_nulls(json_build_object(
      'inRecovery', timeline IS NULL,
      'streaming', EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'),
      'archiveMode', current_setting('archive_mode'),
      'subscriptionWorkers', current_setting('${NO_SUBSCRIPTIONS}')::int,
      'pendingRestart', EXISTS (SELECT FROM pg_settings WHERE pending_restart),
      'systemId', ${SYSTEM_ID},
      'replayedLsn', pg_last_wal_replay_lsn(),
      'lastArchived', (SELECT substring(last_archived_wal FROM '^[0-9A-F]{24}$') FROM pg_stat_archiver),
      'history', pg_read_file('pg_wal/' || timeline || '.history', 0, 10000000, true)))
      FROM (SELECT CASE WHEN NOT pg_is_in_recovery()
        THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END AS timeline) now`;
    return JSON.parse(await this.query(pod, state)) as ServerState;
  }

  async disk(pod: PodRef): Promise<DiskState> {
    const report = outputOf(await this.exec(pod, ['sh', '-c', DISK_SCRIPT]), pod);
    const field = (name: string): string =>
      new RegExp(`^${name}: +(.*)$`, 'm').exec(report)?.[1] ?? '';
    return {
      shutDown: field('Database cluster state') === 'shut down',
      running: field('Postmaster') === 'postgres',
      checkpointLsn: field('Latest checkpoint location'),
      timeline: parseInt(field("Latest checkpoint's TimeLineID")),
      segmentBytes: parseInt(field('Bytes per WAL segment')),
      unarchived: parseInt(field('Unarchived')),
    };
  }

  async standbys(pod: PodRef): Promise<Standby[]> {
    const standbys = `SELECT coalesce(json_agg(json_build_object(
      'name', application_name,
      'streaming', state = 'streaming',
      'lagBytes', greatest(0, head - coalesce(replay_lsn, '0/0')))), '[]')
      FROM pg_stat_replication, (SELECT CASE WHEN pg_is_in_recovery()
        THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END AS head) now`;
    return JSON.parse(await this.query(pod, standbys)) as Standby[];
  }

  async unapplied(pod: PodRef, parameters: Labels): Promise<UnappliedSetting[]> {
    return JSON.parse(await this.query(pod, unappliedQuery(parameters))) as UnappliedSetting[];
  }

  async followsShutdown(pod: PodRef): Promise<boolean | undefined> {
    const fork = parseTimelineHistory((await this.state(pod)).history ?? '').at(-1)?.lsn;
    if (fork === undefined) return undefined;
    const now = `SELECT pg_walfile_name(pg_current_wal_lsn()), ${SEGMENT_BYTES}`;
    const [file = '', size = ''] = (await this.query(pod, now)).split('|');
    const start = fork - (fork % BigInt(size));
    // The last record then closed a segment, which a checkpoint does not do.
    if (start === fork) return false;
    // A timeline's first segment begins as a copy of its parent's last.
    const range = [`--start=${formatLsn(start)}`, `--end=${formatLsn(fork)}`];
    const dump = ['sh', '-c', LAST_RECORD_SCRIPT, 'dump', `--timeline=${timelineOf(file)}`];
    const { output } = await this.exec(pod, [...dump, ...range]);
    return output ? /^rmgr: XLOG .* desc: CHECKPOINT_SHUTDOWN /.test(output) : undefined;
  }

  async check(pod: PodRef, { sql, database }: Required<SqlCheck>): Promise<string | undefined> {
    const result = await runSql(this.api, pod, database, 'BEGIN READ ONLY', sql, 'ROLLBACK');
    if (!result.succeeded) return result.errors.split('\n')[0];
    // Never the rows themselves, which are the user's data.
    const answers: Record<string, string> = { f: 'it returned false', '': 'it returned nothing' };
    return result.output === 't'
      ? undefined
      : (answers[result.output] ?? 'it did not return one boolean');
  }

  async login(
    pod: PodRef,
    attempt: LoginAttempt,
  ): Promise<{ cluster: string } | { refusal: string }> {
    const variables = [
      `PGHOST=${attempt.host}`,
      `PGDATABASE=${attempt.database}`,
      `PGUSER=${attempt.username}`,
      ...(attempt.direct ? ['PGHOSTADDR=127.0.0.1'] : []),
    ];
    const sql = attempt.primary
      ? "SELECT current_setting('cluster_name') WHERE NOT pg_is_in_recovery()"
      : 'SHOW cluster_name';
    const query = [...PSQL, '--no-password', `--command=${sql}`];
    const command = ['env', ...variables, 'sh', '-c', LOGIN_SCRIPT, 'login', ...query];
    const input = `${Buffer.from(attempt.password).toString('base64')}\n${attempt.ca}`;
    const { succeeded, output, errors } = await this.exec(pod, command, input);
    if (succeeded && attempt.primary && !output) return { refusal: 'a standby answered' };
    return succeeded ? { cluster: output } : { refusal: errors.split('\n')[0] ?? '' };
  }

  findTables(pod: PodRef, database: string, names: readonly string[]): Promise<Lookup[]> {
    return findTables(this.api, pod, database, names);
  }

  copyTables(from: PodRef, to: PodRef, copy: TableCopy): Promise<LoadedTables> {
    return copyTables(this.api, from, to, copy);
  }

  sideSchemas(pod: PodRef): Promise<SideSchema[]> {
    return sideSchemas(this.api, pod);
  }

  private exec(pod: PodRef, command: readonly string[], input?: string): Promise<CommandResult> {
    return this.api.exec(pod, POSTGRES_CONTAINER, command, input);
  }

  private async query(pod: PodRef, ...sql: string[]): Promise<string> {
    return outputOf(await runSql(this.api, pod, 'postgres', ...sql), pod);
  }
}
