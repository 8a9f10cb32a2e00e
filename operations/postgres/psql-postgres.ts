import type { SqlCheck } from '../../charts/schema/restore';
import { parseLsn, segmentAt, segmentName, timelineOf } from '../archive/wal';
import type { ClusterApi, PodRef } from '../cluster/api';
import { copyTable } from './copy-table';
import {
  type DiskState,
  type LoginAttempt,
  type Postgres,
  POSTGRES_CONTAINER,
  type Seal,
  type ServerState,
  type TableCopy,
} from './postgres';
import { outputOf, PSQL, runSql, sqlText } from './psql';

/** In the `postgres` database, so that no application ever sees it. */
const MARKERS = 'public.keelson_markers';
const SYSTEM_ID = '(SELECT system_identifier::text FROM pg_control_system())';

const DISK_SCRIPT = `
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

  async seal(pod: PodRef, marker: string): Promise<Seal> {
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
      `SELECT lsn, pg_walfile_name(lsn), ${SYSTEM_ID},
         (SELECT setting FROM pg_settings WHERE name = 'wal_segment_size') FROM pg_switch_wal() lsn`,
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

  async state(pod: PodRef): Promise<ServerState> {
    const state = `SELECT json_strip_nulls(json_build_object(
      'inRecovery', timeline IS NULL,
      'archiveMode', current_setting('archive_mode'),
      'systemId', ${SYSTEM_ID},
      'replayedLsn', pg_last_wal_replay_lsn(),
      'history', pg_read_file('pg_wal/' || timeline || '.history', 0, 10000000, true)))
      FROM (SELECT CASE WHEN NOT pg_is_in_recovery()
        THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END AS timeline) now`;
    return JSON.parse(await this.query(pod, state)) as ServerState;
  }

  async disk(pod: PodRef): Promise<DiskState> {
    const report = outputOf(
      await this.api.exec(pod, POSTGRES_CONTAINER, ['sh', '-c', DISK_SCRIPT]),
      pod,
    );
    const field = (name: string): string =>
      new RegExp(`^${name}: +(.*)$`, 'm').exec(report)?.[1] ?? '';
    return {
      shutDown: field('Database cluster state') === 'shut down',
      checkpointLsn: field('Latest checkpoint location'),
      timeline: parseInt(field("Latest checkpoint's TimeLineID")),
      segmentBytes: parseInt(field('Bytes per WAL segment')),
      unarchived: parseInt(field('Unarchived')),
    };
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
    const query = [...PSQL, '--no-password', '--command=SHOW cluster_name'];
    const command = ['env', ...variables, 'sh', '-c', LOGIN_SCRIPT, 'login', ...query];
    const input = `${Buffer.from(attempt.password).toString('base64')}\n${attempt.ca}`;
    const { succeeded, output, errors } = await this.api.exec(
      pod,
      POSTGRES_CONTAINER,
      command,
      input,
    );
    return succeeded ? { cluster: output } : { refusal: errors.split('\n')[0] ?? '' };
  }

  copyTable(from: PodRef, to: PodRef, copy: TableCopy): Promise<{ name: string; rows: number }> {
    return copyTable(this.api, from, to, copy);
  }

  private async query(pod: PodRef, ...sql: string[]): Promise<string> {
    return outputOf(await runSql(this.api, pod, 'postgres', ...sql), pod);
  }
}
