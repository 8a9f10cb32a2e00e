// The journal's key `rollouts`. Restores carry it along unread, so nothing in it can block one.
import * as z from 'zod';
import { stableNames } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { parseStored } from '../../../project/files/stored-file';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import type { Journal } from '../../journal/journal';
import type { RestoreTarget } from '../../session/plan';

/** The Cluster, if there was one, and its pods, by UID. A pod has been restarted once it is not among these. */
const census = z.object({ cluster: z.string().optional(), pods: z.array(z.string()) });

const replacement = z.object({
  /** Such as `storage to 10Gi of class fast`. */
  change: z.string(),
  /** The file's Cluster, cut down to its volumes and their ceilings. */
  wanted: z.record(z.string(), z.unknown()) as z.ZodType as z.ZodType<ClusterManifest>,
  /** How many instances it had before one was added. */
  instances: z.number(),
  /** The UIDs of the claims that are to go. */
  old: z.array(z.string()),
  /** Written before an instance is deleted. It holds UIDs, since the operator reuses names. */
  retiring: z.object({ name: z.string(), pod: z.string(), claims: z.array(z.string()) }).optional(),
});

const record = z.looseObject({
  id: z.string(),
  /** The file's token, if that is what it runs for. */
  token: z.string().optional(),
  /** As named on the command line. */
  promote: z.string().optional(),
  /** Without, it is a switchover alone. */
  restart: z.boolean(),
  state: z.enum(['running', 'failed', 'finished', 'refused', 'aborted']),
  step: z.string(),
  runner: z.string(),
  startedAt: z.string(),
  endedAt: z.string().optional(),
  outcome: z.string().optional(),

  before: census.optional(),
  /** The last primary whose taking over was checked. */
  primary: z.string().optional(),
  /** Written before it is asked for, and removed once it has been checked. */
  switchover: z.object({ to: z.string(), marker: z.string() }).optional(),
  /** The last that we promoted. */
  promoted: z.string().optional(),
  warnings: z.array(z.string()).optional(),
  /** With this, it replaces instances and their volumes instead of restarting them. */
  volumes: replacement.optional(),
});

const format = z.looseObject({
  version: z.literal(1),
  /** The last token that needs nothing more. */
  settled: z.string().optional(),
  /** What ran when Pulumi first saw a token, before it changed anything. */
  noted: z.object({ token: z.string(), before: census }).optional(),
  last: record.optional(),
});

export type Replacement = z.output<typeof replacement>;
export type RolloutRecord = z.output<typeof record>;
export type Rollouts = z.output<typeof format>;

export function rolloutsIn({ rollouts }: Journal, { name, namespace }: RestoreTarget): Rollouts {
  if (rollouts === undefined) return { version: 1 };
  const where = `"rollouts" in ConfigMap ${namespace}/${stableNames.journal(name)}`;
  return parseStored(JSON.stringify(rollouts), format, where);
}

export function unfinishedRollout({ last }: Rollouts): RolloutRecord | undefined {
  return last?.state === 'running' || last?.state === 'failed' ? last : undefined;
}

/** Looks before it parses, so that a record which cannot be read holds up no restore. */
export function unfinishedReplacement(
  journal: Journal,
  subject: RestoreTarget,
): RolloutRecord | undefined {
  const isOne = valueAt(journal, 'rollouts.last.volumes') !== undefined;
  return isOne && valueAt(journal, 'rollouts.version') === 1
    ? unfinishedRollout(rolloutsIn(journal, subject))
    : undefined;
}

/** An abort settles the token too, or the next `pulumi up` would begin it again. */
export function withRollout(
  journal: Journal,
  subject: RestoreTarget,
  last: RolloutRecord,
): Journal {
  const rollouts = { ...rolloutsIn(journal, subject), last };
  if (last.token !== undefined && (last.state === 'finished' || last.state === 'aborted')) {
    rollouts.settled = last.token;
    if (rollouts.noted?.token === last.token) rollouts.noted = undefined;
  }
  return { ...journal, rollouts };
}
