import type { PodRef } from '../cluster/api';

/** What the analytics user may do in one copy. */
export interface Access {
  /** The application's database, which holds the persistent schemas. */
  readonly database: string;
  readonly schemas: readonly string[];
  readonly readOnly: boolean;
}

export interface Preparation extends Access {
  /** Of the analytics user. */
  readonly password: string;
  /** Grows with each attempt. The copy is left frozen under it. */
  readonly attempt: number;
  /** The copy in service, already frozen, and the host at which the new one reaches it. */
  readonly from?: { readonly pod: PodRef; readonly host: string };
  /** For the whole carry-over. */
  readonly seconds: number;
}

export interface Carried {
  /** The schemas that existed in the old copy. Every row of their tables has arrived. */
  readonly schemas: readonly string[];
  readonly tables: number;
  readonly bytes: number;
  /** The first lines of errors that cost no rows, such as a view on a column that has gone. */
  readonly errors: readonly string[];
}

/**
 * SQL for replicas. Each call is safe to repeat, to kill, and to run late or beside another: two
 * processes may advance one replica.
 */
export interface Analytics {
  /** Bytes by name, without the templates. */
  databaseSizes(pod: PodRef): Promise<Record<string, number>>;
  /**
   * Confines the user in a new copy, and gives it its schemas. Once that has succeeded, it only
   * returns the same answer. `busy` means that another process is at it.
   */
  prepare(pod: PodRef, preparation: Preparation): Promise<Carried | 'busy'>;
  /** Stops the user's writes, not its reads. Does nothing for an attempt that was thawed. */
  freeze(pod: PodRef, access: Access, attempt: number): Promise<void>;
  /** Lets it write again, unless a later attempt has frozen the copy. */
  thaw(pod: PodRef, access: Access, attempt: number): Promise<void>;
}
