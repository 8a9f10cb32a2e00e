// Grows claims, and never a Cluster's spec, so that nothing which applies the file sees a change.
import type { Manifest } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { ANNOTATIONS } from '../../../core/names';
import { isHibernated } from '../../../upstream/cnpg/state';
import { ApiError, type LiveCluster } from '../../kubernetes/api';
import { retrying } from '../../runtime/wait';
import type { Session } from '../../session/session';
import { podsOf } from '../cluster/pods';
import { clustersOf, type DatabaseRef } from '../cluster/serving';
import { claimsOf, requestOf, volumesOf } from '../cluster/volume-sizes';
import { causesOf } from './causes';
import { decideGrowth, type Observation, type Verdict } from './decide';
import { noteOn, noting } from './growth-note';
import { measure } from './measure';
import { remakeClaims } from './remake-claims';

export const LOOK_SECONDS = 15;
/** A rate is taken over at least this long, so that one burst of WAL does not count as a trend. */
const RATE_MILLISECONDS = 60_000;

export interface ClaimGrowth {
  readonly claim: string;
  /** What it now asks for. */
  readonly size?: string;
  readonly percentUsed?: number;
  readonly grownFrom?: string;
  readonly obstacle?: string;
}

export interface Growth {
  readonly causes: readonly string[];
  readonly claims: readonly ClaimGrowth[];
  readonly unread: readonly string[];
}

export function mayGrow(cluster: Manifest): boolean {
  const { annotations, deletionTimestamp } = cluster.metadata;
  return Boolean(annotations?.[ANNOTATIONS.growTo]) && !isHibernated(cluster) && !deletionTimestamp;
}

/** The claims are read first, so a resize that ends meanwhile cannot pass for a full new size. */
export async function observe(
  session: Session,
  cluster: LiveCluster,
): Promise<Observation & Pick<Growth, 'unread'>> {
  const claims = await claimsOf(session, cluster);
  const pods = await podsOf(session, cluster);
  return { cluster, claims, pods, ...(await measure(session.api, pods)), now: session.clock.now() };
}

export function describeGrowth({
  claim,
  size,
  percentUsed,
  grownFrom,
  obstacle,
}: ClaimGrowth): string {
  const fill = percentUsed === undefined ? '' : `, and needs ${percentUsed}% of it`;
  const start = `claim ${claim} has ${grownFrom ?? size}${fill}`;
  if (obstacle) return `${start}, but cannot grow: ${obstacle}`;
  return grownFrom ? `${start}, so it grows to ${size}` : start;
}

/** Kubernetes refuses a class that cannot expand, and a size beyond a quota. */
const isRefusal = (error: unknown): error is ApiError =>
  error instanceof ApiError && (error.status === 403 || error.status === 422);

/** It remembers what it has measured, to tell how fast a volume fills. */
export class Grower {
  private readonly earlier = new Map<string, { used: number; at: number; rate: number }>();

  constructor(private readonly session: Session) {}

  /** Also those of a restore that is under way. */
  async database(database: DatabaseRef): Promise<Growth> {
    const { session } = this;
    const all: Growth[] = [];
    for (const cluster of await retrying(session, () => clustersOf(session, database)))
      all.push(await retrying(session, () => this.cluster(cluster)));
    return {
      causes: all.flatMap(({ causes }) => causes),
      claims: all.flatMap(({ claims }) => claims),
      unread: all.flatMap(({ unread }) => unread),
    };
  }

  async cluster(cluster: LiveCluster): Promise<Growth> {
    const { session } = this;
    if (!mayGrow(cluster)) return { causes: [], claims: [], unread: [] };
    const seen = await observe(session, cluster);
    const verdicts = decideGrowth({ ...seen, rates: this.ratesOf(seen) });
    const isDue = verdicts.some(({ size, obstacle }) => size ?? obstacle);
    const found = isDue ? await causesOf(session.api, cluster) : undefined;
    // While the primary is down, what it last said is all that is known.
    const noted = found?.unasked ? seen.claims.flatMap((it) => noteOn(it).causes ?? []) : [];
    const causes = [...new Set([...(found?.causes ?? []), ...noted])];
    for (const cause of causes) session.progress(`the cause of the filling disk: ${cause}`);
    const claims: ClaimGrowth[] = [];
    for (const verdict of verdicts) claims.push(await this.carryOut(verdict, causes));
    for (const volume of volumesOf(cluster, seen.claims)) await remakeClaims(session, volume);
    return { causes, claims, unread: seen.unread };
  }

  private ratesOf({ claims, fills, now }: Observation): Map<string, number> {
    const at = now.getTime();
    const rates = new Map<string, number>();
    for (const { name, uid } of claims.map(({ metadata }) => metadata)) {
      const used = fills.get(name)?.used;
      if (used === undefined) continue;
      let last = this.earlier.get(uid) ?? { used, at, rate: 0 };
      if (at - last.at >= RATE_MILLISECONDS)
        last = { used, at, rate: (1000 * (used - last.used)) / (at - last.at) };
      this.earlier.set(uid, last);
      rates.set(name, last.rate);
    }
    return rates;
  }

  private async carryOut(verdict: Verdict, found: readonly string[]): Promise<ClaimGrowth> {
    const { api, clock, progress } = this.session;
    const { claim, share, size } = verdict;
    const percentUsed = share === undefined ? undefined : Math.round(100 * share);
    const before = { claim: claim.metadata.name, size: requestOf(claim), percentUsed };
    const causes = unlessEmpty([...found]);
    let { obstacle } = verdict;
    if (size) {
      try {
        await api.patch(claim, noting(claim, { grownAt: clock.now().toISOString(), causes }, size));
        const grown = { ...before, size, grownFrom: before.size };
        progress(describeGrowth(grown));
        return grown;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        obstacle = `Kubernetes refuses ${size} (${error.message}); raise the quota, or move to a class that allows expansion`;
      }
    }
    const note = noteOn(claim);
    // An unmeasured claim is not known to have room.
    if (share === undefined) return { ...before, obstacle: note.obstacle };
    const wanted = { grownAt: note.grownAt, obstacle, causes: obstacle ? causes : note.causes };
    if (JSON.stringify(wanted) !== JSON.stringify(note))
      await api.patch(claim, noting(claim, wanted));
    if (obstacle) progress(describeGrowth({ ...before, obstacle }));
    return { ...before, obstacle };
  }
}

/** Only reads. A claim that Kubernetes has refused to grow is not tried with every run. */
export async function growthIsDue(session: Session, cluster: LiveCluster): Promise<boolean> {
  const verdicts = mayGrow(cluster) ? decideGrowth(await observe(session, cluster)) : [];
  return verdicts.some(({ claim, size }) => size && !noteOn(claim).obstacle);
}
