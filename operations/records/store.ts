// Each record is one file beside the backups, so that it outlives the cluster.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { StoreOwner } from '../../charts/plans/store-owner';
import { UserError } from '../../core/problem';
import { parseStored } from '../../project/files/stored-file';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { FILES_PER_CALL } from '../session/store-files';
import { recordFormat, type StoredRecord } from './format';

type Owner = StoreOwner | EtcdPlan;
type StoreSession = Pick<Session, 'storeFiles' | 'clock' | 'progress'>;

/** Adopted databases may share a folder. Within one owner, the names sort by time. */
function nameAt({ namespace, name }: Owner, time: string): string {
  return `${namespace}.${name}.record_${time.slice(0, 19).replaceAll(':', '-')}`;
}

/** Writing it again changes nothing. */
export async function storeRecord(
  session: StoreSession,
  owner: Owner,
  record: StoredRecord,
): Promise<void> {
  const file = `${nameAt(owner, record.startedAt)}_${record.id}.v1`;
  await retrying(session, () => session.storeFiles(owner, [], { [file]: JSON.stringify(record) }));
}

export interface Records {
  /** Oldest first. */
  readonly records: readonly StoredRecord[];
  /** Why a file is not among them. */
  readonly unread: readonly string[];
}

/** Those that began at that time or later. */
export async function readRecords(
  session: StoreSession,
  owner: Owner,
  since: Date,
): Promise<Records> {
  const [records, unread]: [StoredRecord[], string[]] = [[], []];
  const range = { after: nameAt(owner, since.toISOString()), before: nameAt(owner, '~') };
  for (;;) {
    const files = await retrying(session, () => session.storeFiles(owner, { ...range }, {}));
    const names = Object.keys(files).sort();
    for (const name of names) {
      try {
        records.push(parseStored(files[name] ?? '', recordFormat, name));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        unread.push(error.message);
      }
      range.after = name;
    }
    if (names.length < FILES_PER_CALL) return { records, unread };
  }
}
