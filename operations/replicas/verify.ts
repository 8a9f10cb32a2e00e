// What is asked of a recovered copy. A drill runs every check, so that its record names all faults.
import { plural } from '../../core/problem';
import { formatLsn } from '../../upstream/postgres/wal';
import type { PodRef } from '../kubernetes/api';
import { notChecked, watchChecks } from '../postgres/cluster/check-pages';
import { failedCheck, LOGIN_SECONDS, replayedTo, wrongData } from '../postgres/cluster/verify';
import { describeStart } from '../postgres/backup/snapshots/choose';
import { Pending, retrying, waitUntil, UNTIL_STALLED } from '../runtime/wait';
import { type Check, check, describeChecks } from '../session/checks';
import { Failure } from '../session/failure';
import { checksPhysically } from './copies';
import { persisted } from './decide';
import type { Context } from './observe';
import type { Attempt } from './state';

const MOST_SIZES = 50;
/** More than a drill's cores: a table and its indexes that are read together share their pages. */
const JOBS = 4;

/**
 * Prefers the database with the persistent schemas, since the largest can change between backups.
 */
function applicationDatabase(context: Context, bySize: readonly string[]): string {
  const access = persisted(context);
  const persistsIn = access?.schemas.some((name) => context.plan.persistentSchemas.includes(name));
  const wanted = persistsIn ? access?.database : context.plan.database;
  const found = bySize.find((name) => (wanted ? name === wanted : name !== 'postgres'));
  if (found) return found;
  const lacking = wanted ? `database ${wanted}` : 'application database';
  throw new Failure('VerifyFailed', `the restored server has no ${lacking}; check the source`);
}

async function checkPages(
  { session, plan }: Context,
  pod: PodRef,
): Promise<{ results: Check[]; checkSeconds?: number }> {
  if (!checksPhysically(plan))
    return { results: plan.ephemeral ? notChecked('"physicalChecks" is off') : [] };
  const began = session.clock.now().getTime();
  await retrying(session, () => session.physical.install(pod));
  const watch = watchChecks(session, pod, { major: plan.major, jobs: JOBS });
  const results = await waitUntil(session, UNTIL_STALLED, watch);
  if (!plan.ephemeral) await retrying(session, () => session.physical.remove(pod));
  return { results, checkSeconds: Math.round((session.clock.now().getTime() - began) / 1000) };
}

export interface Verified {
  readonly attempt: Attempt;
  readonly database: string;
  /** What failed, in full. */
  readonly fault?: string;
}

export async function verifyCopy(
  context: Context,
  attempt: Attempt,
  pod: PodRef,
): Promise<Verified> {
  const { session, plan } = context;
  const server = await waitUntil(session, { seconds: LOGIN_SECONDS }, async () => {
    const state = await session.postgres.state(pod);
    return state.inRecovery ? new Pending('waiting for recovery to end', 'VerifyFailed') : state;
  });
  const wrong = wrongData(server, attempt);
  if (wrong) throw new Failure('VerifyFailed', `the copy is healthy, but ${wrong}`);
  const reachedLsn = formatLsn(replayedTo(server, attempt));

  const found = await retrying(session, () => session.analytics.databaseSizes(pod));
  const largest = Object.entries(found).sort(([, one], [, other]) => other - one);
  const database = applicationDatabase(
    context,
    largest.map(([name]) => name),
  );
  const { results: physical, checkSeconds } = await checkPages(context, pod);
  // They were written for today's tables, which an older moment may lack.
  const asked = attempt.lsn ? [] : plan.checks;
  const failure = await retrying(session, () => failedCheck(session, pod, asked, database));
  const own = failure
    ? check('sql', 'failed', 'one did not return true')
    : check('sql', 'passed', `${plural(asked.length, 'check')} returned true`);

  const ours = [...physical, ...(attempt.results ?? [])];
  const results = [
    check('recovery', 'passed', `${describeStart(attempt)} was replayed to ${reachedLsn}`),
    ...(asked.length > 0 ? [own] : []),
    ...ours,
  ];
  const sizes = Object.fromEntries(largest.slice(0, MOST_SIZES));
  return {
    attempt: { ...attempt, sizes, results, reachedLsn, checkSeconds },
    database,
    fault: [describeChecks(ours, 'failed'), failure].filter(Boolean).join('. ') || undefined,
  };
}
