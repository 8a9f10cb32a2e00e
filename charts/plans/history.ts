import type { Immutable } from '../../core/manifest';
import { fitName, MAX_CLUSTER_NAME, stableNames } from '../../core/names';
import type { Archive, RecoveryTarget } from '../../upstream/cnpg/cluster-manifest';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import type { RestoreEntry, Target } from '../schema/restore';

/** One Cluster object in the life of a database, and the archive that it writes. */
export interface Generation {
  readonly cluster: string;
  readonly archive: string;
  /** What creates it. The first generation has none, unless it is a copy. */
  readonly recovery?: Recovery;
  /** Known only after a major upgrade. */
  readonly major?: number;
  /** Set for an adopted Cluster. `earlier` are its older archives. */
  readonly adopted?: { readonly earlier: readonly string[] };
}

/** The kind of entry of `restores` that has this setting. */
type EntryWith<Setting extends string> = Immutable<Extract<RestoreEntry, Record<Setting, unknown>>>;

export interface Recovery extends Omit<EntryWith<'to'>, 'mode' | 'from'> {
  readonly mode: 'switch' | 'in-place' | 'copy';
  readonly source: Archive;
  /** Whether the entry chose that archive by `from`. */
  readonly sourceIsNamed: boolean;
  /** Set only for a copy. */
  readonly keepCredentials?: boolean;
}

export interface Return extends EntryWith<'backTo'> {
  readonly mode: 'back';
}

/** A new major in the same Cluster. Its WAL starts over, so it needs an archive of its own. */
export interface Upgrade extends EntryWith<'upgradeTo'> {
  readonly mode: 'upgrade';
}

/** A period in which one generation serves, and the change that begins it. */
export interface HistoryEntry {
  readonly generation: Generation;
  readonly change?: Recovery | Return | Upgrade;
}

export type History = readonly [HistoryEntry, ...HistoryEntry[]];

export function currentEntry(history: History): HistoryEntry {
  return history.at(-1) ?? history[0];
}

/** The changes that a restore carries out, and that the journal therefore records. */
export function restoresOf(history: readonly HistoryEntry[]): (Recovery | Return)[] {
  return history.flatMap(({ change }) => (change && change.mode !== 'upgrade' ? change : []));
}

export function upgradesOf(history: readonly HistoryEntry[]): Upgrade[] {
  return history.flatMap(({ change }) => (change?.mode === 'upgrade' ? change : []));
}

export function generationFrom(
  history: readonly HistoryEntry[],
  from: string,
): Generation | undefined {
  const entry =
    history.find(({ generation }) => generation.archive === from) ??
    history.find(({ change }) => change?.id === from && change.mode !== 'back');
  const first = history[0]?.generation;
  const cameWithIt = first?.adopted?.earlier.includes(from);
  return entry?.generation ?? (first && cameWithIt ? { ...first, archive: from } : undefined);
}

/** Every archive of a history, the one in service last. */
export function archivesOf(history: History): string[] {
  const { earlier = [] } = history[0].generation.adopted ?? {};
  const names = [...earlier, ...history.map(({ generation }) => generation.archive)];
  return [...new Set(names.reverse())].reverse();
}

/** The Clusters that a switch took out of service. */
export function supersededClusters(history: History): string[] {
  const names = new Set(history.map(({ generation }) => generation.cluster));
  names.delete(currentEntry(history).generation.cluster);
  return [...names];
}

/** The ObjectStore of all its archives. */
export function objectStoreOf(name: string, { adopted }: Pick<Database, 'adopted'>): string {
  return adopted?.archive?.objectStore ?? name;
}

function nextHistoryEntry(
  name: string,
  database: Database,
  history: History,
  entry: RestoreEntry,
): HistoryEntry {
  const previous = currentEntry(history).generation;
  if ('backTo' in entry) {
    const earlier = history.findLast(({ generation }) => generation.cluster === entry.backTo);
    return { generation: earlier?.generation ?? previous, change: { ...entry, mode: 'back' } };
  }
  const archive = `${name}-${entry.id}`;
  if ('upgradeTo' in entry) {
    const generation = { ...previous, archive, major: entry.upgradeTo };
    return { generation, change: { ...entry, mode: 'upgrade' } };
  }
  const { from, ...settings } = entry;
  const read = (from === undefined ? undefined : generationFrom(history, from)) ?? previous;
  const recovery = {
    ...settings,
    sourceIsNamed: from !== undefined,
    source: { objectStore: objectStoreOf(name, database), serverName: read.archive },
  };
  const cluster = entry.mode === 'switch' ? fitName(archive, MAX_CLUSTER_NAME) : previous.cluster;
  const major = read.major && { major: read.major };
  return { generation: { cluster, archive, recovery, ...major }, change: recovery };
}

function follow(name: string, database: Database, first: HistoryEntry): History {
  return database.restores.reduce<History>(
    (history, entry) => [...history, nextHistoryEntry(name, database, history, entry)],
    [first],
  );
}

/** A database's names over time. Without its `copyOf`, which names never depend on. */
export function ownHistory(name: string, database: Database): History {
  const { adopted } = database;
  const { serverName: archive = name, earlier = [] } = adopted?.archive ?? {};
  const generation = adopted
    ? { cluster: adopted.cluster, archive, adopted: { earlier } }
    : { cluster: name, archive };
  return follow(name, database, { generation });
}

function copiedArchive(environment: Environment, copy: NonNullable<Database['copyOf']>): string {
  if (copy.database === undefined) return copy.archive?.serverName ?? '';
  const history = ownHistory(copy.database, entryOf(environment.databases, copy.database));
  const named = copy.from === undefined ? undefined : generationFrom(history, copy.from);
  return (named ?? currentEntry(history).generation).archive;
}

/** Follows from the environment alone, so rendering needs no cluster. */
export function historyOf(environment: Environment, name: string): History {
  const database = entryOf(environment.databases, name);
  const { copyOf } = database;
  if (!copyOf) return ownHistory(name, database);
  const { id, to, checks, acceptArchiveEnd, keepCredentials, timeoutMinutes } = copyOf;
  const recovery: Recovery = {
    id,
    mode: 'copy',
    to,
    source: {
      objectStore: stableNames.sourceStore(name),
      serverName: copiedArchive(environment, copyOf),
    },
    checks,
    physicalChecks: copyOf.physicalChecks,
    snapshots: copyOf.snapshots,
    sourceIsNamed: copyOf.from !== undefined,
    rehearse: false,
    pause: false,
    acceptArchiveEnd,
    keepCredentials,
    timeoutMinutes,
  };
  return follow(name, database, {
    generation: { cluster: name, archive: name, recovery },
    change: recovery,
  });
}

export function recoveryTarget(to: Target): RecoveryTarget | undefined {
  if (to === 'latest') return undefined;
  if ('time' in to) return { targetTime: to.time };
  if ('lsn' in to) return { targetLSN: to.lsn };
  if ('before' in to) return { targetLSN: to.before, exclusive: true };
  if ('name' in to) return { backupID: to.backup, targetName: to.name };
  // A backup alone would replay the archive to its end, the mistake included.
  return { backupID: to.backup, targetImmediate: true };
}
