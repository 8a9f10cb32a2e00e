import { randomBytes } from 'node:crypto';
import { ANALYTICS_USER, READER_USER } from '../../../core/names';
import type { ClusterApi, CommandResult, PodRef } from '../../kubernetes/api';
import type { Address, CopiedSchemas, DumpFile, Preparation } from '../../session/analytics';
import { Failure } from '../../session/failure';
import {
  LOCK_ROLE_COMMENTS,
  NO_TRANSACTION_LIMIT,
  runScript,
  runShell,
  SESSION_OPTIONS,
  setVariable,
} from './analytics-sql';
import { block, outputOf, PSQL, sqlName, sqlNames, sqlText } from './psql';

const MOST_SHOWN = 20;

/** A temporary read-only login to the old copy. `run` identifies the call that enabled it. */
interface ReaderLogin extends Address {
  readonly run: string;
  readonly password: string;
}

export function newReaderLogin(to: Address, run = randomBytes(16).toString('hex')): ReaderLogin {
  return { ...to, run, password: randomBytes(24).toString('hex') };
}

interface Inventory {
  readonly schemas: string[];
  /** Rows by table, and position by sequence. */
  readonly contents: Record<string, string>;
  readonly tables: number;
  readonly bytes: number;
}

/** Enables the login, and returns the persistent schemas that exist in the old copy. */
export async function enableReader(
  api: ClusterApi,
  { pod, run, password }: ReaderLogin,
  { database, schemas, seconds }: Pick<Preparation, 'database' | 'schemas' | 'seconds'>,
): Promise<string[]> {
  const script = `${LOCK_ROLE_COMMENTS}
    SELECT 'CREATE ROLE ${READER_USER}' WHERE to_regrole('${READER_USER}') IS NULL \\gexec
    SELECT now() + (${seconds} + 60) * interval '1 second' AS expiry \\gset
    ALTER ROLE ${READER_USER} LOGIN BYPASSRLS PASSWORD ${sqlText(password)} VALID UNTIL :'expiry';
    GRANT pg_read_all_data TO ${READER_USER};
    GRANT CONNECT ON DATABASE ${sqlName(database)} TO ${READER_USER};
    COMMENT ON ROLE ${READER_USER} IS ${sqlText(run)};
    COMMIT;
    SELECT to_json(ARRAY(
      SELECT nspname FROM pg_namespace WHERE nspname = ANY (${sqlNames(schemas)})));`;
  return JSON.parse(outputOf(await runScript(api, pod, database, script), pod)) as string[];
}

/** False if another call has changed the password since, whose login is then left alone. */
export async function disableReader(api: ClusterApi, { pod, run }: ReaderLogin): Promise<boolean> {
  const script = `${LOCK_ROLE_COMMENTS}
    SELECT shobj_description(to_regrole('${READER_USER}'), 'pg_authid')
      IS NOT DISTINCT FROM ${sqlText(run)} AS ours \\gset
    \\if :ours
      ALTER ROLE ${READER_USER} NOLOGIN PASSWORD NULL;
    \\endif
    COMMIT;
    \\echo :ours`;
  return outputOf(await runScript(api, pod, 'postgres', script), pod) === 't';
}

/** Must not run as the superuser: even planning a count may call a function of the user's. */
function inventory(label: string, schemas: readonly string[]): string {
  const count = block(`DECLARE
    relation record; state text; names text[] := '{}'; states text[] := '{}';
    tables int := 0; bytes bigint := 0;
  BEGIN
    FOR relation IN SELECT c.oid::regclass AS id, relkind, format('%I.%I', nspname, relname) AS name
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE nspname = ANY (${sqlNames(schemas)}) AND relkind IN ('r', 'p', 'S')
    LOOP
      EXECUTE format(CASE relation.relkind
        WHEN 'S' THEN $$SELECT 'position ' || last_value::numeric + is_called::int FROM %s$$
        WHEN 'p' THEN $$SELECT count(*) || ' rows' FROM %s$$
        ELSE $$SELECT count(*) || ' rows' FROM ONLY %s$$ END, relation.name) INTO state;
      names := names || relation.name;
      states := states || state;
      tables := tables + (relation.relkind <> 'S')::int;
      bytes := bytes + pg_total_relation_size(relation.id);
    END LOOP;
    PERFORM set_config('keelson.inventory', jsonb_build_object('tables', tables, 'bytes', bytes,
      'schemas', ${sqlNames(schemas)}, 'contents', jsonb_object(names, states))::text, false);
  END`);
  return `${count}\nSELECT '${label} ' || current_setting('keelson.inventory');`;
}

const PORTABLE_OPTIONS =
  '--no-owner --no-privileges --no-tablespaces --no-publications --no-subscriptions ' +
  '--no-security-labels';
const PRINT_LINES = `say() { printf '%s\\n' "$@"; }`;

// An error is fatal in the data section, where psql would otherwise run the rest of a failed COPY
// as commands. In the other two it is tolerated. A section starts only if the last was dumped
// whole.
const PARTS = `{
  say "$KEELSON_CLAIM_CHECK" '\\set ON_ERROR_STOP off' && dump --section=pre-data "$@" &&
    say '\\set ON_ERROR_STOP on' && dump --section=data "$@" &&
    say "$KEELSON_COUNT_NEW" '\\set ON_ERROR_STOP off' && dump --section=post-data "$@" &&
    say '\\echo loaded true'
}`;
const LOAD = `${PSQL.join(' ')} --no-password --set=VERBOSITY=verbose --echo-errors --file=- 2>&1`;

const COPY_SCRIPT = `
exec </dev/null
export PGOPTIONS="$KEELSON_OPTIONS" PGSSLMODE=require PGCONNECT_TIMEOUT=10
old() { PGHOST=$KEELSON_HOST PGUSER=${READER_USER} PGPASSWORD=$KEELSON_READER_PASSWORD "$@"; }
${PRINT_LINES}
dump() { old pg_dump --no-password ${PORTABLE_OPTIONS} --strict-names "$@"; }
say "$KEELSON_COUNT_OLD" | old ${PSQL.join(' ')} --no-password --set=VERBOSITY=terse || exit
${PARTS} | PGHOST=localhost PGUSER=${ANALYTICS_USER} PGPASSWORD=$KEELSON_USER_PASSWORD ${LOAD}`;

const LOAD_SCRIPT = `${PRINT_LINES}
dump() { pg_restore ${PORTABLE_OPTIONS} --file=- "$@" "$KEELSON_FILE"; }
${PARTS} | ${LOAD}`;

/** An SQL_ASCII database may hold bytes that are valid in no encoding. */
export const ENCODING =
  "SELECT CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END AS code";

/** Loads a dump from its pod, as the analytics user. Stops at once if `claimCheck` fails. */
export function loadDump(
  api: ClusterApi,
  { pod, path, host, schemas }: NonNullable<Preparation['dump']>,
  { database, password, seconds }: Preparation,
  claimCheck: string,
): Promise<CommandResult> {
  return runShell(api, pod, {
    script: LOAD_SCRIPT,
    args: schemas.map((name) => `--schema=${name}`),
    login: { host, user: ANALYTICS_USER, password, database },
    variables: {
      KEELSON_FILE: path,
      KEELSON_CLAIM_CHECK: `${NO_TRANSACTION_LIMIT}\n${claimCheck}`,
      KEELSON_COUNT_NEW: inventory('new', schemas),
    },
    seconds,
  });
}

/** A psql script that pipes pg_dump into the new copy. Stops at once if `claimCheck` fails. */
export function copySchemas(
  reader: ReaderLogin,
  schemas: readonly string[],
  password: string,
  claimCheck: string,
): string {
  // In double quotes, no character of a pattern is special.
  const patterns = schemas.map(
    (name, index) => [`KEELSON_SCHEMA_${index}`, sqlName(name)] as const,
  );
  const variables = {
    ...Object.fromEntries(patterns),
    KEELSON_OPTIONS: SESSION_OPTIONS,
    KEELSON_HOST: reader.host,
    KEELSON_READER_PASSWORD: reader.password,
    KEELSON_USER_PASSWORD: password,
    KEELSON_CLAIM_CHECK: `${NO_TRANSACTION_LIMIT}\n${claimCheck}`,
    KEELSON_COUNT_OLD: `${NO_TRANSACTION_LIMIT}\n${inventory('old', schemas)}`,
    KEELSON_COUNT_NEW: inventory('new', schemas),
    KEELSON_COPY: COPY_SCRIPT,
  };
  return [
    ...Object.entries(variables).map(([name, value]) => setVariable(name, value)),
    ENCODING,
    '\\gset',
    '\\setenv PGCLIENTENCODING :code',
    `\\! sh -c "$KEELSON_COPY" copy ${patterns.map(([name]) => `--schema="$${name}"`).join(' ')}`,
  ].join('\n');
}

/** What a script printed as a label and JSON. */
export function printed<T>(output: string, label: string): T | undefined {
  const line = new RegExp(`^${label} [[{].*`, 'm').exec(output)?.[0];
  return line === undefined ? undefined : (JSON.parse(line.slice(label.length)) as T);
}

/** SQLSTATEs whose messages name objects. Others, such as a failed cast, may quote a value. */
const NAMES_ONLY = /^(0A|23|2B|3F|42(?!601|602)|53|55|57|58)/;

function statementErrors(output: string): string[] {
  const errors = [...output.matchAll(/^psql:<stdin>:\d+: \S+ +([0-9A-Z]{5}): (.*)$/gm)];
  return (
    errors
      // The dump's CREATE SCHEMA, for a schema that is there already.
      .filter(([, , message = '']) => !message.startsWith('permission denied for database'))
      .map(([, code = '', message = '']) =>
        NAMES_ONLY.test(code) ? message : `SQLSTATE ${code} (its text is in the server's log)`,
      )
      .slice(0, MOST_SHOWN)
  );
}

/** The text of each statement that psql could not run. */
export function failedStatements(output: string): string[] {
  return output
    .split(/^psql:<stdin>:\d+: /m)
    .flatMap((part) => /^STATEMENT: +(.*;)$/ms.exec(part)?.[1] ?? [])
    .filter((statement) => !statement.startsWith('CREATE SCHEMA '));
}

/**
 * Compares row counts, since a truncated dump looks complete to psql. A dump file has no counts to
 * compare, but pg_restore fails on one that is damaged.
 */
export function verifyCopiedSchemas(
  { output, errors: dumpErrors }: CommandResult,
  pod: PodRef,
  file?: DumpFile,
): CopiedSchemas {
  const errors = statementErrors(output);
  const after = printed<Inventory>(output, 'new');
  const before = file ? after : printed<Inventory>(output, 'old');
  const faults = Object.entries(before && after ? before.contents : {})
    .filter(([name, state]) => after?.contents[name] !== state)
    .map(([name, state]) => `${name} had ${state}, and has ${after?.contents[name] ?? 'gone'}`);
  if (before && after && faults.length === 0 && /^loaded true$/m.test(output)) {
    return { schemas: before.schemas.sort(), tables: before.tables, bytes: before.bytes, errors };
  }
  const evidence = [
    ...(faults.length > 0 ? faults.slice(0, MOST_SHOWN) : ['the transfer broke off']),
    ...errors,
    ...(output.match(/^psql: error: .*/m) ?? []),
    ...dumpErrors.split('\n', 1).filter(Boolean),
  ];
  const advice = file
    ? `Their dump stays on the claim ${file.pod.name}; if a table needs something that the source ` +
      'has dropped, set "source.backup" to an earlier backup. To give a schema up, move it from ' +
      '"persistentSchemas" to "discardSchemas"'
    : 'The old copy still has them; if a table there needs something that the source has ' +
      'dropped, alter or drop that table';
  throw new Failure(
    'VerifyFailed',
    `the persistent schemas did not all reach pod ${pod.name}: ${evidence.join('; ')}. ${advice}`,
  );
}
