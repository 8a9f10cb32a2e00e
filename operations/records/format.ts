// The record of one drill, restore or undo, as the store keeps it.
import * as z from 'zod';
import { checkFormat } from '../session/checks';

const time = z.iso.datetime();
const seconds = z.number().nonnegative();

const common = {
  version: z.literal(1),
  id: z.string(),
  startedAt: time,
  endedAt: time,
  /** For etcd there is no archive, and the backup is a snapshot. */
  archive: z.string().optional(),
  backup: z.string().optional(),
  /** What it started from, in place of a backup. */
  volumeSnapshot: z.string().optional(),
  checks: z.array(checkFormat).readonly(),
};

export const drillFormat = z.object({
  ...common,
  kind: z.literal('drill'),
  outcome: z.enum(['passed', 'incomplete', 'failed']),
  /** The replica that ran it. */
  replica: z.string().optional(),
  /** The end of the archive, the end of the backup, or a random moment after an older backup. */
  target: z.enum(['latest', 'backup', 'random']),
  /** The restored data has every commit up to `time`, and may have later ones. */
  reached: z
    .object({ lsn: z.string().optional(), revision: z.number().optional(), time: time.optional() })
    .optional(),
  /** Of the data. */
  bytes: z.number().optional(),
  /** From creating the copy until it was ready. */
  restoreSeconds: seconds.optional(),
  /** For the tables, indexes and pages. */
  checkSeconds: seconds.optional(),
  /** The longest that a commit waited for its WAL to reach the store, since the drill before. */
  recoveryPointSeconds: seconds.optional(),
  /** In seconds, as they were then. */
  objectives: z
    .object({ recoveryPoint: seconds.optional(), recoveryTime: seconds.optional() })
    .optional(),
});

const restoreFormat = z.object({
  ...common,
  kind: z.enum(['restore', 'undo']),
  outcome: z.enum(['finished', 'aborted']),
  mode: z.string(),
  /** What was asked for, in the journal's words. */
  request: z.string(),
});

export const recordFormat = z.discriminatedUnion('kind', [drillFormat, restoreFormat]);

export type DrillRecord = z.output<typeof drillFormat>;
export type StoredRecord = z.output<typeof recordFormat>;

/** Of two drills, the one that says how things stand. No older backup makes up for the newest. */
export function decisive(earlier: DrillRecord | undefined, later: DrillRecord): DrillRecord {
  const stands = earlier?.target === 'latest' && earlier.outcome === 'failed';
  return stands && later.target !== 'latest' ? earlier : later;
}

/** Not one from a volume snapshot: an objective must hold when only the store is left. */
export function timesRecovery({ target, restoreSeconds, volumeSnapshot }: DrillRecord): boolean {
  return target === 'latest' && restoreSeconds !== undefined && !volumeSnapshot;
}
