import { READER_USER } from '../../../core/names';
import type { ClusterApi } from '../../kubernetes/api';
import type { DumpFile, DumpRequest } from '../../session/analytics';
import { Failure } from '../../session/failure';
import { runShell, timedOut } from './analytics-sql';
import { disableReader, enableReader, ENCODING, newReaderLogin } from './copy-schemas';
import { PSQL, sqlName } from './psql';

// pg_dump reads one snapshot and syncs its file. Reading that back shows that it is whole.
const DUMP_SCRIPT = `code=$(${PSQL.join(' ')} --no-password --command="$KEELSON_ENCODING") &&
pg_dump --no-password --format=custom --encoding="$code" --no-publications --no-subscriptions \\
  --strict-names --file="$KEELSON_FILE" "$@" &&
pg_restore --file=/dev/null "$KEELSON_FILE"`;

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
