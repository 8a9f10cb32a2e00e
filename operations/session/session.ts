import type { ClusterApi } from '../kubernetes/api';
import type { Activity } from './activity';
import type { Analytics } from './analytics';
import type { Catalogs } from './catalogs';
import type { Archives } from './listing';
import type { EtcdMembers } from './members';
import type { Physical } from './physical';
import type { Postgres } from './postgres';
import type { SnapshotStores } from './snapshot-store';
import type { StoreFiles } from './store-files';
import type { Undo } from './undo';
import type { Wal } from './wal';

export interface Clock {
  now(): Date;
  sleep(seconds: number): Promise<void>;
}

export interface StepView {
  readonly title: string;
  /** What the steps after it will do, as far as that is known yet. */
  readonly coming: readonly string[];
}

/** All that an operation can touch, so that a test can stand in for any of it. */
export interface Session {
  readonly api: ClusterApi;
  readonly postgres: Postgres;
  readonly catalogs: Catalogs;
  readonly analytics: Analytics;
  readonly archives: Archives;
  readonly wal: Wal;
  readonly undo: Undo;
  readonly physical: Physical;
  readonly activity: Activity;
  readonly snapshots: SnapshotStores;
  readonly storeFiles: StoreFiles;
  readonly members: EtcdMembers;
  readonly clock: Clock;
  readonly progress: (line: string) => void;
  /** Shows a step while it acts. Without this, its title is a line of progress. */
  readonly showStep?: (step: StepView, act: () => Promise<void>) => Promise<void>;
}
