import { nearest, show } from '../../../core/problem';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import {
  type Lookup,
  SIDE_SCHEMA_MARK,
  type SideSchema,
  type Table,
  type TableName,
} from '../../session/tables';
import { CONNECTABLE, outputOf, runSql, sqlText } from './psql';

const CATALOG_ONLY = 'SET search_path = pg_catalog, pg_temp';
const NAME = "'qualified', c.oid::regclass::text, 'schema', nspname, 'name', relname";
const TABLES = `pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't'`;
const IS_SIDE_SCHEMA = `starts_with(obj_description(n.oid, 'pg_namespace'), '${SIDE_SCHEMA_MARK}')`;

const DESCRIBE = `SELECT json_strip_nulls(json_build_object(${NAME},
    'owner', pg_get_userbyid(relowner),
    'rowSecurity', relrowsecurity,
    'forced', relrowsecurity AND relforcerowsecurity,
    'columns', ARRAY(
      SELECT json_build_object('name', attname, 'type', format_type(atttypid, atttypmod))
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'primaryKey', (SELECT array_agg(attname) FROM pg_constraint
      JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conrelid = c.oid AND contype = 'p'),
    'notBackedUp', (
      WITH RECURSIVE parts AS (
        SELECT c.oid UNION SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = parts.oid)
      SELECT json_build_object('qualified', oid::regclass::text,
        'is', CASE relkind WHEN 'f' THEN 'foreign' ELSE 'unlogged' END)
      FROM parts JOIN pg_class USING (oid)
      WHERE relkind = 'f' OR (relpersistence = 'u' AND relkind <> 'p') ORDER BY oid LIMIT 1)))
  FROM ${TABLES} AND c.oid = current_setting('keelson.table')::oid`;

const LIST = `SELECT to_json(ARRAY(SELECT json_build_object(${NAME}) FROM ${TABLES}
  AND nspname NOT IN ('pg_catalog', 'information_schema') AND ${IS_SIDE_SCHEMA} IS NOT TRUE
  ORDER BY nspname, relname))`;

const INVALID_NAME =
  /invalid name syntax|improper (relation|qualified) name|cross-database references/;
const NO_DATABASE = /FATAL: +database .* does not exist/;
const MOST_OFFERED = 3;

/** Compares names without their schema, which would make short names look alike. */
export function nearNames(given: string, known: readonly TableName[]): string[] {
  const unquoted = given.replaceAll('"', '');
  const typed = unquoted.slice(unquoted.indexOf('.') + 1);
  const inSchema = ({ schema }: TableName): number => Number(unquoted.startsWith(`${schema}.`));
  const candidates = known.toSorted((one, other) => inSchema(other) - inSchema(one));
  const offered: TableName[] = [];
  while (offered.length < MOST_OFFERED) {
    const names = candidates.map(({ name }) => name);
    const best = nearest(typed, names);
    if (best === undefined) break;
    offered.push(...candidates.splice(names.indexOf(best), 1));
  }
  return offered.map(({ qualified }) => qualified);
}

/** The name is read as SQL reads it, with the database's own search path. */
export async function findTable(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  given: string,
): Promise<Table | undefined> {
  const oid = `coalesce(pg_catalog.to_regclass(${sqlText(given)})::oid, 0)::text`;
  const resolve = `SELECT pg_catalog.set_config('keelson.table', ${oid}, false)`;
  const result = await runSql(api, pod, database, resolve, CATALOG_ONLY, DESCRIBE);
  if (!result.succeeded && NO_DATABASE.test(result.errors)) {
    const fault = `pod ${pod.name} has no database ${show(database)}`;
    throw new Failure('TargetUnreachable', `${fault}; check --database`);
  }
  if (!result.succeeded && INVALID_NAME.test(result.errors)) return undefined;
  const [, described] = outputOf(result, pod).split('\n');
  return described ? (JSON.parse(described) as Table) : undefined;
}

async function readJson<T>(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  sql: string,
): Promise<T> {
  return JSON.parse(outputOf(await runSql(api, pod, database, CATALOG_ONLY, sql), pod)) as T;
}

export async function findTables(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  names: readonly string[],
): Promise<Lookup[]> {
  const lookups: Lookup[] = [];
  let known: TableName[] | undefined;
  for (const given of names) {
    const table = await findTable(api, pod, database, given);
    if (!table) known ??= await readJson<TableName[]>(api, pod, database, LIST);
    lookups.push({ given, table, near: table ? [] : nearNames(given, known ?? []) });
  }
  return lookups;
}

const DATABASES = `SELECT to_json(ARRAY(
  SELECT datname FROM pg_database WHERE ${CONNECTABLE} ORDER BY 1))`;

const SIDE_SCHEMAS = `SELECT to_json(ARRAY(SELECT json_build_object(
    'database', current_database(),
    'schema', quote_ident(nspname),
    'tables', ARRAY(
      SELECT oid::regclass::text FROM pg_class WHERE relnamespace = n.oid AND relkind = 'r' ORDER BY 1))
  FROM pg_namespace n WHERE ${IS_SIDE_SCHEMA} ORDER BY nspname))`;

export async function sideSchemas(api: ClusterApi, pod: PodRef): Promise<SideSchema[]> {
  const found: SideSchema[] = [];
  for (const database of await readJson<string[]>(api, pod, 'postgres', DATABASES))
    found.push(...(await readJson<SideSchema[]>(api, pod, database, SIDE_SCHEMAS)));
  return found;
}

const RELATIONS = `SELECT json_build_object('name', datname, 'oid', oid::int8, 'relations', ARRAY(
    SELECT json_build_array(c.oid::int8, relname, n.oid::int8, nspname,
      coalesce(pg_relation_filenode(c.oid)::int8, 0), relkind,
      coalesce((SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid AND relispartition), 0))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 't', 'm') AND relpersistence <> 't'))
  FROM pg_database WHERE datname = current_database()`;

/** Of each database, the files of its tables, as the program that reads WAL takes them. */
export async function allRelations(api: ClusterApi, pod: PodRef): Promise<unknown[]> {
  const found: unknown[] = [];
  for (const database of await readJson<string[]>(api, pod, 'postgres', DATABASES))
    found.push(await readJson(api, pod, database, RELATIONS));
  return found;
}
