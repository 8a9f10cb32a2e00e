import { parseLsn, segmentAt } from '../../upstream/postgres/wal';
import { retrying } from '../runtime/wait';
import { check } from '../session/checks';
import { Failure } from '../session/failure';
import type { WalChecked } from '../session/wal';
import type { Context } from './observe';
import type { Attempt, ReplicaState, WalWindow } from './state';
import { walResult, type WalWork, walWork } from './window';

/** Its position is stored only as it ends, which must be before the CronJob's Job is stopped. */
const MOST_MINUTES = 240;
const END_OF_WAL = 2n ** 64n;

function read(
  { session, plan }: Context,
  attempt: Attempt,
  window: WalWindow,
  work: WalWork,
): Promise<WalChecked> {
  const query = {
    ...work,
    major: plan.major,
    systemId: attempt.point.systemId,
    until: String(attempt.lsn ? parseLsn(attempt.lsn) : END_OF_WAL),
    seconds: (plan.timeoutMinutes ?? MOST_MINUTES) * 60,
  };
  return retrying(session, () => session.wal.check({ plan, archive: plan.source }, window, query));
}

/** Runs while the copy recovers. A drill of an older moment only looks up the time of that moment. */
export async function checkWal(context: Context, attempt: Attempt): Promise<ReplicaState> {
  const { state } = context;
  const { window, lsn, archive, hasCommitsUpTo = '' } = attempt;
  const next = (change: Partial<Attempt>, { lastCommit = '' }: Partial<WalChecked>): Attempt => ({
    ...attempt,
    ...change,
    step: 'recover',
    window: undefined,
    hasCommitsUpTo: lastCommit > hasCommitsUpTo ? lastCommit : attempt.hasCommitsUpTo,
  });
  if (!window) return { ...state, candidate: next({}, {}) };
  // A window that has been widened holds WAL that no drill has read.
  const known =
    state.wal?.archive === archive && state.wal.from <= window.first ? state.wal : undefined;
  const at = lsn && segmentAt(parseLsn(lsn), window.segmentBytes);
  const work: WalWork = at
    ? { ranges: [[at - 1, at]], measureFrom: window.last + 1 }
    : walWork(window, known);
  try {
    const found = await read(context, attempt, window, work);
    if (lsn) return { ...state, candidate: next({}, found) };
    const { result, position } = walResult(window, work, found, known);
    const candidate = next({ results: [result], recoveryPointSeconds: found.longestWait }, found);
    return { ...state, wal: position && { ...position, archive }, candidate };
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== 'WrongMajorVersion') throw error;
    return {
      ...state,
      candidate: next({ results: [check('wal', 'not-possible', error.detail)] }, {}),
    };
  }
}
