// In a copy that was recovered to just before a commit, sets aside the rows that it changed.
import type { RowChanges } from '../../session/wal';
import { quitIf } from '../sql/analytics-sql';
import { sqlText } from '../sql/psql';

/** Exists only in the copy. It holds `before_<number>` and `after_<number>` for each table. */
export const WORK = 'keelson_undo';
/** The column by which a row's two versions are paired. */
export const ROW = 'keelson_row';

export interface ExtractedTable {
  readonly number: number;
  readonly oid: number;
  readonly deleted: number;
  readonly updated: number;
  readonly inserted: number;
  readonly bytes: number;
  /** All of its rows are set aside, and none of its new ones. */
  readonly isWhole: boolean;
}

interface DroppedTable {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  /** For a partition whose parent stayed. */
  readonly attach?: string;
}

interface DroppedSchema {
  readonly name: string;
  readonly extensions: readonly string[];
  /** pg_dump leaves out those that a new database's `public` has. */
  readonly grants: readonly string[];
}

export interface Extract {
  readonly changes: Omit<RowChanges, 'files'> & {
    readonly files: readonly Omit<RowChanges['files'][number], 'runs'>[];
  };
  readonly tables: readonly ExtractedTable[];
  readonly dropped: readonly DroppedTable[];
  readonly droppedSchemas: readonly DroppedSchema[];
  /** Other objects, in PostgreSQL's words. */
  readonly lost: readonly string[];
  readonly altered: readonly string[];
  /** Unlogged tables and materialized views. */
  readonly withoutRows: readonly string[];
  /** Those that it restarted or dropped. */
  readonly sequences: readonly {
    readonly qualified: string;
    readonly value: string;
    readonly isCalled: boolean;
  }[];
  /** By name, the catalogs that it wrote to, with their filenodes. */
  readonly catalogs: Readonly<Record<string, number>>;
  readonly hasNewRows: boolean;
}

const FIRST_USER_OID = 16384;
/** pg_surgery counts them in 16 bits, and never ends when given more. */
const PLACES_PER_CALL = 10_000;
const place = (column: string): string =>
  `CASE WHEN ${column} > 0 THEN ('(' || ${column} / 65536 || ',' || ${column} % 65536 + i || ')')::tid END`;

/** Each file's relation. The copy does not know the files that the transaction made. */
const FILES = `
CREATE TABLE ${WORK}.files AS
  SELECT filenode, coalesce(c.oid, "table") AS rel, c.oid IS NULL AS is_new
  FROM ${WORK}.changes, jsonb_to_recordset(changes -> 'files') AS f(filenode oid, "table" oid)
  LEFT JOIN pg_class c ON pg_relation_filenode(c.oid) = filenode AND NOT relisshared
    AND relpersistence <> 't';
CREATE VIEW ${WORK}.places AS
  SELECT rel, id * 65536 + i AS number, ${place('old')} AS old, ${place('new')} AS new
  FROM ${WORK}.files JOIN ${WORK}.runs USING (filenode), generate_series(0, count - 1) i
  WHERE NOT is_new;
CREATE TABLE ${WORK}.events AS SELECT word, "table" AS rel
  FROM ${WORK}.changes, jsonb_to_recordset(changes -> 'events') AS e(word text, "table" oid);`;

/** The catalogs' old rows say which objects it dropped or altered. */
const OBJECTS = `
CREATE TABLE ${WORK}.objects (classid oid, objid oid, is_dropped bool);
SELECT format('INSERT INTO ${WORK}.objects SELECT rel, o.oid, new IS NULL
    FROM ${WORK}.places JOIN %s o ON o.ctid = old WHERE rel = %s', rel::regclass, rel)
  FROM ${WORK}.files JOIN pg_attribute ON attrelid = rel AND attname = 'oid'
  WHERE rel < ${FIRST_USER_OID} AND NOT is_new
    AND rel NOT IN ('pg_enum'::regclass, 'pg_largeobject_metadata'::regclass) \\gexec
CREATE TABLE ${WORK}.dropped AS SELECT classid, objid FROM ${WORK}.objects WHERE is_dropped;
CREATE TABLE ${WORK}.returning AS
  WITH RECURSIVE back AS (
    SELECT * FROM ${WORK}.dropped WHERE classid = 'pg_namespace'::regclass OR
      classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't')
    UNION
    SELECT d.classid, d.objid FROM back
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (back.classid, back.objid)
    WHERE (deptype <> 'n' OR refclassid = 'pg_namespace'::regclass)
      AND d.classid::regclass::text !~ '^pg_(publication|statistic_ext)'
      AND NOT (d.classid = 'pg_class'::regclass AND d.objid IN (SELECT oid FROM pg_class WHERE relkind = 'm')))
  TABLE back INTERSECT TABLE ${WORK}.dropped;
DELETE FROM ${WORK}.returning WHERE (classid, objid) IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e');
CREATE VIEW ${WORK}.named AS
  SELECT o.*, pg_describe_object(classid, objid, 0) AS name FROM ${WORK}.objects o
  WHERE NOT EXISTS (SELECT FROM pg_depend d
    WHERE (d.classid, d.objid, d.objsubid) = (o.classid, o.objid, 0) AND deptype IN ('i', 'e', 'P'));
CREATE VIEW ${WORK}.relations AS SELECT c.*, nspname, c.oid::regclass::text AS qualified
  FROM ${WORK}.returning JOIN pg_class c ON c.oid = objid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE classid = 'pg_class'::regclass AND relkind IN ('r', 'p');
CREATE TABLE ${WORK}.orphans AS
  SELECT inhparent::regclass::text AS parent, qualified, pg_get_expr(relpartbound, oid) AS bound
  FROM ${WORK}.relations JOIN pg_inherits ON inhrelid = oid
  WHERE relispartition AND inhparent NOT IN (SELECT oid FROM ${WORK}.relations);`;

const TABLES = `
CREATE TABLE ${WORK}.tables AS
  SELECT row_number() OVER (ORDER BY oid::regclass::text) AS number, oid, oid::regclass AS qualified,
    oid IN (SELECT rel FROM ${WORK}.events UNION SELECT oid FROM ${WORK}.relations
      UNION SELECT rel FROM ${WORK}.files WHERE is_new AND rel IS NOT NULL) AS is_whole
  FROM pg_class WHERE relkind = 'r' AND oid >= ${FIRST_USER_OID} AND oid IN (
    SELECT rel FROM ${WORK}.files UNION SELECT rel FROM ${WORK}.events UNION SELECT oid FROM ${WORK}.relations);
CREATE TABLE ${WORK}.new_rows AS
  SELECT rel, array_agg(new) AS places FROM (
    SELECT rel, new, row_number() OVER (ORDER BY rel, new) / ${PLACES_PER_CALL} AS call FROM ${WORK}.places
    WHERE new IS NOT NULL AND rel IN (SELECT unnest(ARRAY[oid, reltoastrelid])
      FROM ${WORK}.tables JOIN pg_class USING (oid) WHERE NOT is_whole)) numbered
  GROUP BY rel, call;`;

/**
 * The copy has the new rows too, as those of an aborted transaction. pg_surgery makes them visible.
 * It must come before any read of those tables, which may prune them. OFFSET makes the planner
 * fetch each row by its place, and not read the whole table.
 */
const ROWS = `
SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'pg_surgery') AS has_surgery \\gset
\\if :has_surgery
DROP EXTENSION IF EXISTS pg_surgery CASCADE;
CREATE EXTENSION pg_surgery SCHEMA ${WORK};
SELECT count(${WORK}.heap_force_freeze(rel, places)::text) FROM ${WORK}.new_rows;
\\endif
SET enable_seqscan = off;
SELECT format(CASE
    WHEN NOT is_whole THEN 'CREATE TABLE ${WORK}.%s_%s AS SELECT t.*, p.number AS ${ROW}
      FROM ${WORK}.places p, LATERAL (SELECT * FROM ONLY %s WHERE ctid = p.%s OFFSET 0) t WHERE p.rel = %s'
    WHEN side = 'old' THEN 'CREATE VIEW ${WORK}.%s_%s AS SELECT *, row_number() OVER () AS ${ROW} FROM ONLY %s'
    ELSE 'CREATE VIEW ${WORK}.%s_%s AS SELECT *, 0::int8 AS ${ROW} FROM ONLY %s LIMIT 0' END,
  name, number, qualified, side, oid)
  FROM ${WORK}.tables, (VALUES ('before', 'old'), ('after', 'new')) v(name, side) \\gexec
RESET enable_seqscan;
CREATE TABLE ${WORK}.whole (oid oid, rows int8);
SELECT format('INSERT INTO ${WORK}.whole SELECT %s, count(*) FROM ONLY %s', oid, qualified)
  FROM ${WORK}.tables WHERE is_whole \\gexec`;

const rowsWhere = (condition: string): string => `coalesce((SELECT sum(count)
  FROM ${WORK}.files JOIN ${WORK}.runs USING (filenode)
  WHERE rel = t.oid AND is_new = is_whole AND ${condition}), 0)`;

const SUMMARY = `
CREATE TABLE ${WORK}.sequences (qualified text, value text, "isCalled" bool);
SELECT format('INSERT INTO ${WORK}.sequences SELECT %L, last_value, is_called FROM %1$s', oid::regclass)
  FROM ${WORK}.objects JOIN pg_class ON oid = objid
  WHERE classid = 'pg_class'::regclass AND relkind = 'S' AND relpersistence <> 't' \\gexec
CREATE TABLE ${WORK}.summary AS SELECT jsonb_strip_nulls(jsonb_build_object(
  'changes', changes,
  'tables', ARRAY(SELECT jsonb_build_object('number', number, 'oid', oid::int8, 'isWhole', is_whole,
      'deleted', coalesce(rows, ${rowsWhere('new = 0')}),
      'updated', ${rowsWhere('old > 0 AND new > 0')},
      'inserted', ${rowsWhere('old = 0')},
      'bytes', CASE WHEN is_whole THEN pg_table_size(oid) ELSE
        pg_table_size('${WORK}.before_' || number) + pg_table_size('${WORK}.after_' || number) END)
    FROM ${WORK}.tables t LEFT JOIN ${WORK}.whole USING (oid) ORDER BY number),
  'dropped', ARRAY(SELECT jsonb_build_object('oid', oid::int8, 'schema', nspname, 'name', relname,
      'attach', 'ALTER TABLE ' || parent || ' ATTACH PARTITION ' || qualified || ' ' || bound)
    FROM ${WORK}.relations LEFT JOIN ${WORK}.orphans USING (qualified) ORDER BY oid),
  'droppedSchemas', ARRAY(SELECT jsonb_build_object('name', nspname,
      'extensions', ARRAY(SELECT extname FROM pg_extension WHERE extnamespace = n.oid),
      'grants', ARRAY(SELECT format('GRANT %s ON SCHEMA %I TO %s', privilege_type, nspname,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) FROM aclexplode(nspacl)))
    FROM ${WORK}.dropped JOIN pg_namespace n ON oid = objid WHERE classid = 'pg_namespace'::regclass),
  'lost', ARRAY(SELECT name FROM ${WORK}.named WHERE is_dropped AND name !~ 'pg_temp_\\d+\\.'
    AND (classid, objid) NOT IN (TABLE ${WORK}.returning) ORDER BY 1),
  'altered', ARRAY(SELECT name FROM ${WORK}.named
    WHERE NOT is_dropped AND classid <> 'pg_class'::regclass ORDER BY 1),
  'withoutRows', ARRAY(SELECT oid::regclass::text FROM pg_class
    WHERE (relkind = 'm' OR relpersistence = 'u' AND relkind = 'r') AND oid IN (
      SELECT rel FROM ${WORK}.files UNION SELECT rel FROM ${WORK}.events WHERE word <> 'dropped'
      UNION SELECT oid FROM ${WORK}.tables) ORDER BY 1),
  'sequences', ARRAY(SELECT to_jsonb(s) FROM ${WORK}.sequences s),
  'catalogs', (SELECT coalesce(jsonb_object_agg(rel::regclass, filenode::int8), '{}')
    FROM ${WORK}.files WHERE rel < ${FIRST_USER_OID}),
  'hasNewRows', :'has_surgery'::bool)) AS summary
FROM ${WORK}.changes;
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
  FROM (TABLE ${WORK}.dropped EXCEPT TABLE ${WORK}.returning) lost JOIN pg_constraint ON oid = objid
  WHERE classid = 'pg_constraint'::regclass AND contype = 'f' AND conparentid = 0
    AND EXISTS (TABLE ${WORK}.orphans) \\gexec
-- On its own, a partition is dumped with the indexes that it needs to be attached again.
SELECT format('ALTER TABLE %s DETACH PARTITION %s', parent, qualified) FROM ${WORK}.orphans \\gexec`;

export const READ_EXTRACT = `SELECT summary FROM ${WORK}.summary`;

export function extractScript({ files, ...rest }: RowChanges): string {
  const changes = { ...rest, files: files.map(({ runs: _runs, ...file }) => file) };
  return [
    // They would keep their locks for good.
    `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts
      WHERE database = current_database() \\gexec`,
    `SET jit = off; BEGIN; SELECT pg_advisory_xact_lock(hashtext('${WORK}'));`,
    `SELECT to_regnamespace('${WORK}') IS NOT NULL AS is_done \\gset`,
    quitIf('is_done'),
    `CREATE SCHEMA ${WORK};`,
    `CREATE TABLE ${WORK}.changes AS SELECT ${sqlText(JSON.stringify(changes))}::jsonb AS changes;`,
    `CREATE TABLE ${WORK}.runs (id bigserial, filenode oid, old int8, new int8, count int);`,
    `COPY ${WORK}.runs (filenode, old, new, count) FROM STDIN (DELIMITER ' ');`,
    ...files.flatMap(({ filenode, runs }) => runs.map((run) => `${filenode} ${run}`)),
    '\\.',
    `CREATE INDEX ON ${WORK}.runs (filenode); ANALYZE ${WORK}.runs;`,
    ...[FILES, OBJECTS, TABLES, ROWS, SUMMARY],
    'COMMIT;',
  ].join('\n');
}
