import { randomBytes } from 'node:crypto';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { LoadedTables, Table, TableCopy } from '../../session/tables';
import { findTable } from './find-tables';
import { outputOf, PSQL, runSql, sqlName, sqlText } from './psql';
import { sideSchemaSql, type SideTable } from './side-schema-sql';
import {
  type Destination,
  DESTINATION_QUERY,
  requireRoom,
  type Size,
  sizeQuery,
} from './table-room';

/** Exists only in the scratch Cluster, which is deleted afterwards. */
const READER = 'keelson_table_reader';
/** A database's own settings must not stop the copy, or round its values. */
const SETTINGS = `SET statement_timeout = 0; SET default_transaction_read_only = off;
  SET search_path = pg_catalog, pg_temp; SET extra_float_digits = 3; SET DateStyle = ISO;
  SET IntervalStyle = postgres`;

// The rows go from pod to pod. The password comes through standard input, and so is never logged.
const PIPE_SCRIPT = `
read -r password
host=$1 reads=$2
shift 2
printf '%s\\n' "$reads" | PGPASSWORD=$password PGHOST=$host PGUSER=${READER} PGSSLMODE=require \\
  ${PSQL.join(' ')} --file=- | "$@"`;

/** Ends one table's rows, so that all tables fit in one stream. */
const END_OF_ROWS = `SELECT ${sqlText('\\.')}`;

async function pipeRows(
  api: ClusterApi,
  from: PodRef,
  to: PodRef,
  { database, host, tables }: TableCopy,
  load: readonly string[],
): Promise<void> {
  const password = randomBytes(24).toString('hex');
  const reader = `${SETTINGS}; SET log_statement = none; SET log_min_duration_statement = -1;
    DROP ROLE IF EXISTS ${READER};
    CREATE ROLE ${READER} LOGIN SUPERUSER PASSWORD '${password}';`;
  outputOf(await api.exec(from, POSTGRES_CONTAINER, [...PSQL, '--file=-'], reader), from);

  const reads = tables.map(
    ({ qualified }) => `COPY (SELECT * FROM ${qualified}) TO STDOUT; ${END_OF_ROWS};`,
  );
  const pipe = ['sh', '-c', PIPE_SCRIPT, 'copy', host, [`${SETTINGS};`, ...reads].join('\n')];
  const writer = [...PSQL, ...[SETTINGS, ...load].map((sql) => `--command=${sql}`)];
  const command = ['env', `PGDATABASE=${database}`, ...pipe, ...writer];
  outputOf(await api.exec(to, POSTGRES_CONTAINER, command, `${password}\n`), to);
}

/** Tables that share a name get their schema's name as a prefix. */
function sideName({ schema, tables }: TableCopy, table: Table): string {
  const isShared = tables.some((other) => other !== table && other.name === table.name);
  return `${sqlName(schema)}.${sqlName(isShared ? `${table.schema}_${table.name}` : table.name)}`;
}

export async function copyTables(
  api: ClusterApi,
  from: PodRef,
  to: PodRef,
  copy: TableCopy,
): Promise<LoadedTables> {
  const { database, schema, origin } = copy;
  const ask = async (pod: PodRef, sql: string): Promise<string> =>
    outputOf(await runSql(api, pod, database, SETTINGS, sql), pod);

  const tables: (SideTable & Size)[] = [];
  for (const table of copy.tables) {
    // Access that was revoked after the recovery target stays revoked.
    const today = (await findTable(api, to, database, table.qualified)) ?? table;
    const hasOwner = await ask(
      to,
      `SELECT 1 FROM pg_roles WHERE rolname = ${sqlText(table.owner)}`,
    );
    tables.push({
      ...(JSON.parse(await ask(from, sizeQuery(table))) as Size),
      name: sideName(copy, table),
      columns: table.columns,
      owner: hasOwner && today.owner === table.owner ? table.owner : undefined,
      rowSecurity: table.rowSecurity || today.rowSecurity,
      forced: table.forced || today.forced,
    });
  }

  const destination = JSON.parse(await ask(to, DESTINATION_QUERY)) as Destination;
  const isOurs = await ask(
    to,
    `SELECT obj_description(oid, 'pg_namespace') IS NOT DISTINCT FROM ${sqlText(origin)}
     FROM pg_namespace WHERE nspname = ${sqlText(schema)}`,
  );
  if (isOurs === 'f')
    throw new Failure(
      'SqlFailed',
      `schema ${schema} exists, and is left alone; abort, and choose another --id`,
    );
  if (isOurs === '') {
    await requireRoom(api, [to, ...copy.standbys], destination, tables);
    await pipeRows(api, from, to, copy, sideSchemaSql(copy, tables, destination.decoded));
  }
  for (const { name, rows } of tables) {
    const arrived = Number(await ask(to, `SELECT count(*) FROM ${name}`));
    if (arrived === rows) continue;
    throw new Failure(
      'VerifyFailed',
      `${name} has ${arrived} rows, not ${rows}; someone changed it, so abort and try again`,
    );
  }
  return {
    tables: tables.map(({ name, rows, forced, owner }) => ({
      name,
      rows,
      superuserOnly: forced || owner === undefined,
    })),
    published: destination.published,
  };
}
