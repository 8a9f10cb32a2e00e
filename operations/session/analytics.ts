import type { PodRef } from '../kubernetes/api';

/** What the analytics user may do in one copy. */
export interface Access {
  /** The application's database, which holds the persistent schemas. */
  readonly database: string;
  readonly schemas: readonly string[];
  readonly readOnly: boolean;
}

/** A copy's primary, and the host at which other pods reach it. */
export interface Address {
  readonly pod: PodRef;
  readonly host: string;
}

/** In a running pod that has PostgreSQL's programs. */
export interface DumpFile {
  readonly pod: PodRef;
  readonly path: string;
}

export interface DumpRequest extends Pick<Access, 'database' | 'schemas'> {
  readonly from: Address;
  readonly seconds: number;
}

export interface Preparation extends Access {
  /** Of the analytics user. */
  readonly password: string;
  /** Grows with each attempt. The copy is left frozen under it. */
  readonly attempt: number;
  /** The copy in service, already frozen. */
  readonly from?: Address;
  /** In place of that: a dump, the schemas to take from it, and the new copy's own host. */
  readonly dump?: DumpFile & { readonly schemas: readonly string[]; readonly host: string };
  /** For the whole carry-over. */
  readonly seconds: number;
}

export interface CopiedSchemas {
  /** The schemas that existed in the old copy. Every row of their tables has arrived. */
  readonly schemas: readonly string[];
  readonly tables: number;
  readonly bytes: number;
  /** The first lines of errors that cost no rows, such as a view on a column that has gone. */
  readonly errors: readonly string[];
  /** The table that holds the statements which failed. */
  readonly leftBehind?: string;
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
  prepare(pod: PodRef, preparation: Preparation): Promise<CopiedSchemas | 'busy'>;
  /**
   * Stops the user's writes, not its reads. The copy thaws by itself once nobody prepares another
   * from it any more. False, and nothing is done, for an attempt that was thawed.
   */
  freeze(pod: PodRef, access: Access, attempt: number): Promise<boolean>;
  /** From now on only `thaw` ends the freeze. False if it has ended, so rows may have changed. */
  keepFrozen(pod: PodRef, access: Access, attempt: number): Promise<boolean>;
  /** Lets it write again, unless a later attempt has frozen the copy. */
  thaw(pod: PodRef, access: Access, attempt: number): Promise<void>;
  /** Bytes by name, of those that exist. */
  schemaSizes(
    pod: PodRef,
    database: string,
    schemas: readonly string[],
  ): Promise<Record<string, number>>;
  /** Stops no writes. `overtaken` means that another process is reading the schemas. */
  dump(file: DumpFile, request: DumpRequest): Promise<'done' | 'overtaken'>;
}
