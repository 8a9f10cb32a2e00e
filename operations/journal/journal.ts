import * as z from 'zod';
import { KINDS, type Labels } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { parseStored } from '../../project/files/stored-file';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { type ClusterApi, type Live, ref } from '../kubernetes/api';
import { checkFormat } from '../session/checks';
import { extentFormat } from '../session/listing';
import { namesOf, type RestoreTarget } from '../session/plan';

const identity = z.object({ name: z.string(), uid: z.string() });

/** The volume snapshot that a recovery starts from: a Backup, with a VolumeSnapshot of each volume. */
export const snapshotStart = z.object({
  name: z.string(),
  volumes: z
    .array(
      z.object({
        name: z.string(),
        /** `storage`, `walStorage`, or `tablespace` and its name. */
        of: z.string(),
        bytes: z.number(),
      }),
    )
    .readonly(),
  /** Of the data, going by a base backup. */
  bytes: z.number().optional(),
});

export type SnapshotStart = z.output<typeof snapshotStart>;

const record = z.looseObject({
  id: z.string(),
  mode: z.enum(['switch', 'in-place', 'copy', 'back', 'table', 'undo']),
  /** What was asked for. It may not change once the restore has begun. */
  request: z.string(),
  /** The entry as the environment file would hold it. */
  entry: z.record(z.string(), z.unknown()),
  /** What it does to tables of the live database. With this, it replaces no Cluster. */
  table: z
    .union([
      z.object({ name: z.string(), others: z.array(z.string()).optional(), database: z.string() }),
      z.object({ undo: z.literal(true) }),
    ])
    .optional(),
  /** The first three hold the lock. */
  state: z.enum(['running', 'paused', 'failed', 'finished', 'refused', 'aborted']),
  /** Written before the step acts, so it may be anywhere between not begun and done. */
  step: z.string(),
  /** The process that may act. Another takes over by writing its own, and this one then stops. */
  runner: z.string(),
  /** An abort has begun, so it can only be aborted. */
  aborting: z.boolean().optional(),
  startedAt: z.string(),
  endedAt: z.string().optional(),
  outcome: z.string().optional(),
  archive: z.string().optional(),
  source: z.object({ objectStore: z.string(), serverName: z.string() }).optional(),

  /** The Cluster that is being replaced, and how its owner had fenced it. */
  old: identity.extend({ fenced: z.string().optional() }).optional(),
  /** The marker commit with which the source's WAL was flushed to its archive. */
  seal: z.object({ marker: z.string(), segment: z.string(), systemId: z.string() }).optional(),
  /** The old Cluster was dead, or could not archive, and the user accepted that. */
  unsealed: z.boolean().optional(),
  point: z
    .object({
      backup: z.string(),
      /** With this, the backup is only what the recovery would otherwise start from. */
      snapshot: snapshotStart.optional(),
      timeline: z.number(),
      systemId: z.string(),
      /** The first segment that the archive lacks, where later ones exist. */
      hole: z.string().optional(),
      extent: extentFormat.optional(),
    })
    .optional(),
  /** The transaction that a target `{ before }` names. */
  commit: z
    .object({
      xid: z.number(),
      committedAt: z.string(),
      isPrepared: z.boolean(),
      previousXid: z.number().optional(),
    })
    .optional(),
  /** The database that has an undo's rows, and what the user chose on seeing them. */
  undo: z
    .object({
      database: z.string().optional(),
      decision: z.enum(['apply', 'old-rows', 'nothing']).optional(),
      skipConflicts: z.boolean().optional(),
      lockSeconds: z.number().optional(),
    })
    .optional(),
  /** By setting, the sizes at which it makes its Clusters, where the file's are too small. */
  sizes: z.record(z.string(), z.string()).optional(),
  /** The backup that retention is told to spare until the restore ends. */
  keptBackup: z.string().optional(),
  /** Backups that could not be unpacked, and are passed over. */
  damagedBackups: z.array(z.string()).optional(),
  /** The same for volume snapshots, whatever went wrong with them. */
  failedSnapshots: z.array(z.string()).optional(),
  /** The Backup whose snapshot the standbys start from. `false` once that has been given up. */
  standbySnapshot: z.union([z.string(), z.literal(false)]).optional(),
  /** A recovery to `latest` that stops before this LSN has lost commits. */
  replayTo: z.string().optional(),
  /** The last segment that the fenced Cluster wrote. */
  lastSegment: z.string().optional(),
  fenced: z.boolean().optional(),
  claims: z.array(identity).optional(),
  volumes: z.array(identity.extend({ policy: z.string() })).optional(),
  /** The UIDs of the Cluster that we verify and serve, and of one whose recovery failed. */
  clusterUid: z.string().optional(),
  failedUid: z.string().optional(),
  /** That one got as far as running, so the WAL in the new archive is its own. */
  failedRan: z.boolean().optional(),
  backup: z.string().optional(),
  /** Those that we disabled in the new Cluster, so that it could not take its source's rows. */
  subscriptions: z.array(z.object({ database: z.string(), name: z.string() })).optional(),
  /** The replication slots that were made in the new Cluster. */
  slots: z.array(z.string()).optional(),
  failoverSlots: z.array(z.string()).optional(),
  /** Of the new Cluster's pages, or of its rehearsal's. */
  physicalChecks: z.array(checkFormat).optional(),
  /** What the user has to know, or to do, once it has finished. */
  notices: z.array(z.string()).optional(),

  /**
   * For etcd: the snapshot with what its bytes said, and the one taken of the state that it
   * replaces.
   */
  snapshot: z.string().optional(),
  expected: z
    .object({
      checksum: z.string(),
      revision: z.number(),
      keys: z.number(),
      lastChange: z.number().optional(),
      auth: z.boolean().optional(),
    })
    .optional(),
  safety: z.string().optional(),
  /** The revision at which the restored cluster starts. */
  revision: z.number().optional(),
  /** The live spec of the EtcdCluster that is deleted. */
  spec: z.record(z.string(), z.unknown()).optional(),
});

const hold = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  /** The restore that suspended it. */
  restore: z.string(),
});

const journalFormat = z.looseObject({
  version: z.literal(1),
  restores: z.array(record),
  /** GitOps objects that we suspended, and only those. */
  holds: z.array(hold),
});

export type RestoreRecord = z.output<typeof record>;
export type Hold = z.output<typeof hold>;
export type Journal = z.output<typeof journalFormat>;

const KEY = 'journal.json';
const KEPT_SIDE_RECORDS = 20;
const KEPT_UNDOS = 100;

export function parseJournal(object?: ConfigMap): Journal {
  if (!object) return { version: 1, restores: [], holds: [] };
  const where = `ConfigMap ${object.metadata.namespace}/${object.metadata.name}`;
  return parseStored(object.data?.[KEY] ?? '', journalFormat, where);
}

/** The restore that holds the database's lock. */
export function activeRecord({
  restores,
}: {
  readonly restores: readonly RestoreRecord[];
}): RestoreRecord | undefined {
  return restores.find(
    ({ state }) => state === 'running' || state === 'paused' || state === 'failed',
  );
}

export function hasFinished({ restores }: Journal, id: string | undefined): boolean {
  return restores.some((item) => item.id === id && item.state === 'finished');
}

/** Whether it belongs, or is about to belong, in the file's `restores`. */
export function isHistory({ mode, state, table }: RestoreRecord): boolean {
  return !table && mode !== 'copy' && state !== 'refused' && state !== 'aborted';
}

export function isAppliedUndo({ state, undo }: RestoreRecord): boolean {
  return state === 'finished' && undo?.decision === 'apply';
}

/** Puts a record last, in place of any with its id, and forgets old ones that changed nothing. */
export function withRecord(journal: Journal, latest: RestoreRecord): Journal {
  const others = journal.restores.filter(({ id }) => id !== latest.id);
  const side = others.filter((item) => !isHistory(item) && item.mode !== 'copy');
  // By this one, `status` knows that there may be side schemas.
  const loaded = side.findLast(
    ({ table, state, undo }) => table && state === 'finished' && undo?.decision !== 'nothing',
  );
  // Once its side schema is dropped, only this keeps an undo from running again.
  const undos = side.filter(isAppliedUndo).slice(-KEPT_UNDOS);
  const forgotten = side
    .slice(0, -KEPT_SIDE_RECORDS)
    .filter((item) => item !== loaded && !undos.includes(item));
  return { ...journal, restores: [...others.filter((item) => !forgotten.includes(item)), latest] };
}

/** One reading of the journal, which can be written back only if nobody else has written since. */
export interface OpenJournal {
  readonly journal: Journal;
  write(next: Journal): Promise<void>;
}

/** A ConfigMap that no Cluster owns. The lock and the progress are in it, so they change as one. */
export async function openJournal(api: ClusterApi, target: RestoreTarget): Promise<OpenJournal> {
  const { journal: name, journalLabels: labels } = namesOf(target);
  const at = ref(KINDS.configMap, name, target.namespace);
  const live: Live<ConfigMap> | undefined = await api.get(at);
  return {
    journal: parseJournal(live),
    async write(next): Promise<void> {
      const data = { [KEY]: JSON.stringify(next, null, 1) };
      const restored = next.restores.some(
        (item) => isHistory(item) && (item.fenced || item.spec || item.state === 'finished'),
      );
      // Never taken back: after an abort, too, an empty cluster must not take the old one's place.
      const annotations: Labels = restored ? { [ANNOTATIONS.restored]: 'true' } : {};
      await (live
        ? api.patch(live, {
            metadata: { resourceVersion: live.metadata.resourceVersion, annotations },
            data,
          })
        : api.create({ ...at, metadata: { ...at.metadata, labels, annotations }, data }));
    },
  };
}
