import type { Rendering } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { show, suggest, UserError } from '../../core/problem';
import { DISK_FULL } from '../../health/postgres';
import type { Cluster, Volume } from '../../upstream/kubernetes/objects';
import { named } from '../kubernetes/select';
import { asksForMore } from '../postgres/cluster/volume-sizes';
import { type Inventory, takeInventory, type Unread } from '../runtime/inventory';
import { plannedCluster, planOf } from '../session/plan';
import type { Session } from '../session/session';
import { clearBootstrap } from './clear-bootstrap';
import { clearReplicaSets } from './clear-replicasets';
import { growDisk } from './grow-disk';
import { removeLegacyBackup } from './remove-legacy-backup';
import { type Proposal, Refusal, type Repair } from './repair';
import { resetSize } from './reset-size';
import { restartCertManager } from './restart-cert-manager';
import {
  movedFields,
  plannedVolume,
  recreateVolume,
  releaseVolume,
  staticVolumesOf,
} from './volumes';

const REPAIRS = {
  'release-volume': releaseVolume,
  'recreate-volume': recreateVolume,
  'clear-bootstrap': clearBootstrap,
  'remove-legacy-backup': removeLegacyBackup,
  'grow-disk': growDisk,
  'reset-size': resetSize,
  'clear-replicasets': clearReplicaSets,
  'restart-cert-manager': restartCertManager,
};

interface Candidate {
  readonly repair: keyof typeof REPAIRS;
  readonly name?: string;
}

/** Needs no cluster, so a misspelt name is reported even when the cluster is unreachable. */
export function repairNamed(rendering: Rendering, wanted: string, name?: string): Repair {
  const repair = new Map(Object.entries(REPAIRS)).get(wanted);
  if (!repair)
    throw new UserError(`${show(wanted)} is no repair; ${suggest(wanted, Object.keys(REPAIRS))}`);
  if (!repair.takes) {
    if (name !== undefined) throw new UserError(`${wanted} takes no name; drop ${show(name)}`);
  } else if (name === undefined) {
    throw new UserError(`${wanted} needs the name of a ${repair.takes}; add it`);
  } else {
    (repair.takes === 'volume' ? plannedVolume : planOf)(rendering, name);
  }
  return repair;
}

/** Those worth a closer look, so that a healthy database or volume costs no call of its own. */
function candidates(rendering: Rendering, inventory: Inventory): Candidate[] {
  const found: Candidate[] = [];
  for (const planned of staticVolumesOf(rendering)) {
    const { name } = planned.metadata;
    const live = named(inventory.all<Volume>(KINDS.volume), name);
    if (live?.status?.phase === 'Released') found.push({ repair: 'release-volume', name });
    if (live && movedFields(live, planned).length > 0)
      found.push({ repair: 'recreate-volume', name });
  }
  for (const plan of rendering.databases) {
    const { name, namespace } = plan;
    const planned = plannedCluster(plan);
    const clusters = inventory.within<Cluster>(KINDS.cluster, namespace);
    const cluster = named(clusters, planned.metadata.name);
    if (!cluster) continue;
    if (!cluster.status?.currentPrimary) found.push({ repair: 'clear-bootstrap', name });
    if (cluster.spec.backup?.barmanObjectStore)
      found.push({ repair: 'remove-legacy-backup', name });
    if (cluster.status?.phase === DISK_FULL) found.push({ repair: 'grow-disk', name });
    if (asksForMore(cluster, planned)) found.push({ repair: 'reset-size', name });
  }
  return [...found, { repair: 'clear-replicasets' }, { repair: 'restart-cert-manager' }];
}

/** The repairs that would not be refused. */
export async function applicableRepairs(
  session: Session,
  rendering: Rendering,
): Promise<{ repairs: (Candidate & Pick<Proposal, 'steps'>)[]; unread: Unread[] }> {
  const kinds = [KINDS.cluster, ...(staticVolumesOf(rendering).length > 0 ? [KINDS.volume] : [])];
  const namespaces = [...new Set(rendering.databases.map(({ namespace }) => namespace))];
  const inventory = await takeInventory(session, rendering, kinds, namespaces);
  const repairs = [];
  const unread = [...inventory.unread];
  for (const candidate of candidates(rendering, inventory)) {
    const { repair, name = '' } = candidate;
    try {
      const { steps } = await REPAIRS[repair].propose(session, rendering, name);
      repairs.push({ ...candidate, steps });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof Refusal) continue;
      unread.push({ kind: `what ${`${repair} ${name}`.trim()} needs`, why: error.message });
    }
  }
  return { repairs, unread };
}
