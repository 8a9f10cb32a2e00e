import { quantity } from '../../core/quantity';
import { daysOfRetention } from '../../core/time';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import type { History } from './history';

/** What operations know of a database's volume snapshots. */
export interface SnapshotPlan {
  readonly keep: number;
  /** The retention of its backups. The store need not keep the WAL of an older snapshot. */
  readonly days?: number;
  readonly standbysAboveBytes: number;
  readonly hasCronJob: boolean;
}

/** Which snapshots are a database's, and which of them stay. A CronJob's argument holds it. */
export interface Expiry extends Pick<SnapshotPlan, 'keep' | 'days'> {
  readonly namespace: string;
  /** Of every generation. */
  readonly clusters: readonly string[];
}

export function snapshotPlan(
  { commandImage }: Environment,
  { backup }: Database,
): SnapshotPlan | undefined {
  if (!backup || !backup.snapshots) return undefined;
  const { keep, standbysAbove } = backup.snapshots;
  return {
    keep,
    days: daysOfRetention(backup.retention),
    standbysAboveBytes: quantity(standbysAbove) ?? 0,
    hasCronJob: commandImage !== undefined,
  };
}

const clustersOf = (history: History): string[] => [
  ...new Set(history.map(({ generation }) => generation.cluster)),
];

/** Once the file asks for no snapshots, none stays. */
export function expiryOf({
  namespace,
  history,
  volumeSnapshots,
}: {
  readonly namespace: string;
  readonly history: History;
  readonly volumeSnapshots?: SnapshotPlan;
}): Expiry {
  const { keep = 0, days } = volumeSnapshots ?? {};
  return { namespace, clusters: clustersOf(history), keep, days };
}

/** A claim can be made only from a snapshot in its own namespace. */
export function hasSnapshotsIn(namespace: string, source: Database): boolean {
  return source.namespace === namespace && Boolean(source.backup && source.backup.snapshots);
}
