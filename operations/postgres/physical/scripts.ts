// The SQL and the shell of the physical checks.
import { shellWord } from '../../../core/shell-word';
import type { PhysicalRequest } from '../../session/physical';
import { NO_TRANSACTION_LIMIT, quitIf, SESSION_OPTIONS } from '../sql/analytics-sql';
import { block, PSQL } from '../sql/psql';

const SCHEMA = 'keelson_checks_v1';
const READ_PAGES = `${SCHEMA}.read_pages(regclass, text, text, int8, int8)`;
const VISIBILITY = `${SCHEMA}.visibility`;
const BITS = 'OUT all_visible bool, OUT all_frozen bool, OUT pd_all_visible bool';
const IS_OURS = `nspname = '${SCHEMA}' AND nspowner = current_user::regrole`;
const isAvailable = (name: string): string =>
  `EXISTS (SELECT FROM pg_available_extensions WHERE name = '${name}')`;

const onPrimary = (code: string): string => `\\set VERBOSITY sqlstate
SELECT pg_is_in_recovery() AS is_standby \\gset
${quitIf('is_standby')}
BEGIN; SELECT pg_advisory_xact_lock(hashtext('${SCHEMA}'));
${block(code)}
COMMIT;`;

/** pg_prewarm and pg_visibility are not installed as extensions, since an application may want them for itself. */
export const INSTALL = onPrimary(`BEGIN
  IF to_regnamespace('${SCHEMA}') IS NOT NULL THEN RETURN; END IF;
  CREATE SCHEMA ${SCHEMA};
  REVOKE ALL ON SCHEMA ${SCHEMA} FROM PUBLIC;
  IF ${isAvailable('amcheck')} THEN CREATE EXTENSION IF NOT EXISTS amcheck SCHEMA ${SCHEMA}; END IF;
  IF ${isAvailable('pg_prewarm')} AND ${isAvailable('pg_visibility')} THEN
    CREATE FUNCTION ${VISIBILITY}(regclass, int8, ${BITS})
      STRICT LANGUAGE C AS '$libdir/pg_visibility', 'pg_visibility';
    CREATE FUNCTION ${VISIBILITY}(regclass, OUT blkno int8, ${BITS}) RETURNS SETOF record
      STRICT LANGUAGE C AS '$libdir/pg_visibility', 'pg_visibility_rel';
    CREATE FUNCTION ${READ_PAGES} RETURNS int8 LANGUAGE C AS '$libdir/pg_prewarm', 'pg_prewarm';
  END IF;
END`);

/** Without CASCADE, so that it drops nothing that someone else has made. */
export const UNINSTALL = onPrimary(`BEGIN
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE ${IS_OURS}) THEN RETURN; END IF;
  IF EXISTS (SELECT FROM pg_extension WHERE extname = 'amcheck' AND extnamespace = '${SCHEMA}'::regnamespace)
    THEN DROP EXTENSION amcheck; END IF;
  DROP FUNCTION IF EXISTS ${READ_PAGES}, ${VISIBILITY}(regclass, int8), ${VISIBILITY}(regclass);
  DROP SCHEMA ${SCHEMA};
END`);

/** What `OF_DATABASE` prints. */
export interface DatabaseResult {
  readonly database: string;
  readonly hasAmcheck: boolean;
  readonly hasChecksums: boolean;
  /** Another session may then have read a damaged page into the buffers, where nothing verifies it. */
  readonly ignoresChecksums: boolean;
  /** What pg_amcheck does not look for. Null if they could not be read. */
  readonly faults: readonly { kind: string; name: string; state: string; says: string }[] | null;
  readonly indexes: number;
  /** The collations of indexes whose version is not the recorded one. */
  readonly collations: readonly {
    name: string;
    recorded: string | null;
    actual: string | null;
    indexes: readonly string[];
  }[];
}

/**
 * A page of zeros, or one past the end of a cut file, passes for one that was never used. The
 * visibility map still knows it. Each is looked at twice, since a write clears both its bits.
 */
const LOST_PAGE = `SELECT min(blkno) INTO lost FROM (
    SELECT blkno FROM ${VISIBILITY}(rel.oid) WHERE all_visible AND NOT pd_all_visible
    UNION ALL SELECT pg_relation_size(rel.oid) / current_setting('block_size')::int) suspect,
  ${VISIBILITY}(rel.oid, blkno) WHERE all_visible AND NOT pd_all_visible;
  IF lost IS NOT NULL THEN RAISE data_corrupted USING MESSAGE = 'lost block ' || lost; END IF;`;

/** Reading a page into the buffers verifies its checksum. pg_amcheck reads heaps and B-trees. */
const OTHER_PAGES = block(`DECLARE rel record; lost int8; faults jsonb := '[]'; BEGIN
  PERFORM set_config('keelson.faults', 'null', false);
  IF NOT EXISTS (SELECT FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
    WHERE proname = 'read_pages' AND ${IS_OURS}) THEN RETURN; END IF;
  FOR rel IN SELECT c.oid, nspname || '.' || relname AS name, relkind, amname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      LEFT JOIN pg_am a ON a.oid = relam LEFT JOIN pg_index ON indexrelid = c.oid
    WHERE relpersistence = 'p'
      AND (relkind IN ('S', 'r', 'm', 't') OR relkind = 'i' AND amname <> 'btree' AND indisvalid)
  LOOP
    BEGIN
      IF rel.amname = 'heap' THEN ${LOST_PAGE}
      ELSE PERFORM ${SCHEMA}.read_pages(rel.oid, 'buffer', 'main', NULL, NULL); END IF;
    EXCEPTION WHEN OTHERS THEN
      faults := faults || jsonb_build_object('name', rel.name, 'state', SQLSTATE, 'says', SQLERRM,
        'kind', CASE rel.relkind WHEN 'S' THEN 'sequence' WHEN 'i' THEN 'index' ELSE 'table' END);
    END;
    COMMIT;
  END LOOP;
  PERFORM set_config('keelson.faults', faults::text, false);
END`);

const IGNORES_CHECKSUMS = `EXISTS (SELECT FROM (
    SELECT name || '=' || setting FROM pg_file_settings
    UNION ALL SELECT unnest(setconfig) FROM pg_db_role_setting) given (setting)
  WHERE setting ~* '^ignore_checksum_failure=(on|t|y|1)')`;

function ofDatabase(major: number): string {
  // PostgreSQL 14 records no version for a database's own collation. C needs none.
  const [recorded, actual] =
    major >= 15
      ? ['datcollversion', 'pg_database_collation_actual_version(d.oid)']
      : ['NULL', `CASE WHEN datcollate !~* '^(C|POSIX|C\\..*)$' THEN 'unknown' END`];
  return `${NO_TRANSACTION_LIMIT}
${OTHER_PAGES}
WITH used AS MATERIALIZED (
    SELECT id, array_agg(DISTINCT indexrelid::regclass::text) AS indexes
    FROM pg_index, unnest(indcollation::oid[]) id WHERE id <> 0 GROUP BY id),
  versions AS MATERIALIZED (
    SELECT collname AS name, indexes,
      CASE collprovider WHEN 'd' THEN ${recorded} ELSE collversion END AS recorded,
      CASE collprovider WHEN 'd' THEN ${actual} ELSE pg_collation_actual_version(id) END AS actual
    FROM used JOIN pg_collation c ON c.oid = id JOIN pg_database d ON datname = current_database())
SELECT jsonb_build_object('database', current_database(),
  'hasAmcheck', EXISTS (SELECT FROM pg_extension WHERE extname = 'amcheck'),
  'hasChecksums', current_setting('data_checksums')::bool,
  'ignoresChecksums', ${IGNORES_CHECKSUMS},
  'faults', current_setting('keelson.faults')::jsonb,
  'indexes', (SELECT count(DISTINCT name) FROM used, unnest(indexes) name),
  'collations', ARRAY(SELECT to_jsonb(v) FROM versions v WHERE recorded IS DISTINCT FROM actual));`;
}

/** The source may have told PostgreSQL to overlook damage. A prepared transaction keeps its locks. */
const STRICT = [
  'ignore_checksum_failure=off',
  'zero_damaged_pages=off',
  'lc_messages=C',
  'lock_timeout=60s',
].map((setting) => `-c ${setting}`);

/** Writes one line for each database, then pg_amcheck's findings, and last its exit code. */
export function checksScript(databases: readonly string[], request: PhysicalRequest): string {
  const { major, jobs } = request;
  const options = [
    SESSION_OPTIONS,
    ...STRICT,
    ...(major >= 17 ? ['-c transaction_timeout=0'] : []),
  ];
  const psql = `${PSQL.join(' ')} --set=VERBOSITY=sqlstate --file=database.sql`;
  const each = databases.map(
    (name) =>
      `{ PGDATABASE=${shellWord(name)} ${psql} 2>&1; echo; } | grep . | tail -n 1 | grep . || echo`,
  );
  return `echo $$ >pid
export LC_ALL=C PGCLIENTENCODING=UTF8 PGAPPNAME=keelson_checks PGOPTIONS=${shellWord(options.join(' '))}
printf %s ${shellWord(ofDatabase(major))} >database.sql
printf %s ${shellWord(JSON.stringify(databases))} >names
{
${each.join('\n')}
} >databases &
pg_amcheck --all --heapallindexed --on-error-stop --verbose --jobs=${jobs} >findings 2>log
echo $? >code.new; wait; mv code.new code
`;
}

/** The folder of the server's socket can be written to, and is in no backup. */
const IN_FOLDER = 'mkdir -p "$PGHOST/keelson-checks" && cd "$PGHOST/keelson-checks" || exit';
const MOST_FINDING_BYTES = 500_000;
/** One relation may take hours, so the CPU time of these processes counts as progress too. */
const AT_WORK = `SELECT '/proc/' || pid || '/stat' FROM pg_stat_activity
  WHERE application_name = 'keelson_checks'`;

/** Prints a header line, and the results if there are any. The script comes on standard input. */
export const START_OR_READ = `${IN_FOLDER}
script=$(cat); touch log
begun() { grep -c "checking $1" log; }
if [ -e code ]; then
  echo "ended $(cat code) $(begun 'heap table') $(begun 'btree index')"
  cat names; echo; cat databases; head -c ${MOST_FINDING_BYTES} findings
else
  printf '%s\\n' "$script" >script.$$ && mv script.$$ script
  setsid --fork flock --nonblock lock setsid sh -c '[ -e code ] || . ./script' </dev/null >/dev/null 2>&1
  ticks=$(${PSQL.join(' ')} --dbname=postgres --command="${AT_WORK}" | xargs -r cut -d ' ' -f 14 | paste -sd +)
  echo "running $(($(begun) + \${ticks:-0}))"
fi`;

/** Only while the lock is held is that process id still the script's. */
export const STOP = `${IN_FOLDER}
flock --nonblock lock true || kill -TERM "-$(cat pid)"
flock --wait 30 lock true; rm -rf "$PGHOST/keelson-checks"`;
