// The steps that take one transaction back in the live database.
import type { DatabasePlan } from '../../../../charts/plans/rendering';
import { KINDS } from '../../../../core/manifest';
import { plural } from '../../../../core/problem';
import { valueAt } from '../../../../core/path';
import { isStandby } from '../../../../upstream/cnpg/state';
import type { Cluster } from '../../../../upstream/kubernetes/objects';
import { parseLsn } from '../../../../upstream/postgres/wal';
import type { RestoreRecord } from '../../../journal/journal';
import { type LiveCluster, ref } from '../../../kubernetes/api';
import { scratchName } from '../../../restore-common/marked-objects';
import { Failure } from '../../../session/failure';
import { listOne } from '../../../session/listing';
import type { Session } from '../../../session/session';
import { SIDE_SCHEMA_MARK } from '../../../session/tables';
import { LOCK_SECONDS, type UndoPreview, type UndoRequest } from '../../../session/undo';
import { primaryOf, primaryRuns, standbysOf } from '../../cluster/pods';
import { replayedTo } from '../../cluster/verify';
import { undoSchema } from '../describe';
import type { Run, Step } from '../run';
import { describeLoad } from './load-table';
import { recoverScratch, startScratch } from './recover';
import { verifyRecovery } from './verify';

export const undoneId = ({ entry }: RestoreRecord): string => String(valueAt(entry, 'to.before'));

export async function requireWritable(run: Run): Promise<LiveCluster> {
  const live = await run.oldCluster();
  if (live && !isStandby(live) && (await primaryRuns(run.session, live))) return live;
  const { environment, name } = run.database;
  throw new Failure(
    'ClusterUnhealthy',
    `undo writes to the live database, and no primary of ${name} takes writes; start it, or run ` +
      `"keelson restore ${environment} ${name} --before ${undoneId(run.record)}"`,
  );
}

/** What shows, in the live database, that this transaction has been undone. */
export function originOf(record: RestoreRecord): string {
  return `${SIDE_SCHEMA_MARK}undo of ${undoneId(record)}, committed at ${record.commit?.committedAt}`;
}

export async function undoRequestOf(
  session: Session,
  plan: DatabasePlan,
  record: RestoreRecord,
): Promise<UndoRequest> {
  const scratch = scratchName({ database: plan, record });
  const [copy, live] = [
    await session.api.get<Cluster>(ref(KINDS.cluster, scratch, plan.namespace)),
    await session.api.get<Cluster>(
      ref(KINDS.cluster, record.old?.name ?? plan.name, plan.namespace),
    ),
  ];
  const { database, skipConflicts = false, lockSeconds = LOCK_SECONDS } = record.undo ?? {};
  if (!copy || !live || live.metadata.uid !== record.old?.uid || database === undefined) {
    const name = copy ? record.old?.name : scratch;
    throw new Failure('ForeignCluster', `Cluster ${name} was deleted or replaced; abort this undo`);
  }
  return {
    ...{ from: primaryOf(copy), host: `${scratch}-rw`, database, skipConflicts, lockSeconds },
    ...{ to: primaryOf(live), standbys: await standbysOf(session, live) },
    ...{ schema: undoSchema(undoneId(record)), origin: originOf(record) },
  };
}

/** A restore since then may have left it out already, and rows without a key would be doubled. */
async function requireInLiveData(run: Run, live: LiveCluster): Promise<void> {
  if (run.recovery.source.serverName === run.restore.previous?.archive) return;
  const state = await run.session.postgres.state(primaryOf(live));
  const id = undoneId(run.record);
  const isSameSystem = state.systemId === run.record.point?.systemId;
  if (isSameSystem && replayedTo(state, run.record) > parseLsn(id)) return;
  const fault = `the live database does not descend from transaction ${id}`;
  throw new Failure(
    'TargetUnreachable',
    `${fault}, so there is nothing to take back; abort this undo`,
  );
}

export const extract: Step = {
  name: 'extract',
  says: 'recovering a temporary Cluster to just before the commit, and finding its rows',
  async act(run) {
    const { session, restore, recovery } = run;
    const live = await requireWritable(run);
    await requireInLiveData(run, live);
    // It recovers while the WAL is read.
    await startScratch(run);
    const listing = await listOne(session.archives, restore.plan, recovery.source);
    const source = { plan: restore.plan, archive: recovery.source, listing };
    const changes = await session.wal.changes(source, undoneId(run.record), primaryOf(live));
    const copy = await recoverScratch(run);
    await verifyRecovery(run, copy);
    await run.save({ undo: { database: await session.undo.extract(primaryOf(copy), changes) } });
  },
};

/** The command shows the rows, which no journal may hold, and comes back with a decision. */
export const awaitDecision: Step = {
  name: 'pause',
  says: 'stopping, so that you can look at the rows',
  when: ({ record }) => !record.undo?.decision,
  act: (run) => run.save({ state: 'paused' }),
};

function describeUndo({ schema, database }: UndoRequest, { tables }: UndoPreview): string {
  const sum = (count: 'deleted' | 'updated' | 'inserted' | 'conflicts'): number =>
    tables.reduce((total, table) => total + table[count], 0);
  const [all, skipped] = [sum('deleted') + sum('updated') + sum('inserted'), sum('conflicts')];
  return [
    `took back ${plural(all - skipped, 'row')} in ${plural(tables.length, 'table')}`,
    skipped > 0 && `, and skipped ${plural(skipped, 'conflict')}`,
    sum('updated') + sum('inserted') + skipped > 0 &&
      `. Schema ${schema} of database ${database} has the rows that it replaced, removed or skipped`,
  ]
    .filter(Boolean)
    .join('');
}

async function carryOut(run: Run): Promise<string> {
  const { undo } = run.session;
  const request = await undoRequestOf(run.session, run.restore.plan, run.record);
  if (run.record.undo?.decision === 'old-rows') {
    const schema = `${request.schema}_old_rows`;
    const origin = request.origin.replace('undo of', 'of the rows before');
    return describeLoad(run, await undo.loadOldRows({ ...request, schema, origin }));
  }
  if (await undo.isApplied(request.to, request)) return ALREADY_APPLIED;
  return describeUndo(request, await undo.apply(request));
}

const ALREADY_APPLIED = 'the transaction is taken back';

export const applyUndo: Step = {
  name: 'apply',
  says: 'writing the rows, in one transaction',
  when: ({ record }) => record.undo?.decision !== 'nothing',
  async act(run) {
    try {
      await run.save({ outcome: await carryOut(run) });
    } catch (error) {
      // What was agreed to may no longer be what would happen.
      if (error instanceof Failure && error.reason !== 'TakenOver')
        await run.save({ step: 'pause', undo: { database: run.record.undo?.database } });
      throw error;
    }
  },
};

/** For an abort, once the copy is gone: a transaction that was under way may still commit. */
export async function finishIfApplied(run: Run): Promise<boolean> {
  const { database, decision } = run.record.undo ?? {};
  const live = decision === 'apply' && (await run.oldCluster());
  if (!live || database === undefined) return false;
  const request = { database, origin: originOf(run.record) };
  if (!(await run.session.undo.isApplied(primaryOf(live), request))) return false;
  await run.end('finished', `it was too late to abort: ${ALREADY_APPLIED}`);
  return true;
}
