// A transaction as the program that reads WAL lists it, and as Keelson shows it.
import { groupBy } from '../../../core/group-by';
import type { TableChanges, Transaction } from '../../session/wal';

interface ListedTable {
  readonly name: string;
  /** The partitioned table at the top, or else itself. */
  readonly root: string;
  readonly counts: readonly [inserted: number, updated: number, deleted: number, moved: number];
  readonly events: readonly (readonly [word: string, detail?: string | number])[];
}

export interface Listed extends Pick<Transaction, 'id' | 'xid' | 'database' | 'dropsDatabase'> {
  readonly time: number;
  readonly isPartial: boolean;
  readonly tables: readonly ListedTable[];
}

function changesOf(name: string, parts: readonly ListedTable[]): TableChanges {
  const sum = (column: 0 | 1 | 2 | 3): number =>
    parts.reduce((total, { counts }) => total + counts[column], 0);
  const events = parts.flatMap((part) => part.events);
  const own = parts.find((part) => part.name === name)?.events ?? [];
  const columns = own.flatMap(([word, column]) => (word === 'droppedColumn' ? String(column) : []));
  const partitions = parts.filter((part) => part.name !== name);
  // A row that changes partition leaves the one and enters the other. Its table has an update.
  const moved = partitions.length > 0 ? sum(3) : 0;
  return {
    name,
    inserted: Math.max(0, sum(0) - moved),
    updated: sum(1) + moved,
    deleted: sum(2) + sum(3) - moved,
    truncated: events.some(([word]) => word === 'truncated'),
    dropped: own.some(([word]) => word === 'dropped'),
    ...(columns.length > 0 && { droppedColumns: columns }),
    ...(partitions.length > 0 && {
      partitions: worstFirst(partitions.map((part) => changesOf(part.name, [part]))),
    }),
  };
}

function worstFirst(tables: readonly TableChanges[]): TableChanges[] {
  const isLost = (table: TableChanges): number => Number(table.dropped || table.truncated);
  return tables.toSorted(
    (one, other) =>
      isLost(other) - isLost(one) ||
      other.deleted + other.updated - one.deleted - one.updated ||
      other.inserted - one.inserted ||
      one.name.localeCompare(other.name),
  );
}

export function transactionOf(listed: Listed, committedAt: string): Transaction {
  const { id, xid, database, dropsDatabase, isPartial } = listed;
  const byRoot = [...groupBy(listed.tables, ({ root }) => root)];
  return {
    id,
    xid,
    committedAt,
    database,
    tables: worstFirst(byRoot.map(([name, parts]) => changesOf(name, parts))),
    ...(dropsDatabase && { dropsDatabase }),
    ...(isPartial && { partial: true }),
  };
}
