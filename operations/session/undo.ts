import type { PodRef } from '../kubernetes/api';
import type { LoadedTables, TableCopy } from './tables';
import type { RowChanges } from './wal';

/** `schema` receives the rows that are replaced, and `origin` then shows that the undo has run. */
export interface UndoRequest extends Omit<TableCopy, 'tables'> {
  /** The copy that was recovered to just before the commit, and the live primary. */
  readonly from: PodRef;
  readonly to: PodRef;
  readonly skipConflicts: boolean;
  readonly lockSeconds: number;
}

/** By column, each cut short. */
export type RowValues = Readonly<Record<string, string | null>>;

export interface TableUndo {
  readonly name: string;
  /** What the transaction did. A truncated or dropped table's rows count as deleted. */
  readonly deleted: number;
  readonly updated: number;
  readonly inserted: number;
  readonly truncated: boolean;
  readonly dropped: boolean;
  /** Rows as the transaction found and left them. Of an updated one, its key and what changed. */
  readonly samples: readonly { readonly before?: RowValues; readonly after?: RowValues }[];
  readonly conflicts: number;
  /** The first of those. */
  readonly conflictingRows: readonly { readonly row: RowValues; readonly reason: string }[];
}

export interface UndoPreview {
  readonly tables: readonly TableUndo[];
  /** Why it cannot be undone exactly. */
  readonly obstacles: readonly string[];
  /** What undo does not bring back. */
  readonly notices: readonly string[];
}

/** What `keelson undo` asks of the two servers. Each call is safe to repeat. */
export interface Undo {
  /** Sets the changed rows aside in the copy. Resolves to the database that has them. */
  extract(pod: PodRef, changes: RowChanges): Promise<string>;
  /** Changes nothing. */
  preview(request: UndoRequest): Promise<UndoPreview>;
  /** All or nothing. */
  apply(request: UndoRequest): Promise<UndoPreview>;
  /** Waits for an `apply` that still runs. */
  isApplied(pod: PodRef, request: Pick<UndoRequest, 'database' | 'origin'>): Promise<boolean>;
  /** Only loads the rows as the transaction found them. */
  loadOldRows(request: UndoRequest): Promise<LoadedTables>;
}

/** How long an undo waits for a lock, unless it is told otherwise. */
export const LOCK_SECONDS = 5;
