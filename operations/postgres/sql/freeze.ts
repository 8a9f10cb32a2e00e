// Freezing stops the analytics user's writes while its schemas are copied. It revokes the user's
// write privileges, and also INSERT on the table `gate`, which event triggers try on each DDL
// statement. Unlike a change of owner, that locks no table, so readers are not disturbed.
import { ANALYTICS_USER } from '../../../core/names';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import type { Access } from '../../session/analytics';
import { Failure } from '../../session/failure';
import {
  NO_TRANSACTION_LIMIT,
  quitIf,
  runScript,
  setVariable,
  USER,
  USER_ID,
  WRITE_GRANTS,
} from './analytics-sql';
import { block, outputOf, PSQL, sqlNames, sqlText } from './psql';

/** A schema of the application's database, since event triggers belong to one database. */
const GUARD = 'keelson_freeze_v1';
/** How long a writing transaction may go on before its session is terminated. */
export const WRITER_GRACE_SECONDS = 10;
/** A copy thaws by itself when nobody has renewed its freeze for so long. */
export const LEASE_SECONDS = 180;
const TRIES = 5;
const CONTENDED = /lock timeout|deadlock detected|tuple concurrently|does not exist/;

// The empty insert checks the privilege afresh, even in an old snapshot, and leaves a lock by
// which the transaction is known as a writer. CONCURRENTLY commits before the command ends.
const GATE_FUNCTION = `BEGIN
  IF session_user <> ${sqlText(ANALYTICS_USER)} THEN RETURN; END IF;
  IF tg_event = 'ddl_command_start' THEN
    IF current_query() !~* '\\mconcurrently\\M' THEN RETURN; END IF;
  ELSIF tg_event = 'sql_drop' THEN
    PERFORM FROM pg_event_trigger_dropped_objects() WHERE original AND NOT is_temporary;
    IF NOT FOUND THEN RETURN; END IF;
  ELSE
    PERFORM FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp';
    IF NOT FOUND THEN RETURN; END IF;
  END IF;
  INSERT INTO ${GUARD}.gate SELECT WHERE false;
EXCEPTION WHEN insufficient_privilege THEN
  RAISE insufficient_privilege USING
    MESSAGE = 'permission denied: this copy is frozen while a fresh one takes over',
    HINT = 'Connect again in a moment.';
END`;

export const DROP_GUARD = `DROP SCHEMA IF EXISTS ${GUARD} CASCADE;`;

function schemaIds(schemas: readonly string[]): string {
  return `SELECT oid FROM pg_namespace WHERE nspname = ANY (${sqlNames([...schemas, GUARD])})`;
}

function revoke(schemas: readonly string[], which = 'true'): string {
  return block(`DECLARE found_one record; BEGIN
    FOR found_one IN SELECT * FROM (${WRITE_GRANTS}) grants
      WHERE usable AND schema IN (${schemaIds(schemas)}) AND (${which})
    LOOP
      INSERT INTO ${GUARD}.revoked
      VALUES (found_one.privilege, found_one.object, found_one.grantee, found_one.grantable);
      EXECUTE format('REVOKE %s ON %s FROM %s CASCADE',
        found_one.privilege, found_one.object, found_one.grantee);
    END LOOP;
  END`);
}

/**
 * For a copy without clients. The triggers stay for good, because a transaction that is already
 * open would not notice new ones.
 */
export function installFrozen(schemas: readonly string[], attempt: number): string {
  const triggers = ['ddl_command_start', 'ddl_command_end', 'sql_drop'].map(
    (event) => `CREATE EVENT TRIGGER ${GUARD}_${event} ON ${event}
      EXECUTE FUNCTION ${GUARD}.pass_gate();
      ALTER EVENT TRIGGER ${GUARD}_${event} ENABLE ALWAYS;`,
  );
  return `CREATE SCHEMA ${GUARD};
    CREATE TABLE ${GUARD}.attempts AS SELECT ${attempt}::bigint AS frozen, -1::bigint AS thawed;
    CREATE TABLE ${GUARD}.revoked (privilege text, object text, grantee text, grantable boolean);
    CREATE TABLE ${GUARD}.gate (CHECK (false));
    REVOKE ALL ON ALL TABLES IN SCHEMA ${GUARD} FROM PUBLIC, ${USER}, pg_read_all_data;
    REVOKE ALL ON SCHEMA ${GUARD} FROM PUBLIC, ${USER}, pg_read_all_data;
    GRANT INSERT ON ${GUARD}.gate TO ${USER};
    CREATE FUNCTION ${GUARD}.pass_gate() RETURNS event_trigger LANGUAGE plpgsql
      SET search_path = pg_catalog, pg_temp AS ${sqlText(GATE_FUNCTION)};
    ${triggers.join('\n')}
    ${revoke(schemas)}`;
}

/** A copy that was prepared without persistent schemas has nothing to freeze. */
const IF_GUARDED = `SELECT to_regnamespace('${GUARD}') IS NULL AS unguarded \\gset
  ${quitIf('unguarded')}`;

/** The row stays locked to the commit, so a thaw comes wholly before or wholly after. */
function unlessThawed(attempt: number, sql: string): string {
  return `BEGIN;
    UPDATE ${GUARD}.attempts SET frozen = greatest(frozen, ${attempt}) WHERE thawed < ${attempt};
    SELECT thawed >= ${attempt} AS thawed FROM ${GUARD}.attempts \\gset
    \\echo thawed :thawed
    ${quitIf('thawed')}
    SET LOCAL lock_timeout = '1s';
    ${sql}
    COMMIT;`;
}

const wasThawed = (output: string): boolean => /^thawed t$/m.test(output);

/** PL/pgSQL that needs the variables `found_one` and `latest`, and may end its block. */
function grantAgain(attempt: number): string {
  return `UPDATE ${GUARD}.attempts SET thawed = greatest(thawed, ${attempt})
      RETURNING frozen INTO latest;
    IF latest > ${attempt} THEN RETURN; END IF;
    FOR found_one IN DELETE FROM ${GUARD}.revoked RETURNING * LOOP
      BEGIN
        EXECUTE format('GRANT %s ON %s TO %s %s', found_one.privilege, found_one.object,
          found_one.grantee, CASE WHEN found_one.grantable THEN 'WITH GRANT OPTION' END);
      EXCEPTION WHEN undefined_table OR undefined_column OR invalid_schema_name THEN
        NULL; -- An administrator has dropped it since.
      END;
    END LOOP;`;
}

/** A lease only ever gets longer. */
function lease(attempt: number, seconds: number): string {
  const ends = Number.isFinite(seconds)
    ? `clock_timestamp() + ${seconds} * interval '1 second'`
    : "'infinity'";
  return `SELECT to_regclass('${GUARD}.leases') IS NULL AS first \\gset
    \\if :first
      CREATE TABLE ${GUARD}.leases (attempt bigint PRIMARY KEY, ends timestamptz);
      REVOKE ALL ON ${GUARD}.leases FROM PUBLIC, ${USER}, pg_read_all_data;
    \\endif
    INSERT INTO ${GUARD}.leases VALUES (${attempt}, ${ends})
    ON CONFLICT (attempt) DO UPDATE SET ends = greatest(leases.ends, excluded.ends);`;
}

/**
 * Starts a background session that thaws the copy when the lease ends, in case Keelson is killed.
 */
function watchLease(attempt: number): string {
  const watch = block(`DECLARE found_one record; latest bigint; until timestamptz; BEGIN
    LOOP
      PERFORM FROM ${GUARD}.attempts WHERE thawed < ${attempt} FOR UPDATE;
      IF NOT FOUND THEN RETURN; END IF;
      SELECT ends INTO STRICT until FROM ${GUARD}.leases WHERE attempt = ${attempt};
      IF until = 'infinity' THEN RETURN; END IF;
      EXIT WHEN until < clock_timestamp();
      COMMIT;
      PERFORM pg_sleep(1);
    END LOOP;
    ${grantAgain(attempt)}
  END`);
  const psql = `PGAPPNAME=keelson-lease ${PSQL.join(' ')}`;
  return `${setVariable('KEELSON_WATCH', `${NO_TRANSACTION_LIMIT}\n${watch}`)}
    \\! (printf '%s\\n' "$KEELSON_WATCH" | ${psql}) </dev/null >/dev/null 2>&1 &`;
}

/** Waits for the transactions that are writing now. Later ones fail on the revoked privileges. */
function drain(schemas: readonly string[], attempt: number, grace: number): string {
  const writing = `FROM pg_locks l
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (mode <> 'AccessShareLock' AND relation IN (
          SELECT oid FROM pg_class WHERE relnamespace IN (${schemaIds(schemas)}))
        OR classid = 'pg_namespace'::regclass AND locktype = 'object'
          AND objid IN (${schemaIds(schemas)}))
      AND pid IN (SELECT pid FROM pg_stat_activity WHERE usesysid = ${USER_ID})`;
  const wanted = `(SELECT thawed < ${attempt} FROM ${GUARD}.attempts)`;
  const wait = block(`DECLARE
    writers text[] := ARRAY(SELECT virtualtransaction ${writing});
    deadline timestamptz := clock_timestamp() + ${grace} * interval '1 second';
  BEGIN
    WHILE ${wanted} AND EXISTS (SELECT FROM pg_locks WHERE virtualtransaction = ANY (writers)
      AND pid IS NOT NULL)
    LOOP
      IF clock_timestamp() > deadline + interval '60 seconds' THEN
        RAISE 'a session that is writing does not end; look at pg_stat_activity';
      ELSIF clock_timestamp() > deadline THEN
        PERFORM pg_terminate_backend(pid) FROM pg_locks
        WHERE virtualtransaction = ANY (writers) AND locktype = 'virtualxid';
      END IF;
      PERFORM pg_sleep(0.05);
    END LOOP;
  END`);
  // A prepared transaction has left its session, and could be committed from any other.
  return `${wait}
    SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts
    WHERE database = current_database() AND owner = ${sqlText(ANALYTICS_USER)}
      AND ${wanted} \\gexec`;
}

export async function freeze(
  api: ClusterApi,
  pod: PodRef,
  { database, schemas }: Access,
  attempt: number,
  grace: number,
  leaseSeconds: number,
): Promise<boolean> {
  if (schemas.length === 0) return true;
  const gate = revoke(schemas, `kind = 'SCHEMA' OR object = 'TABLE ${GUARD}.gate'`);
  const drained = drain(schemas, attempt, grace);
  // DDL stops first, so that the list of tables is final when their privileges are revoked.
  const leased = (sql: string): string =>
    unlessThawed(attempt, `${sql}\n${lease(attempt, leaseSeconds)}`);
  const steps = [leased(gate), watchLease(attempt), drained, leased(revoke(schemas))];
  for (let tried = 1; ; tried++) {
    const script = [IF_GUARDED, tried > 1 ? drained : '', ...steps, drained].join('\n');
    const result = await runScript(api, pod, database, script);
    if (result.succeeded || !CONTENDED.test(result.errors))
      return !wasThawed(outputOf(result, pod));
    if (tried === TRIES) {
      const fault = `could not stop the writes in pod ${pod.name}: ${result.errors}`;
      throw new Failure('TimedOut', `${fault}; end the session that is changing its tables`);
    }
  }
}

/** False if the copy has thawed. */
export async function renewFreeze(
  api: ClusterApi,
  pod: PodRef,
  { database, schemas }: Access,
  attempt: number,
  seconds: number,
): Promise<boolean> {
  if (schemas.length === 0) return true;
  const script = `${IF_GUARDED}
    BEGIN;
    SELECT thawed >= ${attempt} OR frozen < ${attempt} AS thawed FROM ${GUARD}.attempts FOR UPDATE \\gset
    \\echo thawed :thawed
    ${quitIf('thawed')}
    ${lease(attempt, seconds)}
    COMMIT;`;
  return !wasThawed(outputOf(await runScript(api, pod, database, script), pod));
}

export async function thaw(
  api: ClusterApi,
  pod: PodRef,
  { database, schemas }: Access,
  attempt: number,
): Promise<void> {
  if (schemas.length === 0) return;
  const restore = block(
    `DECLARE found_one record; latest bigint; BEGIN ${grantAgain(attempt)} END`,
  );
  outputOf(await runScript(api, pod, database, `${IF_GUARDED}\n${restore}`), pod);
}
