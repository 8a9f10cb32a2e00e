import type { Fields, Manifest, ObjectType } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { type Live, ref } from '../kubernetes/api';
import { GUARDED_AGAIN } from '../kubernetes/guarded-delete';
import { type Patience, type Pending, retrying, waitUntil, patienceOf } from '../runtime/wait';
import { Failure } from '../session/failure';
import type { Plan, RestoreTarget } from '../session/plan';
import type { Session } from '../session/session';
import {
  activeRecord,
  type Journal,
  openJournal,
  type OpenJournal,
  type RestoreRecord,
} from './journal';
import type { RestoreStepName } from './step-names';
import { storeRestore } from './stored-restore';

/**
 * A step must be safe to enter again at any point, since a run can be killed between any two
 * calls.
 */
export interface JournalledStep<Run extends LockedRun, Name = Run['record']['step']> {
  /** Stored in journals, so it never changes. */
  readonly name: Name;
  readonly says: string;
  readonly when?: (run: Run) => boolean;
  readonly act: (run: Run) => Promise<void>;
}

/** What the journal holds of any run, a restore or a rollout. */
export type RunRecord = Pick<
  RestoreRecord,
  'id' | 'state' | 'step' | 'runner' | 'endedAt' | 'outcome'
>;

/** One process's turn at a record of the journal. It may act until another process takes over. */
export abstract class LockedRun<Entry extends RunRecord = RunRecord> {
  /** What messages call it. */
  abstract readonly noun: 'Restore' | 'Undo' | 'Rollout';

  constructor(
    readonly session: Session,
    readonly database: RestoreTarget & Pick<Plan, 'environment'>,
    public record: Entry,
    /** For steps whose length depends on the size of the data. */
    readonly patience: Patience,
  ) {}

  /** Throws `TakenOver` once this process may no longer act. */
  abstract confirmLock(): Promise<OpenJournal>;

  protected abstract recordedIn(journal: Journal, record: Entry): Journal;

  async save(
    fields: Partial<Entry> | Partial<Omit<RunRecord, 'step'>>,
    edit = (journal: Journal): Journal => journal,
  ): Promise<void> {
    const next = { ...this.record, ...fields };
    await retrying(this.session, async () => {
      const { journal, write } = await this.confirmLock();
      await write(edit(this.recordedIn(journal, next)));
    });
    this.record = next;
  }

  enter(step: Entry['step']): Promise<void> {
    return this.save({ step } as Partial<Entry>);
  }

  /** Lands only on what was read, and only if the lock was ours after that reading. */
  async patch(
    object: Live,
    fields: Fields & { readonly metadata?: Fields },
    subresource?: 'status',
  ): Promise<void> {
    await this.confirmLock();
    const metadata = { ...fields.metadata, resourceVersion: object.metadata.resourceVersion };
    await this.session.api.patch(object, { ...fields, metadata }, subresource);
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
}

/** A turn at a restore. */
export abstract class JournalledRun<
  Cluster extends Manifest = Manifest,
  Name extends RestoreStepName = RestoreStepName,
> extends LockedRun<RestoreRecord & { step: Name }> {
  readonly noun = this.record.mode === 'undo' ? 'Undo' : 'Restore';
  /**
   * The kind that holds the data, and the label with its name that its operator puts on all it
   * makes.
   */
  abstract readonly clusterType: ObjectType;
  abstract readonly clusterLabel: string;

  constructor(
    session: Session,
    override readonly database: Plan & RestoreTarget,
    record: RestoreRecord,
    timeoutMinutes: number | undefined,
  ) {
    // `drive` refuses a step that a newer Keelson wrote.
    super(session, database, record as RestoreRecord & { step: Name }, patienceOf(timeoutMinutes));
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

  /** The store gets its record first, so that a run which is killed here writes it again. */
  override async end(state: 'finished' | 'refused' | 'aborted', outcome: string): Promise<void> {
    const endedAt = this.session.clock.now().toISOString();
    await retrying(this.session, () => this.confirmLock());
    await storeRestore(this.session, this.database, { ...this.record, state, endedAt });
    return this.save({ state, outcome, endedAt });
  }

  protected recordedIn(journal: Journal, next: RestoreRecord): Journal {
    const restores = journal.restores.map((record) => (record.id === next.id ? next : record));
    return { ...journal, restores };
  }

  /**
   * Annotations that make an abort's patch a change, so that one the ousted process still sends
   * fails. They also take back its consent to a deletion.
   */
  get abortStamp(): Fields {
    return this.record.aborting
      ? { ...GUARDED_AGAIN, [ANNOTATIONS.aborted]: this.record.runner }
      : {};
  }

  cluster(name: string): Promise<Live<Cluster> | undefined> {
    return this.session.api.get<Cluster>(ref(this.clusterType, name, this.database.namespace));
  }

  /** The Cluster that is being replaced, for as long as the journalled UID lives. */
  async oldCluster(): Promise<Live<Cluster> | undefined> {
    const { old } = this.record;
    const live = old && (await this.cluster(old.name));
    return live?.metadata.uid === old?.uid ? live : undefined;
  }
}
