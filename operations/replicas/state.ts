import * as z from 'zod';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS, replicaNames } from '../../core/names';
import { parseStored } from '../../project/files/stored-file';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { snapshotStart } from '../journal/journal';
import { type ClusterApi, type Live, ref } from '../kubernetes/api';
import { drillFormat } from '../records/format';
import { checkFormat } from '../session/checks';
import { extentFormat } from '../session/listing';

const time = z.iso.datetime();

/** What a Cluster was restored from. */
const contents = {
  /** The number of its attempt. It only grows, so a late call of an earlier attempt is refused. */
  number: z.number(),
  cluster: z.string(),
  archive: z.string(),
  backup: z.string(),
  /** The last WAL segment that was listed. Absent when exactly the backup was asked for. */
  walEnd: z.string().optional(),
  /** A hash of the settings that only a new copy can take on. */
  settings: z.string(),
  /** A hash of the checks that it passed. */
  checks: z.string().optional(),
};

const access = z.object({
  database: z.string(),
  schemas: z.array(z.string()).readonly(),
  readOnly: z.boolean(),
});

/** The result of copying the persistent schemas, which the step `carry` does. */
const carried = z.object({
  schemas: z.array(z.string()).readonly(),
  tables: z.number(),
  bytes: z.number(),
  errors: z.array(z.string()).readonly(),
  leftBehind: z.string().optional(),
  /** When the dump was taken, if they came from one. */
  dumpedAt: time.optional(),
});

/** Also an annotation of its Cluster, so that losing the state loses no copy. */
export const copyFormat = z.object({
  version: z.literal(1),
  ...contents,
  access,
  schemaBytes: z.number(),
  since: time,
});

/** The WAL that the archive's window needs, by the segments' numbers. */
const walWindow = z.object({
  segmentBytes: z.number(),
  runs: z.array(z.object({ timeline: z.number(), first: z.number(), last: z.number() })).readonly(),
  first: z.number(),
  /** Where the backup that is drilled begins. */
  newest: z.number(),
  last: z.number(),
});

const walPosition = z.object({
  archive: z.string(),
  /** The first and the last segment that were checked. */
  from: z.number(),
  through: z.string(),
  /** Where the reading of older WAL goes on. */
  again: z.number(),
  /** Each drill reads these damaged or missing ones, until they are sound or have left the window. */
  damaged: z.array(z.number()).readonly(),
});

const attempt = z.object({
  ...contents,
  runId: z.string(),
  step: z.enum(['create', 'check-wal', 'recover', 'verify', 'carry', 'switch']),
  startedAt: time,
  /** Only with `timeoutMinutes`. */
  deadline: time.optional(),
  size: z.string(),
  /** Those that the backup names. */
  tablespaces: z.array(z.string()).readonly().optional(),
  point: z.object({
    backup: z.string(),
    timeline: z.number(),
    systemId: z.string(),
    extent: extentFormat.optional(),
  }),
  /** With this, it does not restore its backup. */
  snapshot: snapshotStart.optional(),
  replayTo: z.string().optional(),
  /** A drill of an older backup, or of one that was asked for. It stops at `lsn`, if there is one. */
  isOlder: z.boolean().optional(),
  lsn: z.string().optional(),
  window: walWindow.optional(),
  bytes: z.number().optional(),
  hasCommitsUpTo: time.optional(),
  reachedLsn: z.string().optional(),
  results: z.array(checkFormat).readonly().optional(),
  restoreSeconds: z.number().optional(),
  checkSeconds: z.number().optional(),
  recoveryPointSeconds: z.number().optional(),
  sizes: z.record(z.string(), z.number()).optional(),
  access: access.optional(),
  carried: carried.optional(),
});

/** canopy's `RestoreVerification`. */
const report = z.looseObject({
  run_id: z.string(),
  outcome: z.enum(['success', 'failure']),
  observed_at: time,
  snapshot_id: z.string().optional(),
  error: z.string().optional(),
  health_details: z.looseObject({ restore_duration_sec: z.number().optional() }),
});

const keptReport = z.object({
  report,
  record: drillFormat.optional(),
  /** It has been copied to the ConfigMap that the alerts watch. */
  published: z.boolean(),
  /** By the name of the endpoint that has yet to take it. */
  unsent: z.record(
    z.string(),
    z.object({ tries: z.number(), retryAt: time, error: z.string().optional() }),
  ),
});

const stateFormat = z.looseObject({
  version: z.literal(1),
  lastNumber: z.number(),
  active: copyFormat.optional(),
  candidate: attempt.optional(),
  previous: z.array(z.object({ cluster: z.string(), removeAt: time })),
  /** The attempt under which the active copy may still be frozen. */
  frozenBy: z.number().optional(),
  /** The latest backups that passed a drill, as `archive/id`. */
  proved: z.array(z.string()),
  /** The last volume snapshot that an attempt ended with, and how. */
  snapshot: z.object({ name: z.string(), hasPassed: z.boolean() }).optional(),
  /** A hash of the checks that those passed. */
  provedWith: z.string().optional(),
  verifiedAt: time.optional(),
  /** The checks that the last drill of the newest backup could not run. */
  unproved: z.string().optional(),
  wal: walPosition.optional(),
  /** How many drills have passed since one took an older backup. */
  sinceOlder: z.number().optional(),
  /** It is repeated until it passes, or until its backup has left the window. */
  failedOlder: z
    .object({ backup: z.string(), lsn: z.string().optional(), error: z.string(), at: time })
    .optional(),
  /** The last read of the store. `question` is the `wantedHash` at that time. */
  looked: z.object({ at: time, question: z.string(), waits: z.string().optional() }).optional(),
  /** The last try at a dump, with the number of the latest attempt at that time. */
  dumped: z.object({ at: time, attempt: z.number(), error: z.string().optional() }).optional(),
  /** Its Clusters are fenced, since its entry demands what Keelson cannot do. */
  withheld: z.object({ at: time, reason: z.string() }).optional(),
  failures: z.number(),
  retryAt: time.optional(),
  reports: z.array(keptReport),
});

export type Copy = z.output<typeof copyFormat>;
export type Attempt = z.output<typeof attempt>;
export type Ended = Pick<Attempt, 'runId'> & Partial<Attempt>;
export type WalWindow = z.output<typeof walWindow>;
export type WalPosition = z.output<typeof walPosition>;
export type Report = z.output<typeof report>;
export type KeptReport = z.output<typeof keptReport>;
export type ReplicaState = z.output<typeof stateFormat>;
export type ReplicaRef = Pick<ReplicaPlan, 'name' | 'namespace'>;

/** Among the endpoints of `unsent`: the store of the source, which takes a drill's record. */
export const TO_STORE = 'store';

const STATE_KEY = 'state.json';

export const NEW_STATE: ReplicaState = {
  version: 1,
  lastNumber: 0,
  previous: [],
  proved: [],
  failures: 0,
  reports: [],
};

export function parseState(object?: ConfigMap): ReplicaState {
  if (!object) return NEW_STATE;
  const where = `ConfigMap ${object.metadata.namespace}/${object.metadata.name}`;
  return parseStored(object.data?.[STATE_KEY] ?? '', stateFormat, where);
}

export function parseAnnotation<T>(
  { metadata }: Live,
  key: string,
  format: z.ZodType<T>,
): T | undefined {
  const text = metadata.annotations?.[key];
  const where = `the annotation ${key} of ${metadata.namespace}/${metadata.name}`;
  return text === undefined ? undefined : parseStored(text, format, where);
}

export function readState(
  api: ClusterApi,
  { name, namespace }: ReplicaRef,
): Promise<Live<ConfigMap> | undefined> {
  return api.get<ConfigMap>(ref(KINDS.configMap, replicaNames.state(name), namespace));
}

export interface Owner {
  readonly plan: ReplicaRef;
  /** The ServiceAccount that the replica runs as. */
  readonly account: Live;
}

/** Owned by the replica's ServiceAccount, so that removing the replica deletes the object too. */
export function ownedByReplica({ plan, account }: Owner, name: string): Manifest['metadata'] {
  const ownerReferences = [
    { ...KINDS.serviceAccount, name: account.metadata.name, uid: account.metadata.uid },
  ];
  const labels = { [LABELS.replica]: plan.name };
  const metadata = { name, namespace: plan.namespace, labels, ownerReferences };
  return metadata;
}

/** Fails with a conflict if the ConfigMap has changed since `read`. */
export async function writeState(
  api: ClusterApi,
  owner: Owner,
  read: Live | undefined,
  state: ReplicaState,
): Promise<void> {
  const data = { [STATE_KEY]: JSON.stringify(state, null, 1) };
  const metadata = ownedByReplica(owner, replicaNames.state(owner.plan.name));
  await (read
    ? api.patch(read, { metadata: { resourceVersion: read.metadata.resourceVersion }, data })
    : api.create({ ...KINDS.configMap, metadata, data }));
}
