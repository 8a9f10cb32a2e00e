import type { PodRef } from '../kubernetes/api';

export interface TableName {
  /** With its schema, and quoted where SQL needs that. */
  readonly qualified: string;
  readonly schema: string;
  readonly name: string;
}

export interface Table extends TableName {
  readonly owner: string;
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly primaryKey?: readonly string[];
  /** The relation to read, if only some of its rows are wanted. */
  readonly rowsIn?: string;
  readonly rowSecurity: boolean;
  /** Row-level security binds the owner too. */
  readonly forced: boolean;
  /** The table itself, or one of its partitions or children, if its rows are in no backup. */
  readonly notBackedUp?: { readonly qualified: string; readonly is: 'unlogged' | 'foreign' };
}

/** What a name that the user gave stands for. */
export interface Lookup {
  readonly given: string;
  readonly table?: Table;
  /** With no such table, those that may have been meant, the likeliest first. */
  readonly near: readonly string[];
}

/** Starts the comment of a side schema. Stored in databases, so it never changes. */
export const SIDE_SCHEMA_MARK = 'Keelson restore ';

export interface TableCopy {
  readonly database: string;
  readonly tables: readonly Table[];
  /** The new schema that receives them. */
  readonly schema: string;
  /** Becomes the schema's comment, by which a second attempt knows the first one's work. */
  readonly origin: string;
  /** Where the live primary reaches the recovered copy. */
  readonly host: string;
  /** The live primary's replicas, which need room for the rows too. */
  readonly standbys: readonly PodRef[];
}

export interface LoadedTables {
  readonly tables: readonly {
    readonly name: string;
    readonly rows: number;
    /** How many of them the live table lacks: by its primary key, or else by all their values. */
    readonly lacked: number;
    readonly superuserOnly: boolean;
  }[];
  /** A publication covers every table of the database, and so these. */
  readonly published: boolean;
}

export interface SideSchema {
  readonly database: string;
  /** This and `tables` are quoted where SQL needs that. */
  readonly schema: string;
  readonly tables: readonly string[];
}

/** What `keelson restore --table` asks of a server. */
export interface Tables {
  findTables(pod: PodRef, database: string, names: readonly string[]): Promise<Lookup[]>;
  /** All or nothing, and safe to repeat. */
  copyTables(from: PodRef, to: PodRef, copy: TableCopy): Promise<LoadedTables>;
  /** Those of every database on the server. */
  sideSchemas(pod: PodRef): Promise<SideSchema[]>;
}
