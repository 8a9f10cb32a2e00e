// Which claims have to grow, and to what size.
import { asSize } from '../../../core/quantity';
import type { Claim, Pod } from '../../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../../kubernetes/api';
import { named } from '../../kubernetes/select';
import {
  bytesOf,
  instanceOf,
  requestOf,
  type SizedVolume,
  volumesOf,
} from '../cluster/volume-sizes';
import { noteOn } from './growth-note';
import { capacityOf, type Fill, ranOutAt } from './measure';

export const GROWS_AT = 0.8;
/** The share in use that a new size aims at, where a usual step would not be enough. */
export const ROOMY = 0.6;
/** From here on, it also grows if it would be full within `SOON_SECONDS`. */
const HALF = 0.5;
const SOON_SECONDS = 600;
/** A resize takes this long at most, unless something holds it up. */
const RESIZE_MILLISECONDS = 300_000;

export interface Observation {
  readonly cluster: LiveCluster;
  readonly claims: readonly Live<Claim>[];
  readonly pods: readonly Live<Pod>[];
  readonly fills: ReadonlyMap<string, Fill>;
  /** Bytes per second, by claim. */
  readonly rates?: ReadonlyMap<string, number>;
  readonly now: Date;
}

export interface Verdict {
  readonly claim: Live<Claim>;
  /** The share that it holds or, being a standby's, is going to hold. */
  readonly share?: number;
  /** What to ask for. */
  readonly size?: string;
  readonly obstacle?: string;
}

export const isResizing = (claim: Claim): boolean => capacityOf(claim) < bytesOf(requestOf(claim));

/** The volume whose lack of space stops PostgreSQL. */
export function holdsWal({ spec }: LiveCluster, { setting }: SizedVolume): boolean {
  return setting === (spec.walStorage ? 'walStorage' : 'storage');
}

/** A pod shows its last exit until it is ready again, long after its claim has grown. */
export function hasGrownSince(claim: Claim, stoppedAt: string): boolean {
  return Date.parse(stoppedAt) < Date.parse(noteOn(claim).grownAt ?? '') + RESIZE_MILLISECONDS;
}

function fillOf(seen: Observation, volume: SizedVolume, claim: Live<Claim>): Fill | undefined {
  const capacity = capacityOf(claim);
  const fill = seen.fills.get(claim.metadata.name);
  // A folder on a node's disk has no limit of its own, and `df` tells of the whole disk.
  if (fill) return fill.total > 2 * capacity ? undefined : fill;
  const pod = named(seen.pods, instanceOf(claim));
  const stoppedAt = pod && holdsWal(seen.cluster, volume) && ranOutAt(pod);
  return stoppedAt && !hasGrownSince(claim, stoppedAt)
    ? { used: capacity, total: capacity }
    : undefined;
}

/** Why a resize takes long. A cloud may also limit how often a disk can be modified. */
export function resizeTrouble(claim: Claim): string {
  const said = claim.status?.conditions?.map(({ type, message }) => message ?? type).join('; ');
  const { name, namespace } = claim.metadata;
  return (
    `it still waits for ${requestOf(claim)}${said ? ` (${said})` : ''}; ` +
    `see "kubectl -n ${namespace} describe pvc ${name}"`
  );
}

function verdictOn(seen: Observation, volume: SizedVolume, claim: Live<Claim>): Verdict {
  const { ceiling = '', setting } = volume;
  const own = fillOf(seen, volume, claim);
  // A standby comes to hold what its primary does, and a new one is made at the file's size.
  const leader = volume.claims.find((it) => instanceOf(it) === seen.cluster.status?.currentPrimary);
  const led = leader && fillOf(seen, volume, leader);
  if (!own && !led) return { claim };
  const capacity = capacityOf(claim);
  const used = Math.max(own?.used ?? 0, led?.used ?? 0);
  const total = own?.total ?? capacity;
  const share = used / total;
  // A clone fills fast, and stops at its primary's size.
  const rate = seen.rates?.get((leader ?? claim).metadata.name) ?? 0;
  const isFast = share >= HALF && used + rate * SOON_SECONDS >= total;
  if (share < GROWS_AT && !isFast) return { claim, share };

  if (isResizing(claim)) {
    const isRecent = hasGrownSince(claim, seen.now.toISOString());
    return { claim, share, obstacle: isRecent ? undefined : resizeTrouble(claim) };
  }
  if (capacity >= bytesOf(ceiling)) {
    const key = setting === 'walStorage' ? setting : 'storage';
    const obstacle = `it has reached its ceiling of ${ceiling}; raise "${key}.growTo"`;
    return { claim, share, obstacle: share < GROWS_AT ? undefined : obstacle };
  }
  // Large steps, since a cloud may allow only a few in a day.
  const size = asSize(Math.max(capacity * (isFast ? 2 : 1.5), used / ROOMY));
  return { claim, share, size: bytesOf(size) < bytesOf(ceiling) ? size : ceiling };
}

/** One for each bound claim that has a ceiling. */
export function decideGrowth(seen: Observation): Verdict[] {
  return volumesOf(seen.cluster, seen.claims)
    .filter(({ ceiling }) => ceiling)
    .flatMap((volume) =>
      volume.claims
        .filter(({ metadata, status }) => status?.phase === 'Bound' && !metadata.deletionTimestamp)
        .map((claim) => verdictOn(seen, volume, claim)),
    );
}
