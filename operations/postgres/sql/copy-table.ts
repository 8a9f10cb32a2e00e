import { randomBytes } from 'node:crypto';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { LoadedTables, Table, TableCopy } from '../../session/tables';
import { findTable } from './find-tables';
import { outputOf, PSQL, runSql, sqlName, sqlText } from './psql';
import { sideNames, sideSchemaSql, type SideTable } from './side-schema-sql';
import {
  type Destination,
  DESTINATION_QUERY,
  requireRoom,
  type Size,
  sizeQuery,
} from './table-room';

/** Exists only in the scratch Cluster, which is deleted afterwards. */
export const READER = 'keelson_table_reader';
/** A database's own settings must not round the values that pass as text, or misread them. */
const EXACT = [
  'extra_float_digits=3',
  'DateStyle=ISO',
  'IntervalStyle=postgres',
  'xmloption=content',
  'array_nulls=on',
];
export const EXACT_VALUES = EXACT.map((setting) => `SET ${setting}`).join('; ');
export const EXACT_OPTIONS = EXACT.map((setting) => `-c ${setting}`).join(' ');
const SETTINGS = `SET statement_timeout = 0; SET default_transaction_read_only = off;
  SET search_path = pg_catalog, pg_temp; ${EXACT_VALUES}`;

// The rows go from pod to pod. The password comes through standard input, and so is never logged.
const PIPE_SCRIPT = `
read -r password
host=$1 reads=$2
shift 2
printf '%s\\n' "$reads" | PGPASSWORD=$password PGHOST=$host PGUSER=${READER} PGSSLMODE=require \\
  ${PSQL.join(' ')} --file=- | "$@"`;

/** Ends one table's rows, so that all tables fit in one stream. */
const END_OF_ROWS = `SELECT ${sqlText('\\.')}`;

/** Resolves to a new password of the role as which the live primary reads the copy. */
export async function createSuperuserReader(api: ClusterApi, from: PodRef): Promise<string> {
  const password = randomBytes(24).toString('hex');
  const reader = `${SETTINGS}; SET log_statement = none; SET log_min_duration_statement = -1;
    DROP ROLE IF EXISTS ${READER};
    CREATE ROLE ${READER} LOGIN SUPERUSER PASSWORD '${password}';`;
  outputOf(await api.exec(from, POSTGRES_CONTAINER, [...PSQL, '--file=-'], reader), from);
  return password;
}

async function pipeRows(
  api: ClusterApi,
  from: PodRef,
  to: PodRef,
  { database, host, tables }: TableCopy,
  load: readonly string[],
): Promise<void> {
  const password = await createSuperuserReader(api, from);
  const reads = tables.map(({ qualified, rowsIn = qualified, columns }) => {
    const names = columns.map(({ name }) => sqlName(name)).join(', ');
    return `COPY (SELECT ${names} FROM ${rowsIn}) TO STDOUT; ${END_OF_ROWS};`;
  });
  const pipe = ['sh', '-c', PIPE_SCRIPT, 'copy', host, [`${SETTINGS};`, ...reads].join('\n')];
  const writer = [
    ...PSQL,
    ...[SETTINGS, 'BEGIN', ...load, 'COMMIT'].map((sql) => `--command=${sql}`),
  ];
  const command = ['env', `PGDATABASE=${database}`, ...pipe, ...writer];
  outputOf(await api.exec(to, POSTGRES_CONTAINER, command, `${password}\n`), to);
}

/** By the primary key, or else by all the values. */
function lackedQuery(side: string, table: Table, today: Table | undefined): string {
  if (!today) return `SELECT count(*) FROM ${side}`;
  const has = (name: string): boolean =>
    [table, today].every(({ columns }) => columns.some((column) => column.name === name));
  const key = today.primaryKey?.every(has)
    ? today.primaryKey
    : table.columns.map(({ name }) => name).filter(has);
  const values = `SELECT ROW(${key.map(sqlName).join(', ')})::text COLLATE "C"`;
  return `SELECT count(*) FROM (${values} FROM ${side} EXCEPT ALL ${values} FROM ${today.qualified}) lacked`;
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

  const tables: (SideTable & Size & { readonly lacked: string })[] = [];
  const names = sideNames(schema, copy.tables);
  for (const [index, table] of copy.tables.entries()) {
    const name = names[index] ?? '';
    const live = await findTable(api, to, database, table.qualified);
    // Access that was revoked after the recovery target stays revoked.
    const today = live ?? table;
    const types = table.columns.map(({ type }) => sqlText(type)).join(', ');
    const dropped = JSON.parse(
      await ask(
        to,
        `SELECT to_json(ARRAY(SELECT name FROM unnest(ARRAY[${types}]::text[]) name WHERE to_regtype(name) IS NULL))`,
      ),
    ) as string[];
    const hasOwner = await ask(
      to,
      `SELECT 1 FROM pg_roles WHERE rolname = ${sqlText(table.owner)}`,
    );
    tables.push({
      ...(JSON.parse(await ask(from, sizeQuery(table))) as Size),
      name,
      // A type may have been dropped with its table.
      columns: table.columns.map((column) =>
        dropped.includes(column.type) ? { ...column, type: 'text' } : column,
      ),
      lacked: lackedQuery(name, table, live),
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
  const loaded: LoadedTables['tables'][number][] = [];
  for (const { name, rows, forced, owner, lacked } of tables) {
    const arrived = Number(await ask(to, `SELECT count(*) FROM ${name}`));
    if (arrived !== rows) {
      throw new Failure(
        'VerifyFailed',
        `${name} has ${arrived} rows, not ${rows}; someone changed it, so abort and try again`,
      );
    }
    const superuserOnly = forced || owner === undefined;
    loaded.push({ name, rows, lacked: Number(await ask(to, lacked)), superuserOnly });
  }
  return { tables: loaded, published: destination.published };
}
