import { READER_USER } from '../../../core/names';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import type { DumpFile, DumpRequest } from '../../session/analytics';
import { Failure } from '../../session/failure';
import { runScript, runShell, timedOut } from './analytics-sql';
import { disableReader, enableReader, ENCODING, newReaderLogin } from './copy-schemas';
import { outputOf, PSQL, sqlName, sqlNames } from './psql';

// pg_dump reads one snapshot and syncs its file. Reading that back shows that it is whole.
const DUMP_SCRIPT = `code=$(${PSQL.join(' ')} --no-password --command="$KEELSON_ENCODING") &&
pg_dump --no-password --format=custom --encoding="$code" --no-publications --no-subscriptions \\
  --strict-names --file="$KEELSON_FILE" "$@" &&
pg_restore --file=/dev/null "$KEELSON_FILE"`;

export async function schemaSizes(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  schemas: readonly string[],
): Promise<Record<string, number>> {
  const query = `SELECT coalesce(jsonb_object_agg(nspname, (
      SELECT coalesce(sum(pg_total_relation_size(oid)), 0)
      FROM pg_class WHERE relnamespace = n.oid AND relkind = 'r')), '{}')
    FROM pg_namespace n WHERE nspname = ANY (${sqlNames(schemas)});`;
  const output = outputOf(await runScript(api, pod, database, query), pod);
  return JSON.parse(output) as Record<string, number>;
}

export async function dumpSchemas(
  api: ClusterApi,
  file: DumpFile,
  request: DumpRequest,
): Promise<'done' | 'overtaken'> {
  const { from, database, schemas, seconds } = request;
  const reader = newReaderLogin(from);
  await enableReader(api, reader, request);
  const result = await runShell(api, file.pod, {
    script: DUMP_SCRIPT,
    args: schemas.map((name) => `--schema=${sqlName(name)}`),
    login: { host: from.host, user: READER_USER, password: reader.password, database },
    variables: { KEELSON_FILE: file.path, KEELSON_ENCODING: ENCODING },
    seconds,
  });
  const wasOurs = await disableReader(api, reader).catch(() => true);
  if (result.succeeded) return 'done';
  if (!wasOurs) return 'overtaken';
  if (timedOut(result))
    throw new Failure('TimedOut', `pg_dump took more than ${seconds} s; raise "carryMinutes"`);
  throw new Failure('SqlFailed', `in pod ${file.pod.name}: ${result.errors.split('\n', 1)[0]}`);
}
