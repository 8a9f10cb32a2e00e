import { randomBytes } from 'node:crypto';
import type { ClusterApi, PodRef } from '../cluster/api';
import { Failure } from '../failure';
import { POSTGRES_CONTAINER, type TableCopy } from './postgres';
import { outputOf, PSQL, runSql, sqlName, sqlText } from './psql';

/** Exists only in the scratch Cluster, which is deleted afterwards. */
const READER = 'keelson_table_reader';
const NO_LIMITS = 'SET statement_timeout = 0; SET default_transaction_read_only = off';

// The rows go from pod to pod. The password comes through standard input, and so is never logged.
const PIPE_SCRIPT = `
read -r password
host=$1 select=$2
shift 2
PGPASSWORD=$password PGHOST=$host PGUSER=${READER} PGSSLMODE=require \\
  ${PSQL.join(' ')} --command='SET statement_timeout = 0' --command="$select" | "$@"`;

interface Shape {
  readonly qualified: string;
  readonly name: string;
  readonly owner: string;
  readonly columns: string;
}

/** Columns only: constraints, triggers and defaults would tie the copy to the live tables. */
function shapeQuery(table: string): string[] {
  return [
    `SELECT set_config('keelson.table', coalesce(to_regclass(${sqlText(table)})::oid, ` +
      '0)::text, false) IS NULL',
    'SET search_path = pg_catalog',
    `SELECT json_build_object('qualified', c.oid::regclass::text, 'name', relname,
       'owner', pg_get_userbyid(relowner),
       'columns', (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
     FROM pg_class c WHERE c.oid = current_setting('keelson.table')::oid AND relkind IN ('r', 'p', 'm')`,
  ];
}

function loadStatements(
  shape: Shape,
  { schema, origin }: TableCopy,
  target: string,
  rows: number,
): string[] {
  const owner = sqlName(shape.owner);
  const giveAway = `ALTER SCHEMA ${sqlName(schema)} OWNER TO ${owner}; ALTER TABLE ${target} OWNER TO ${owner}`;
  // A pipe that breaks looks like the end of the rows, so they are counted before the commit.
  const finish = `BEGIN
    IF (SELECT count(*) FROM ${target}) <> ${rows} THEN RAISE 'fewer than ${rows} rows arrived'; END IF;
    IF to_regrole(${sqlText(owner)}) IS NOT NULL THEN EXECUTE ${sqlText(giveAway)}; END IF;
  END`;
  return [
    NO_LIMITS,
    'BEGIN',
    `CREATE SCHEMA ${sqlName(schema)}`,
    `COMMENT ON SCHEMA ${sqlName(schema)} IS ${sqlText(origin)}`,
    `CREATE TABLE ${target} (${shape.columns})`,
    `COPY ${target} FROM STDIN`,
    `DO ${sqlText(finish)}`,
    'COMMIT',
  ];
}

export async function copyTable(
  api: ClusterApi,
  from: PodRef,
  to: PodRef,
  copy: TableCopy,
): Promise<{ name: string; rows: number }> {
  const { database, table, schema, origin, host } = copy;
  const ask = async (pod: PodRef, ...sql: string[]): Promise<string> =>
    outputOf(await runSql(api, pod, database, NO_LIMITS, ...sql), pod);

  const described = (await ask(from, ...shapeQuery(table))).split('\n')[1];
  if (!described) {
    const fault = `database ${database} had no table ${table} at that point`;
    throw new Failure('TargetUnreachable', `${fault}; check the name, or choose an earlier time`);
  }
  const shape = JSON.parse(described) as Shape;
  const name = `${sqlName(schema)}.${sqlName(shape.name)}`;
  const rows = Number(await ask(from, `SELECT count(*) FROM ${shape.qualified}`));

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
    const password = randomBytes(24).toString('hex');
    const reader = `${NO_LIMITS}; SET log_statement = none; SET log_min_duration_statement = -1;
      DROP ROLE IF EXISTS ${READER};
      CREATE ROLE ${READER} LOGIN SUPERUSER PASSWORD '${password}';`;
    outputOf(await api.exec(from, POSTGRES_CONTAINER, [...PSQL, '--file=-'], reader), from);

    const select = `COPY (SELECT * FROM ${shape.qualified}) TO STDOUT`;
    const load = loadStatements(shape, copy, name, rows).map((sql) => `--command=${sql}`);
    const pipe = ['sh', '-c', PIPE_SCRIPT, 'copy', host, select, ...PSQL, ...load];
    outputOf(
      await api.exec(
        to,
        POSTGRES_CONTAINER,
        ['env', `PGDATABASE=${database}`, ...pipe],
        `${password}\n`,
      ),
      to,
    );
  }
  const arrived = Number(await ask(to, `SELECT count(*) FROM ${name}`));
  if (arrived === rows) return { name, rows };
  throw new Failure(
    'VerifyFailed',
    `${name} has ${arrived} rows, not ${rows}; someone changed it, so abort and try again`,
  );
}
