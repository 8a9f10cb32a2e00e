// Prepares a new copy for the analytics user. Several processes may try at once, so a record in a
// role's comment coordinates them. A call claims the copy by writing its `run` id there, does the
// work, and replaces the id with the result. A claim fails once there is a result, and only the
// latest claim may write one, so a late call cannot change a finished copy.
import { randomBytes } from 'node:crypto';
import type { ClusterApi, CommandResult, PodRef } from '../../kubernetes/api';
import type { CopiedSchemas, Preparation } from '../../session/analytics';
import { Failure } from '../../session/failure';
import {
  LOCK_ROLE_COMMENTS,
  NO_TRANSACTION_LIMIT,
  quitIf,
  runScript,
  setVariable,
  timedOut,
  timeLimit,
  USER,
  USER_ID,
} from './analytics-sql';
import {
  copySchemas,
  disableReader,
  enableReader,
  failedStatements,
  loadDump,
  newReaderLogin,
  printed,
  verifyCopiedSchemas,
} from './copy-schemas';
import { DROP_GUARD, installFrozen } from './freeze';
import { block, CONNECTABLE, outputOf, PSQL, sqlName, sqlText } from './psql';
import {
  COPY_OWNER,
  CREATE_COPY_OWNER,
  emptySchemas,
  resetUser,
  REVOKE_WRITES,
  ROLL_BACK_PREPARED,
} from './revoke-writes';

const RECORD_VERSION = 1;
/** An advisory lock, held while a call builds. It only tells a live call from a dead one. */
const BUILD_LOCK = 1801807212;
const APPLICATION_NAME = 'keelson-prepare';
const NOTHING: CopiedSchemas = { schemas: [], tables: 0, bytes: 0, errors: [] };

interface Progress {
  readonly record: {
    readonly version: number;
    readonly run?: string;
    readonly carried?: CopiedSchemas;
  } | null;
  readonly busy: boolean;
  readonly others: string[];
}

/** A record names its Cluster, since a backup of one copy brings its record into another. */
function identity(pod: PodRef): string {
  return `${sqlText(`${pod.namespace}/`)} || current_setting('cluster_name')`;
}

/** A role's comment is the one place that every database sees, and changes in a transaction. */
function record(pod: PodRef): string {
  return `(SELECT record FROM (
    SELECT shobj_description(to_regrole('${COPY_OWNER}'), 'pg_authid')::jsonb AS record) stored
    WHERE record->>'copy' = ${identity(pod)})`;
}

function writeRecord(pod: PodRef, content: { run: string } | { carried: CopiedSchemas }): string {
  const json = sqlText(JSON.stringify({ version: RECORD_VERSION, ...content }));
  return `SELECT format('COMMENT ON ROLE ${COPY_OWNER} IS %L',
    ${json}::jsonb || jsonb_build_object('copy', ${identity(pod)})) \\gexec`;
}

function isOvertaken(pod: PodRef, run: string): string {
  return `${record(pod)}->>'run' IS DISTINCT FROM ${sqlText(run)}`;
}

/** Runs first in each further session. A newer claim terminates the sessions that are past it. */
function claimCheck(pod: PodRef, run: string): string {
  return block(`BEGIN IF ${isOvertaken(pod, run)} THEN RAISE 'overtaken'; END IF; END`);
}

function claim(pod: PodRef, run: string): string {
  const endOtherSessions = block(`DECLARE
    strays int[] := ARRAY(SELECT pid FROM pg_stat_activity
      WHERE usesysid = ${USER_ID} OR application_name = '${APPLICATION_NAME}');
  BEGIN
    LOOP
      PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY (strays);
      EXIT WHEN NOT FOUND;
      PERFORM pg_sleep(0.05), pg_stat_clear_snapshot();
    END LOOP;
  END`);
  return `SELECT NOT pg_try_advisory_lock(${BUILD_LOCK}) AS busy \\gset
    ${quitIf('busy')}
    ${LOCK_ROLE_COMMENTS}
    SELECT ${record(pod)}->'carried' IS NOT NULL AS finished \\gset
    ${quitIf('finished')}
    ${CREATE_COPY_OWNER}
    ${writeRecord(pod, { run })}
    COMMIT;
    \\echo claimed true
    ${endOtherSessions}
    \\setenv PGAPPNAME ${APPLICATION_NAME}`;
}

function revokeWritesIn(databases: readonly string[], check: string): string {
  const script = [NO_TRANSACTION_LIMIT, check, ROLL_BACK_PREPARED, REVOKE_WRITES].join('\n');
  const psql = `PGDATABASE="$KEELSON_DATABASE" ${PSQL.join(' ')} --set=VERBOSITY=terse`;
  const each = databases.map(
    (name) => `${setVariable('KEELSON_DATABASE', name)}
      \\set failed \`printf '%s\\n' "$KEELSON_REVOKE_WRITES" | ${psql} >&2 && echo no || echo yes\`
      ${quitIf('failed')}`,
  );
  return [setVariable('KEELSON_REVOKE_WRITES', script), ...each].join('\n');
}

async function readProgress(api: ClusterApi, pod: PodRef, database: string): Promise<Progress> {
  const query = `SELECT json_build_object('record', ${record(pod)},
    'busy', EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = ${BUILD_LOCK}),
    'present', EXISTS (SELECT FROM pg_database WHERE datname = ${sqlText(database)}),
    'others', ARRAY(SELECT datname FROM pg_database
      WHERE ${CONNECTABLE} AND datname <> ${sqlText(database)}));`;
  const answer = outputOf(await runScript(api, pod, 'postgres', query), pod);
  const found = JSON.parse(answer) as Progress & { present: boolean };
  if (found.record && found.record.version !== RECORD_VERSION) {
    const fault = `pod ${pod.name} has a record of version ${found.record.version}`;
    throw new Failure('SqlFailed', `${fault}, and is left alone; use a newer Keelson`);
  }
  if (found.present) return found;
  const fault = `pod ${pod.name} has no database ${database}, only ${found.others.join(', ')}`;
  throw new Failure(
    'VerifyFailed',
    `${fault}; check the name, and that the backup is the right one`,
  );
}

function checkResult(
  result: CommandResult,
  pod: PodRef,
  { seconds, dump }: Preparation,
  copiesSchemas: boolean,
): CopiedSchemas {
  if (timedOut(result)) {
    throw new Failure(
      'TimedOut',
      `pod ${pod.name} was not prepared within ${seconds} s; allow more time, or drop large ` +
        'tables and slow materialized views from the persistent schemas',
    );
  }
  const dependents = printed<string[]>(result.output, 'entangled');
  if (dependents) {
    throw new Failure(
      'VerifyFailed',
      `the backup has a persistent schema, and dropping it would take data of ` +
        `${dependents.join(', ')} along; give the persistent schema a name that the source lacks`,
    );
  }
  if (!result.succeeded || !/^emptied true$/m.test(result.output)) {
    throw new Failure('SqlFailed', `in pod ${pod.name}: ${result.errors}`);
  }
  const carried = copiesSchemas || dump ? verifyCopiedSchemas(result, pod, dump) : NOTHING;
  const cascaded = (printed<string[]>(result.output, 'cascaded') ?? []).map(
    (view) => `view ${view} was dropped with the backup's own version of a persistent schema`,
  );
  return { ...carried, errors: [...cascaded, ...carried.errors] };
}

async function finish(
  api: ClusterApi,
  pod: PodRef,
  { database, schemas, attempt }: Preparation,
  run: string,
  checked: CopiedSchemas,
  statements: readonly string[],
): Promise<void> {
  // A new table, so that the superuser runs no trigger or default of the user's.
  const table = `${sqlName(checked.schemas[0] ?? '')}.keelson_left_behind_${attempt}`;
  const keep = `CREATE TABLE ${table} AS
    SELECT unnest(ARRAY[${statements.map(sqlText).join(', ')}]) AS statement;
    ALTER TABLE ${table} OWNER TO ${USER};`;
  const carried = statements.length > 0 ? { ...checked, leftBehind: table } : checked;
  const script = `${LOCK_ROLE_COMMENTS}
    SELECT ${isOvertaken(pod, run)} AS overtaken \\gset
    ${quitIf('overtaken')}
    ${carried.leftBehind ? keep : ''}
    ${schemas.length > 0 ? installFrozen(schemas, attempt) : ''}
    ${writeRecord(pod, { carried })}
    SET LOCAL synchronous_commit = local;
    COMMIT;`;
  outputOf(await runScript(api, pod, database, script), pod);
}

/** Resolves to whether it is worth trying again at once. */
async function build(
  api: ClusterApi,
  pod: PodRef,
  preparation: Preparation,
  others: readonly string[],
): Promise<boolean> {
  const { database, schemas, readOnly, password, from, dump, seconds } = preparation;
  const run = randomBytes(16).toString('hex');
  const reader = from && schemas.length > 0 ? newReaderLogin(from, run) : undefined;
  const present = reader ? await enableReader(api, reader, preparation) : [];
  const check = claimCheck(pod, run);
  const script = [
    claim(pod, run),
    ROLL_BACK_PREPARED,
    DROP_GUARD,
    resetUser(preparation),
    readOnly ? `${REVOKE_WRITES}\n${revokeWritesIn(others, check)}` : '',
    emptySchemas(schemas),
    '\\echo emptied true',
    reader && present.length > 0 ? copySchemas(reader, present, password, check) : '',
  ].join('\n');
  let result = await runScript(api, pod, database, script, timeLimit(seconds));
  // Another call is preparing the copy, or has finished.
  if (result.succeeded && !/^claimed true$/m.test(result.output)) return false;
  if (dump && result.succeeded && /^emptied true$/m.test(result.output)) {
    // The lock ended with the session that claimed, so the session that loads takes it again.
    const locked = `SELECT pg_advisory_lock(${BUILD_LOCK});\n${check}`;
    const { output, errors } = await loadDump(api, dump, preparation, locked);
    result = { succeeded: true, output: `${result.output}\n${output}`, errors };
  }
  try {
    const carried = checkResult(result, pod, preparation, present.length > 0);
    await finish(api, pod, preparation, run, carried, failedStatements(result.output));
  } catch (error) {
    if (dump && (await readProgress(api, pod, database)).record?.run !== run) return false;
    // Two calls that start together both set the reader's password, and the loser's may be the one
    // that stays.
    if (reader && !(await disableReader(api, reader).catch(() => true))) return true;
    throw error;
  }
  // The password expires anyway, so an unreachable old copy must not fail a finished new one.
  if (reader) await disableReader(api, reader).catch(() => false);
  return false;
}

export async function prepareCopy(
  api: ClusterApi,
  pod: PodRef,
  preparation: Preparation,
): Promise<CopiedSchemas | 'busy'> {
  for (let builds = 0, again = true; ; builds++) {
    const { record: found, busy, others } = await readProgress(api, pod, preparation.database);
    if (found?.carried) return found.carried;
    if (busy || !again || builds === 2) return 'busy';
    again = await build(api, pod, preparation, others);
  }
}
