// Whether the store holds a backup, and all the WAL that the database has archived since.
import type { DatabasePlan } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import { SIDECAR } from '../../upstream/cnpg/names';
import { isFenced } from '../../upstream/cnpg/state';
import type { Cluster } from '../../upstream/kubernetes/objects';
import type { LiveCluster } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { type Archived, leadsTo, reachOf } from '../postgres/archive/continuity';
import { lackedTablespace } from '../postgres/backup/backup';
import { primaryOf } from '../postgres/cluster/pods';
import { type Listing, listOne } from '../session/listing';
import type { Session } from '../session/session';
import type { StatusInput } from './input';
import { type Facts, together, unconfirmed, unknown, unprotected } from './row';

export type StoreSession = Pick<Session, 'archives' | 'postgres' | 'snapshots'>;

const BACKLOG_MINUTES = 5;
/** An archiver that hangs reports no failure, and what it last uploaded is in the store. */
const KEEPS_UP = {
  database: 'postgres',
  sql: `SELECT count(*) = 0 FROM pg_ls_archive_statusdir()
    WHERE name LIKE '%.ready' AND modification < now() - interval '${BACKLOG_MINUTES} minutes'`,
};

/** Why not even the newest backup leads to the present. */
function obstacle(listing: Listing, cluster: LiveCluster, archived?: Archived): string {
  const newest = listing.backups.at(-1);
  if (!newest) return 'has no backup with all its files';
  if (archived && newest.systemId !== archived.systemId) return 'is of another database system';
  const tablespace = lackedTablespace(cluster, newest);
  if (tablespace) return `has no backup from after tablespace ${tablespace} was added`;
  return `lacks WAL ${reachOf(listing, newest).next}, which follows backup ${newest.id}`;
}

function judge(
  plan: DatabasePlan,
  cluster: LiveCluster,
  listing: Listing,
  archived?: Archived,
): Facts {
  const fix = `run "keelson backup ${plan.environment} ${plan.name}"`;
  const usable = listing.backups.filter(
    (backup) => leadsTo(listing, backup, archived) && !lackedTablespace(cluster, backup),
  );
  const [first] = usable;
  if (!first) {
    const why = `archive ${listing.serverName} ${obstacle(listing, cluster, archived)}; ${fix}`;
    return { recoverable: undefined, ...unprotected(why) };
  }
  const lost = listing.incomplete?.findLast((id) => usable.every((backup) => backup.id < id));
  const from = new Date(first.endTime).toISOString();
  return together(
    { recoverable: { from, until: archived && 'latest' } },
    lost !== undefined && unprotected(`its last backup, ${lost}, lacks some of its files; ${fix}`),
  );
}

function backlog(cluster: LiveCluster, { recoverable }: Facts, fault: string): Facts {
  const { name, namespace } = primaryOf(cluster);
  const why =
    `WAL has waited over ${BACKLOG_MINUTES} minutes to be archived; ` +
    `see "kubectl -n ${namespace} logs ${name} -c ${SIDECAR}"`;
  return {
    recoverable: recoverable && { from: recoverable.from },
    ...(fault === 'it returned false'
      ? { wal: 'failing', ...unprotected(why) }
      : unknown(`its archiver's backlog could not be read: ${fault}`)),
  };
}

/** Confirms, or takes back, the window that `reported` has from Kubernetes. */
export async function storeFacts(
  { archives, postgres }: StoreSession,
  { inventory }: StatusInput,
  plan: DatabasePlan,
  reported: Facts,
): Promise<Facts> {
  const cluster = named(inventory.within<Cluster>(KINDS.cluster, plan.namespace), reported.cluster);
  const archive = cluster && writtenArchive(cluster);
  if (!cluster || !archive || !reported.recoverable) return {};
  try {
    // Asked first, so that the segment must be in the listing. A lost last one leaves no gap there.
    const isArchiving = reported.wal === 'last upload ok' && !isFenced(cluster);
    const state = isArchiving ? await postgres.state(primaryOf(cluster)) : undefined;
    const archived = state && { systemId: state.systemId, segment: state.lastArchived };
    const behind = state && (await postgres.check(primaryOf(cluster), KEEPS_UP));
    const facts = judge(plan, cluster, await listOne(archives, plan, archive), archived);
    return behind ? together(facts, backlog(cluster, facts, behind)) : facts;
  } catch (error) {
    return unconfirmed('its archive is unconfirmed', error);
  }
}
