import type { DatabasePlan } from '../../charts/plans/rendering';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';
import type { PodRef } from '../kubernetes/api';
import type { ArchiveReader, LineOfWal, Listing } from './listing';

export interface WalPlace {
  readonly plan: ArchiveReader;
  readonly archive: Archive;
}

/** An archive, and what it held when it was last listed. */
export interface WalSource extends WalPlace {
  readonly plan: DatabasePlan;
  readonly listing: Listing;
}

export interface TransactionQuery {
  /** In PostgreSQL's form. */
  readonly since: string;
  readonly until: string;
  /** `until` is only this machine's clock, so later commits are listed too. */
  readonly isOpen?: boolean;
  readonly database?: string;
  readonly tables: readonly string[];
  readonly limit: number;
  /** A server that wrote this archive. Without one, the names of tables are read from a backup. */
  readonly names?: PodRef;
}

export interface TableChanges {
  readonly name: string;
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
  readonly truncated: boolean;
  readonly dropped: boolean;
  readonly droppedColumns?: readonly string[];
  /** Those that changed. Their rows are counted here too. */
  readonly partitions?: readonly TableChanges[];
}

export interface Transaction {
  /** The LSN of its commit. */
  readonly id: string;
  readonly xid: number;
  readonly committedAt: string;
  readonly database: string;
  readonly tables: readonly TableChanges[];
  readonly dropsDatabase?: true;
  /** It began in WAL that the archive lacks, so it may have changed more. */
  readonly partial?: true;
}

export interface Transactions {
  /** The most destructive first. */
  readonly transactions: readonly Transaction[];
  /** How many changed a table in that period. */
  readonly total: number;
  /** The changed rows in equal parts of the period. */
  readonly chart: readonly number[];
  /** What the list may lack. */
  readonly notices: readonly string[];
}

export interface Commit {
  readonly xid: number;
  readonly committedAt: string;
  readonly isPrepared: boolean;
  /** Of the commit before it, if the archive has one. */
  readonly previousXid?: number;
}

/** What one transaction changed, by the places of the rows. */
export interface RowChanges {
  /** Its own, and those of its savepoints that were not rolled back. */
  readonly xids: readonly number[];
  /** An OID, or 0 if it changed only what all databases share. */
  readonly database: number;
  readonly files: readonly {
    readonly filenode: number;
    /** An OID, where the WAL says it. It always does for a file that the transaction made. */
    readonly table?: number;
    /** How many rows left for another partition. */
    readonly moves: number;
    /** `old new count`. A place is block × 65536 + offset, and 0 where there is no such row. */
    readonly runs: readonly string[];
  }[];
  readonly events: readonly {
    readonly word:
      | 'created'
      | 'dropped'
      | 'droppedColumn'
      | 'dropsDatabase'
      | 'rewritten'
      | 'truncated'
      | 'unread';
    readonly table: number;
    readonly name: string;
  }[];
  /** Of the changed files, those that were read as catalogs. */
  readonly followed: readonly number[];
}

/** Segments are given by their numbers. */
export interface WalCheck {
  readonly ranges: readonly (readonly [first: number, last: number])[];
  /** From this segment on, it compares the times of commits with those of the uploads. */
  readonly measureFrom: number;
  readonly major: number;
  readonly systemId: string;
  /** An LSN in decimal. `lastCommit` is none after it. */
  readonly until: string;
  /** It stops reading after this long. */
  readonly seconds: number;
}

export interface WalChecked {
  /** For each range: how many segments were read, and the last of them. */
  readonly ranges: readonly { read: number; through?: number; isWhole: boolean }[];
  readonly damaged: readonly number[];
  /** In seconds, from a commit to the upload of its segment. */
  readonly longestWait?: number;
  readonly lastCommit?: string;
}

/** Reads what is inside an archive's WAL. */
export interface Wal {
  /** Verifies each page's header and each record's CRC. */
  check(place: WalPlace, line: LineOfWal, query: WalCheck): Promise<WalChecked>;
  transactions(source: WalSource, query: TransactionQuery): Promise<Transactions>;
  /** Throws unless a transaction commits at that LSN. */
  commit(source: WalSource, lsn: string): Promise<Commit>;
  /** `names` says where the catalogs lie, in case they were rewritten. */
  changes(source: WalSource, lsn: string, names: PodRef): Promise<RowChanges>;
}
