// How a call to a store travels to the agent's pod as an argument, and back in its log.
import type { SnapshotFolder } from '../../../upstream/etcd/etcd-manifest';
import { lastLine } from '../../runtime/task-pod';
import { Failure, type Reason } from '../../session/failure';
import type { SnapshotStore } from '../../session/snapshot-store';
import type { StoreCall } from './formats';

export type Download = Omit<Extract<StoreCall, { method: 'download' }>, 'method'>;

/** A store as the agent has it, beside the files of its pod. */
export interface AgentStore extends SnapshotStore {
  /** Throws unless the bytes that it saved have that checksum. */
  download(download: Download): Promise<void>;
}

interface StoreAnswer {
  readonly value?: unknown;
  readonly failure?: { readonly reason: Reason; readonly detail: string };
}

export function folderUri({ bucket, prefix }: SnapshotFolder): string {
  return `s3://${bucket}/${prefix}`;
}

function perform(store: AgentStore, call: StoreCall): Promise<unknown> {
  switch (call.method) {
    case 'ensureBucket':
      return store.ensureBucket();
    case 'files':
      return store.files(call.read, call.write);
    case 'list':
      return store.list();
    case 'examine':
      return store.examine(call.name);
    case 'download':
      return store.download(call);
    case 'record':
      return store.record(call.record);
    case 'remove':
      return store.remove(call.names);
  }
}

export async function answerCall(store: AgentStore, call: StoreCall): Promise<StoreAnswer> {
  try {
    return { value: await perform(store, call) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { failure: { reason: error.reason, detail: error.detail } };
  }
}

export function answerLine(answer: StoreAnswer): string {
  return `ANSWER ${JSON.stringify(answer)}`;
}

/** Returns what the call returned in the pod, or throws what it threw. */
export function readAnswer(log: string, folder: SnapshotFolder): unknown {
  const json = /^ANSWER (\{.*\})$/m.exec(log)?.[1];
  if (!json) {
    const evidence = lastLine(log) || 'it printed nothing';
    throw new Failure(
      'ArchiveUnreadable',
      `the pod that reads ${folderUri(folder)} ended without an answer (${evidence}); ` +
        "check Keelson's image, and the node's free memory and disk",
    );
  }
  const { value, failure } = JSON.parse(json) as StoreAnswer;
  if (failure) throw new Failure(failure.reason, failure.detail);
  return value;
}
