import { daysOfRetention, DAY } from '../../core/time';
import type { DeclaredReplica } from '../plans/declared-replica';
import { currentEntry, ownHistory } from '../plans/history';
import type { ReplicaPlan } from '../plans/replica-plan';
import { hasSnapshotsIn } from '../plans/snapshots';
import { RECOVERY_LIMITS } from '../postgres/checks/recovery-limits';
import { applicationDatabase } from '../postgres/identity';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { type ArchiveLocation, replicaLocation } from '../stores/archive-location';

/** What is known of the server that wrote a replica's archive. */
export interface ReplicaSource
  extends
    Pick<Database, 'postgres' | 'image' | 'parameters' | 'preloadLibraries'>,
    Pick<ReplicaPlan, 'writer' | 'hasSnapshots' | 'backup' | 'database' | 'sourceSize' | 'window'> {
  readonly location: ArchiveLocation;
  readonly serverName: string;
  readonly backupSchedule?: string;
}

/** Failover slots need standbys, and the source's jobs are not a copy's to run. */
const OF_THE_SOURCE_ALONE = /^(pg_failover_slots\.|cron\.launch_active_jobs$)/i;

/** Other parameters are tuned for the source's size, so a copy leaves them out. */
function isNeededByData(parameter: string): boolean {
  const ofExtension = parameter.includes('.') && !OF_THE_SOURCE_ALONE.test(parameter);
  return ofExtension || RECOVERY_LIMITS.includes(parameter.toLowerCase());
}

/** Its retention is unknown, and a backup that is kept beyond that has no WAL after it. */
const FOREIGN_WINDOW = 7 * DAY;

/** Barman counts a month as 31 days. */
function retentionSeconds(retention?: string): number | undefined {
  const days = daysOfRetention(retention);
  return days && days * DAY;
}

/** Nothing, if there is no archive that CloudNativePG could read. */
export function sourceOf(
  environment: Environment,
  replica: DeclaredReplica,
): ReplicaSource | undefined {
  const { source } = replica;
  const location = replicaLocation(environment, replica);
  if (location && 'archive' in source) {
    const { postgres, image, backup } = source;
    return {
      location,
      serverName: source.archive.serverName,
      postgres,
      image,
      backup,
      parameters: {},
      preloadLibraries: [],
      database: source.applicationDatabase,
      sourceSize: source.size,
      window: FOREIGN_WINDOW,
    };
  }
  if (!location || !('database' in source)) return undefined;
  const database = entryOf(environment.databases, source.database);
  const { cluster, archive } = currentEntry(ownHistory(source.database, database)).generation;
  const parameters = Object.entries(database.parameters).filter(([key]) => isNeededByData(key));
  return {
    location,
    serverName: archive,
    postgres: database.postgres,
    image: database.image,
    backup: source.backup,
    parameters: Object.fromEntries(parameters),
    preloadLibraries: database.preloadLibraries,
    database: applicationDatabase(environment, source.database).database,
    sourceSize: database.storage.size,
    writer: { cluster, namespace: database.namespace },
    ...(hasSnapshotsIn(replica.namespace, database) && { hasSnapshots: true }),
    window: database.backup ? retentionSeconds(database.backup.retention) : undefined,
    backupSchedule: database.backup ? database.backup.schedule : undefined,
  };
}
