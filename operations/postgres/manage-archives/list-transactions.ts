import { archivesOf, generationFrom } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { show, suggest, UserError } from '../../../core/problem';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import type { LiveCluster } from '../../kubernetes/api';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { type Listing, listOne } from '../../session/listing';
import type { Session } from '../../session/session';
import type { TransactionQuery, Transactions } from '../../session/wal';
import { flushAndList } from '../backup/backup';
import { primaryOf, primaryRuns } from '../cluster/pods';
import { clustersOf, isServing } from '../cluster/serving';
import { ownStoreName } from '../restore/lost-database';
import { describeEnd } from '../restore/recovery-point';

/** An archiver that is stuck must not hold up the search for long. */
const FLUSH_SECONDS = 30;

function archiveNamed({ history }: DatabasePlan, from: string): string {
  const found = generationFrom(history, from)?.archive;
  if (found) return found;
  throw new UserError(
    `--from: there is no archive ${show(from)}; ${suggest(from, archivesOf(history))}`,
  );
}

async function flushed(
  session: Session,
  plan: DatabasePlan,
  writer: LiveCluster,
): Promise<Listing | Failure> {
  try {
    return (await flushAndList(session, plan, writer, FLUSH_SECONDS)).listing;
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

export interface ListedTransactions extends Transactions {
  /** Whether a primary is there for an undo to write to. */
  readonly isRunning: boolean;
}

/** From the archive in service, or from an earlier one. A database that runs archives its WAL first. */
export async function listTransactions(
  session: Session,
  plan: DatabasePlan,
  query: TransactionQuery,
  from?: string,
): Promise<ListedTransactions> {
  const known = archivesOf(plan.history);
  const named = from === undefined ? undefined : archiveNamed(plan, from);
  const serving = (await retrying(session, () => clustersOf(session, plan))).find(isServing);
  const written = serving && writtenArchive(serving)?.serverName;
  const current = written ?? known.at(-1) ?? plan.name;
  const archive = { objectStore: ownStoreName(plan), serverName: named ?? current };
  const isRunning =
    serving !== undefined && (await retrying(session, () => primaryRuns(session, serving)));
  const writer = isRunning && written === archive.serverName ? serving : undefined;

  const fresh = writer && (await flushed(session, plan, writer));
  const isFresh = fresh !== undefined && !(fresh instanceof Failure);
  const listing = isFresh ? fresh : await listOne(session.archives, plan, archive);
  const answers = isFresh || fresh?.reason === 'MissingWal';
  const names = writer && answers ? primaryOf(writer) : undefined;
  const found = await retrying(session, () =>
    session.wal.transactions({ plan, archive, listing }, { ...query, names }),
  );

  const why =
    fresh instanceof Failure ? `It does not archive (${fresh.detail})` : 'It does not run';
  const earlier = known
    .slice(0, known.includes(archive.serverName) ? known.indexOf(archive.serverName) : undefined)
    .at(-1);
  const notices = [
    !isFresh &&
      archive.serverName === current &&
      `${why}, so later commits are not listed: ${describeEnd(listing)}.`,
    earlier !== undefined &&
      query.since < (listing.backups[0]?.endTime ?? query.until) &&
      `What happened before this archive began is in another; add --from ${earlier}.`,
  ].filter((notice) => notice !== false);
  return { ...found, notices: [...found.notices, ...notices], isRunning };
}
