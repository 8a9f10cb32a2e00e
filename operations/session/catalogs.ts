import type { PodRef } from '../kubernetes/api';

export interface SubscriptionRef {
  readonly database: string;
  readonly name: string;
}

export interface Subscription extends SubscriptionRef {
  readonly enabled: boolean;
}

export interface Slot {
  readonly name: string;
  /** Only a logical slot has these three. */
  readonly database?: string;
  readonly plugin?: string;
  /** Its consumer has acknowledged everything before this LSN. */
  readonly confirmed?: string;
  readonly twoPhase?: boolean;
  /** PostgreSQL keeps it in step on the standbys. */
  readonly failover?: boolean;
  /** The WAL or the catalog rows that it needs are gone. */
  readonly invalid?: boolean;
}

/** What a server has beside its rows, and that a backup carries wrongly or not at all. */
export interface Catalogs {
  /** Those that have a slot on their publisher. */
  subscriptions(pod: PodRef): Promise<Subscription[]>;
  setEnabled(pod: PodRef, subscriptions: readonly SubscriptionRef[], on: boolean): Promise<void>;
  /**
   * The statements that empty the tables of a database's subscriptions, which may share some, and
   * load them anew. None if one of them uses two-phase commit, which forbids that.
   */
  reloadSql(pod: PodRef, database: string): Promise<string[]>;

  /** Without temporary ones. */
  slots(pod: PodRef): Promise<Slot[]>;
  /** Makes the primary's slot on its standby if that lacks it, and brings it as far as `confirmed`. */
  copySlot(primary: PodRef, standby: PodRef, slot: Slot): Promise<void>;
  /** A standby refuses this setting, so it follows the promotion. */
  setFailover(pod: PodRef, slot: SubscriptionRef): Promise<void>;
  dropSlots(pod: PodRef, names: readonly string[]): Promise<void>;

  /** Those that are not empty, as `database.schema.table`. `database.*` could not be read. */
  unloggedTables(pod: PodRef): Promise<string[]>;

  /** Each role's password hash and right to log in, as `setLogins` takes them. It is a secret. */
  logins(pod: PodRef): Promise<string>;
  /** A role that `logins` lacks can no longer log in. Resolves to the roles that changed. */
  setLogins(pod: PodRef, logins: string, except: readonly string[]): Promise<string[]>;

  /** Parts a copy from its source's subscriptions and jobs for good. */
  detach(pod: PodRef): Promise<void>;
  /** Removes every user mapping, and the passwords of all other roles than these. */
  removeCredentials(pod: PodRef, except: readonly string[]): Promise<void>;
}
