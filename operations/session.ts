import type { Labels } from '../constructs/manifest';
import type { Archives } from './archive/listing';
import type { ClusterApi } from './cluster/api';
import { Connection } from './cluster/connection';
import type { EtcdMembers } from './etcd/members';
import type { SnapshotStores } from './etcd/snapshot-store';
import type { Plan } from './plan';
import type { Analytics } from './postgres/analytics';
import type { Catalogs } from './postgres/catalogs';
import type { Postgres } from './postgres/postgres';

export interface Clock {
  now(): Date;
  sleep(seconds: number): Promise<void>;
}

/** All that an operation can touch, so that a test can stand in for any of it. */
export interface Session {
  readonly api: ClusterApi;
  readonly postgres: Postgres;
  readonly catalogs: Catalogs;
  readonly analytics: Analytics;
  readonly archives: Archives;
  readonly snapshots: SnapshotStores;
  readonly storeFiles: StoreFiles;
  readonly members: EtcdMembers;
  readonly clock: Clock;
  readonly progress: (line: string) => void;
}

/** Writes, and then returns those of `read` that exist. A store that cannot be read throws. */
export type StoreFiles = (plan: Plan, read: readonly string[], write: Labels) => Promise<Labels>;

export interface LiveSession extends Session {
  readonly connection: Connection;
}
