import type { Recovery } from '../../charts/history';
import { KINDS } from '../../constructs/kinds';
import type { Fields } from '../../constructs/manifest';
import { type Live, ref } from '../cluster/api';
import type { ClusterObject, LiveCluster } from '../cluster/live-objects';
import { Failure } from '../failure';
import type { DatabaseRef } from '../serving';
import type { Session } from '../session';
import { type Patience, type Pending, retrying, waitUntil } from '../wait';
import {
  activeRecord,
  type Journal,
  openJournal,
  type OpenJournal,
  type RestoreRecord,
} from './journal';
import type { Restore } from './restore';

const ABORTED = 'keelson.dev/aborted';

/** A step must be safe to enter again at any point, since a run can be killed between any two calls. */
export interface Step {
  /** Stored in journals, so it never changes. */
  readonly name: string;
  readonly says: string;
  readonly when?: (run: Run) => boolean;
  readonly act: (run: Run) => Promise<void>;
}

/** One process's turn at a restore. It holds the lock until another process takes over. */
export class Run {
  constructor(
    readonly session: Session,
    readonly restore: Restore,
    public record: RestoreRecord,
    /** Goes on past a pause. */
    readonly proceed = false,
  ) {}

  get database(): DatabaseRef {
    return this.restore.plan;
  }

  /** With the source that the journal fixed when the restore began. */
  get recovery(): Recovery {
    const { change } = this.restore;
    if (change.mode === 'back') throw new Error('going back recovers nothing');
    return { ...change, source: this.record.source ?? change.source };
  }

  /** For steps whose length depends on the size of the database. */
  get patience(): Patience {
    return { seconds: this.restore.change.timeoutMinutes * 60 };
  }

  /** Throws if another process has taken the restore over, or ended it. */
  async confirmLock(): Promise<OpenJournal> {
    const opened = await openJournal(this.session.api, this.database);
    const { id, runner } = this.record;
    if (opened.journal.restores.some((record) => record.id === id && record.runner === runner))
      return opened;
    const successor = activeRecord(opened.journal) ? 'is carrying on with it' : 'has ended it';
    throw new Failure('TakenOver', `another process took over restore "${id}" and ${successor}`);
  }

  async save(
    fields: Partial<RestoreRecord>,
    edit = (journal: Journal): Journal => journal,
  ): Promise<void> {
    const next = { ...this.record, ...fields };
    await retrying(this.session, async () => {
      const { journal, write } = await this.confirmLock();
      const restores = journal.restores.map((record) => (record.id === next.id ? next : record));
      await write(edit({ ...journal, restores }));
    });
    this.record = next;
  }

  /** Lands only on what was read, and only if the lock was ours after that reading. */
  async patch(object: Live, fields: Fields & { readonly metadata?: Fields }): Promise<void> {
    await this.confirmLock();
    const { resourceVersion } = object.metadata;
    await this.session.api.patch(object, {
      ...fields,
      metadata: { ...fields.metadata, resourceVersion },
    });
  }

  /** Annotations that make an abort's patch a change, so that one the ousted process still sends fails. */
  get abortStamp(): Fields {
    return this.record.aborting ? { [ABORTED]: this.record.runner } : {};
  }

  end(state: 'finished' | 'refused' | 'aborted', outcome: string): Promise<void> {
    return this.save({ state, outcome, endedAt: this.session.clock.now().toISOString() });
  }

  /** Repeats an attempt for as long as this process holds the lock. */
  until<T>(patience: Patience, attempt: () => Promise<T | Pending>): Promise<T> {
    return waitUntil(this.session, patience, async () => {
      await this.confirmLock();
      return attempt();
    });
  }

  cluster(name: string): Promise<LiveCluster | undefined> {
    return this.session.api.get<ClusterObject>(ref(KINDS.cluster, name, this.database.namespace));
  }

  /** The Cluster that is being replaced, for as long as the journalled UID lives. */
  async oldCluster(): Promise<LiveCluster | undefined> {
    const { old } = this.record;
    const live = old && (await this.cluster(old.name));
    return live?.metadata.uid === old?.uid ? live : undefined;
  }

  /** The Cluster that this restore verifies and serves. */
  async newCluster(): Promise<LiveCluster> {
    const { cluster: name } = this.restore.generation;
    const live = await this.cluster(name);
    if (live && live.metadata.uid === this.record.clusterUid && !live.metadata.deletionTimestamp)
      return live;
    throw new Failure(
      'ForeignCluster',
      `Cluster ${name} was deleted or replaced by someone else; abort this restore`,
    );
  }
}
