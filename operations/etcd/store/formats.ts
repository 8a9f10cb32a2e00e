import { z } from 'zod';
import type { Immutable } from '../../../core/manifest';
import { UserError } from '../../../core/problem';
import type { DrillJob, SnapshotFolder, SnapshotJob } from '../../../upstream/etcd/etcd-manifest';
import type { SnapshotRecord } from '../../session/snapshot-store';

const text = z.string().min(1);

const record: z.ZodType<SnapshotRecord> = z.object({
  version: z.literal(1),
  name: text,
  uri: text,
  bytes: z.int().positive(),
  checksum: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  revision: z.int().positive(),
  keys: z.int().nonnegative(),
  etcdVersion: text,
  auth: z.boolean(),
  takenAt: z.iso.datetime({ offset: true }),
  generation: text.optional(),
  clusterUid: text.optional(),
  startedAnew: z.literal(true).optional(),
});

const folder: z.ZodType<SnapshotFolder> = z.object({
  endpoint: text,
  bucket: text,
  prefix: text,
  region: text.optional(),
  forcePathStyle: z.boolean(),
  credentialsSecret: text,
});

const job: z.ZodType<SnapshotJob> = z.object({
  version: z.literal(1),
  environment: text.optional(),
  name: text,
  namespace: text,
  folder,
  keep: z.int().positive().optional(),
  pinned: z.array(text),
});

const drillJob: z.ZodType<DrillJob> = z.object({
  version: z.literal(1),
  environment: text,
  name: text,
  namespace: text,
  folder,
  commandImage: text,
  etcdImage: text,
  imagePull: z.object({
    policy: z.enum(['Always', 'IfNotPresent', 'Never']).optional(),
    secrets: z.array(text).optional(),
  }),
  rootSecret: text.optional(),
  objectives: z
    .object({ recoveryPoint: z.number(), recoveryTime: z.number() })
    .partial()
    .optional(),
});

const request = z.object({
  version: z.literal(1),
  folder,
  call: z.discriminatedUnion('method', [
    z.object({ method: z.literal('ensureBucket') }),
    z.object({
      method: z.literal('files'),
      read: z.union([z.array(text), z.object({ after: text, before: text })]),
      write: z.record(text, text),
    }),
    z.object({ method: z.literal('list') }),
    z.object({ method: z.literal('examine'), name: text }),
    z.object({ method: z.literal('download'), name: text, checksum: text, file: text }),
    z.object({ method: z.literal('record'), record }),
    z.object({ method: z.literal('remove'), names: z.array(text) }),
  ]),
});

export type StoreRequest = Immutable<z.infer<typeof request>>;
export type StoreCall = StoreRequest['call'];

function fromJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function parseArgument<T>(schema: z.ZodType<T>, json: string): T {
  const value = fromJson(json);
  if (value === undefined) throw new UserError("the agent's argument is not JSON");
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    [path.join('.'), message].filter(Boolean).join(': '),
  );
  throw new UserError(
    `the agent cannot use its argument (${problems.join('; ')}); ` +
      'use the image of the release that rendered the environment',
  );
}

/** Nothing, unless it is a whole record of a format that this release knows. */
export function parseRecord(json: string): SnapshotRecord | undefined {
  return record.safeParse(fromJson(json)).data;
}

export function parseSnapshotJob(json: string): SnapshotJob {
  return parseArgument(job, json);
}

export function parseDrillJob(json: string): DrillJob {
  return parseArgument(drillJob, json);
}

export function parseStoreRequest(json: string): StoreRequest {
  return parseArgument(request, json);
}
