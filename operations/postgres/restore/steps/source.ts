// What a recovery reads: who writes that archive, where it ends, and which backup to start from.
import { ANNOTATIONS } from '../../../../core/names';
import { writtenArchive } from '../../../../upstream/cnpg/cluster-manifest';
import { asSource } from '../../../journal/requests';
import type { LiveCluster } from '../../../kubernetes/api';
import { Failure } from '../../../session/failure';
import type { Listing, StoredBackup } from '../../../session/listing';
import { archiveEnd } from '../../archive/continuity';
import { primaryOf, primaryRuns } from '../../cluster/pods';
import { clustersOf, isServing } from '../../cluster/serving';
import { listHistory, unknownArchives } from '../lost-database';
import { chooseBackup, covers, describeEnd } from '../recovery-point';
import { entryOf } from '../restore';
import type { Run } from '../run';
import { tableCommand } from '../table-request';

interface Source {
  /**
   * The archive is, or was until a disaster, the one in service: its end may not be the true end.
   */
  readonly current: boolean;
  /** The running Cluster that writes it. */
  readonly writer?: LiveCluster;
}

/** After a total loss, GitOps may have started an empty database under the lost one's name. */
async function isArchivedSystem({ session, record }: Run, cluster: LiveCluster): Promise<boolean> {
  return (
    !record.point ||
    (await session.postgres.state(primaryOf(cluster))).systemId === record.point.systemId
  );
}

export async function findSource(run: Run): Promise<Source> {
  const { plan, previous, change } = run.restore;
  const { source, sourceIsNamed } = run.recovery;
  const owner = change.mode === 'copy' ? plan.copiedFrom : plan;
  const serving = owner && (await clustersOf(run.session, owner)).find(isServing);
  const written = serving && writtenArchive(serving)?.serverName;
  if (serving && written === source.serverName) {
    const runs =
      !serving.spec.replica?.enabled &&
      (await primaryRuns(run.session, serving)) &&
      (await isArchivedSystem(run, serving));
    return { current: true, writer: runs ? serving : undefined };
  }
  if (change.mode !== 'copy') return { current: source.serverName === previous?.archive };
  if (written && !sourceIsNamed) {
    const fault = `${owner?.name} now writes archive ${written}, and the file says ${source.serverName}`;
    throw new Failure(
      'HistoryRewritten',
      `${fault}; commit its restore first, or name the archive in "from"`,
    );
  }
  return { current: owner !== undefined && !sourceIsNamed };
}

export function requireConsent(run: Run, listing: Listing, why: string): void {
  const { acceptArchiveEnd } = run.recovery;
  const end = archiveEnd(listing)?.last;
  if (acceptArchiveEnd === true || (end !== undefined && acceptArchiveEnd === end)) return;
  const others = run.record.mode === 'copy' ? '' : unknownArchives(run.restore.plan, listing);
  const inFile = run.restore.table ? '' : `add acceptArchiveEnd: '${end}' to the entry, or `;
  throw new Failure(
    'ArchiveEndUnconfirmed',
    `${why}, so Keelson cannot make it upload its last commits: ${describeEnd(listing)}, ` +
      'and any later commit is not in it. Nor are replication slots or the rows of unlogged ' +
      `tables, and subscriptions will stay disabled until you reload them. ` +
      `A role that the file does not manage may get an old password back.${others} ` +
      `To accept that, ${inFile}pass --accept-archive-end ${end}`,
  );
}

/** Where else a time target lies, and the entry that reads it from there. */
async function elsewhere({ session, restore, recovery }: Run): Promise<string | undefined> {
  const { to, source, mode } = recovery;
  if (mode === 'copy' || to === 'latest' || !('time' in to)) return undefined;
  const other = (await listHistory(session, restore.plan)).findLast(
    (item) => item.serverName !== source.serverName && covers(item, to.time),
  );
  if (!other) return undefined;
  // As an entry of the file, the same target would rewind the whole database.
  if (restore.table)
    return `That time lies in archive ${other.serverName}, so run\n  ${tableCommand(restore, { from: other.serverName })}`;
  const entry = asSource({ ...entryOf(restore), from: other.serverName });
  return `That time lies in archive ${other.serverName}: pass --from ${other.serverName}, or write the entry as\n  ${entry},`;
}

/** An archive that was gone back to spans a period in which another Cluster took the writes. */
export async function requireOneArchiveForTime(run: Run): Promise<void> {
  const { sourceIsNamed, source } = run.recovery;
  const wentBack = run.restore.plan.history.some(({ change }) => change?.mode === 'back');
  const hint = wentBack && !sourceIsNamed && (await elsewhere(run));
  if (!hint) return;
  throw new Failure(
    'TargetUnreachable',
    `at that time, clients used another Cluster than the one that writes archive ${source.serverName}. ` +
      `To restore from ${source.serverName} all the same, name it in "from". ${hint}`,
  );
}

/** What to do, if the tree alone has upgraded the source and no backup has been asked for since. */
export async function leftOutByUpgrade(run: Run): Promise<string | undefined> {
  const { session, restore, recovery } = run;
  const owner = recovery.mode === 'copy' ? restore.plan.copiedFrom : restore.plan;
  const serving = owner && (await clustersOf(session, owner)).find(isServing);
  const mark = serving?.metadata.annotations?.[ANNOTATIONS.nextArchive];
  const { serverName } = recovery.source;
  if (!owner || !serving || !mark || mark === serverName) return undefined;
  if (mark !== writtenArchive(serving)?.serverName) return undefined;
  return (
    `archive ${serverName} may lack the last commits before the upgrade of ${owner.name}; ` +
    `run "keelson backup ${restore.plan.environment} ${owner.name}", which adds them`
  );
}

/** As `chooseBackup`, but for a time that lies in another archive it says which. */
export async function backupFor(
  run: Run,
  listing: Listing,
  closed: boolean,
): Promise<StoredBackup> {
  const { session, restore, recovery } = run;
  try {
    return chooseBackup(listing, {
      to: recovery.to,
      closed,
      major: restore.plan.major,
      now: session.clock.now(),
    });
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== 'TargetUnreachable') throw error;
    // Any other restore has added them in its first step, which a dry run leaves out.
    const mayLack = closed && (recovery.mode === 'copy' || run.record.step === 'provide');
    const lacking = mayLack && (await leftOutByUpgrade(run));
    const hint = (await elsewhere(run)) ?? (lacking && `However, ${lacking}`);
    throw hint ? new Failure(error.reason, `${error.detail}. ${hint}`) : error;
  }
}
