// What the log of a recovery says about why it failed.
import { parsed, wordsOf } from '../../../upstream/cnpg/logs';
import { Failure, type Reason } from '../../session/failure';

const ENDED_EARLY = /recovery ended before configured recovery target was reached/;

/** In order: a refused download also ends in a complaint about the target. */
const SYMPTOMS: readonly (readonly [RegExp, Reason, string])[] = [
  [
    /AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch|Unable to locate credentials|when calling the \w+ operation: Forbidden|AuthenticationFailed|Permission denied when accessing/,
    'BadCredentials',
    "correct the store's credentials",
  ],
  [
    /Expected empty archive/,
    'ArchiveExists',
    'its archive name is used up, so give the entry a new id',
  ],
  [
    /files are incompatible with server|was initialized by PostgreSQL version/,
    'WrongMajorVersion',
    'set "postgres" to the major of the backup',
  ],
  [/checksum error occurred/, 'DamagedPage', 'repair the table or index that has that page'],
  [/No space left on device/, 'NoCapacity', 'raise "storage"'],
  [
    /no target backup found|no backup found with ID/,
    'TargetUnreachable',
    'the backup is gone, and the next try chooses among those that remain',
  ],
  [
    /WAL ends before (end of online backup|consistent recovery point)|could not locate required checkpoint record|presence of first needed WAL|recovery target timeline \d+ does not exist/,
    'MissingWal',
    'choose another backup',
  ],
  [
    ENDED_EARLY,
    'TargetUnreachable',
    'the archive holds no commit after the target; choose an earlier one, or "latest"',
  ],
  [
    /archive file "\w+" has wrong size/,
    'DamagedWal',
    'put a sound copy of that file in the store, or choose a target before it',
  ],
  [
    /insufficient parameter settings/,
    'RecoveryFailed',
    'raise the named parameter to what the source had',
  ],
  [
    /directory "[^"]*\/tablespaces\/[^"]*" does not exist/,
    'TargetUnreachable',
    'replay cannot create a tablespace, so choose a target before it, or after a backup that has it',
  ],
  [
    // A tar that ends between two files unpacks without complaint, but pg_control comes last in it.
    /Barman cloud restore exception: .*(tar extraction|gzip|decompress|CRC|end of data|header|checksum)|Missing file .* for server|while reading pg_controldata/i,
    'DamagedBackup',
    'the backup cannot be unpacked',
  ],
];

/** What a decompressor says of its input. A broken connection has other words. */
const UNDECODABLE =
  /Compressed file ended|CRC check|Not a gzipped file|decompress|Invalid data stream|Corrupt|Incorrect length of data/i;

export interface FailedDownload {
  readonly file: string;
  /** It has the time, so it differs from one try to the next. */
  readonly line: string;
  readonly failure: Failure;
}

function downloadFailure(file: string, cause: string): Failure {
  const says = `the log says "${cause.slice(0, 400)}"`;
  return UNDECODABLE.test(cause)
    ? new Failure(
        'DamagedWal',
        `WAL ${file} is damaged in the store: ${says}; put a sound copy of that file there, ` +
          'or choose a target before it. A backup taken from now on does not need it',
      )
    : new Failure(
        'ArchiveUnreadable',
        `WAL ${file} could not be downloaded: ${says}; check the store and the network to it`,
      );
}

/**
 * The last WAL file that PostgreSQL asked for and that the plugin failed to fetch. The operator
 * discards that error, so PostgreSQL takes it for the archive's end, and only this log tells.
 */
export function failedDownload(log: string): FailedDownload | undefined {
  const lines = log.split('\n');
  const at = lines.findLastIndex((line) =>
    /Failed restoring WAL file|presence of first needed WAL/.test(line),
  );
  const line = lines[at];
  if (!line) return undefined;
  const complaints = lines.map(wordsOf).filter((words) => /Failure downloading WAL/.test(words));
  const file = parsed(line).walName ?? /[0-9A-F]{24}/.exec(complaints.at(-1) ?? '')?.[0];
  if (!file) return undefined;
  const fetched = (later: string): boolean =>
    later.includes('Restored WAL file') && parsed(later).walName === file;
  if (lines.slice(at).some(fetched)) return undefined;
  const cause =
    complaints.findLast((words) => words.includes(file)) ??
    wordsOf(lines.findLast((item) => item.includes('WAL restore exception')) ?? line);
  return { file, line, failure: downloadFailure(file, cause.replace(/^.*?ERROR: /, '')) };
}

/** The last segment that PostgreSQL asked for and that the store does not have. */
export function absentSegment(log: string): string | undefined {
  return log
    .split('\n')
    .filter((line) => line.includes('WAL file not found in the recovery object store'))
    .map((line) => parsed(line).walName)
    .findLast((name) => name?.length === 24);
}

export interface Knowledge {
  /** A segment that the archive lacks. */
  readonly hole?: string;
  /** The archive holds a commit after the target. */
  readonly passesTarget?: boolean;
}

/** Names the cause that a recovery's log shows. */
export function classify(log: string, { hole, passesTarget }: Knowledge): Failure | undefined {
  const lines = log.split('\n').map(wordsOf);
  for (const [symptom, reason, next] of SYMPTOMS) {
    const line = lines.findLast((item) => symptom.test(item))?.slice(0, 400);
    if (!line) continue;
    const endedEarly = symptom === ENDED_EARLY;
    const download = endedEarly || reason === 'MissingWal' ? failedDownload(log) : undefined;
    if (download) return download.failure;
    if (endedEarly && hole) {
      return new Failure(
        'MissingWal',
        `replay stopped at WAL ${hole}, which the archive lacks ("${line}"); ` +
          'choose an earlier target',
      );
    }
    if (endedEarly && passesTarget) {
      return new Failure(
        'ArchiveUnreadable',
        `the log says "${line}", although the archive goes on past the target; ` +
          'check the store and the network to it',
      );
    }
    return new Failure(reason, `the log says "${line}"; ${next}`);
  }
  return undefined;
}
