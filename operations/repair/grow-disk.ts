// The operator stops before it would resize a full volume, so the claims themselves are patched.
import { KINDS } from '../../core/manifest';
import { asSize } from '../../core/quantity';
import { DISK_FULL, isInstance } from '../../health/postgres';
import { isStandby } from '../../upstream/cnpg/state';
import type { Claim, StorageClass } from '../../upstream/kubernetes/objects';
import { FULL_PERCENT } from '../doctor/disk';
import { ApiError, type Live, type LiveCluster, ref } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { podsOf, primaryOf, primaryRuns } from '../postgres/cluster/pods';
import {
  clustersOf,
  type DatabaseRef,
  isServing,
  servingCluster,
} from '../postgres/cluster/serving';
import {
  bytesOf,
  claimsOf,
  instanceOf,
  requestOf,
  type SizedVolume,
  volumesOf,
} from '../postgres/cluster/volume-sizes';
import { causesOf } from '../postgres/disks/causes';
import {
  hasGrownSince,
  holdsWal,
  isResizing,
  type Observation,
  resizeTrouble,
} from '../postgres/disks/decide';
import { observe } from '../postgres/disks/grow';
import { noteOn, noting } from '../postgres/disks/growth-note';
import { capacityOf, ranOutAt } from '../postgres/disks/measure';
import { Advancing, Pending, retrying, waitUntil } from '../runtime/wait';
import { Failure } from '../session/failure';
import { planOf } from '../session/plan';
import { POSTGRES_CONTAINER } from '../session/postgres';
import type { Session } from '../session/session';
import { Refusal, type Repair } from './repair';

/** The kubelet waits up to five minutes before it starts a container again. */
const PATIENCE = { seconds: 900, interval: 2 };

interface FullClaim {
  readonly volume: SizedVolume;
  readonly claim: Live<Claim>;
  readonly evidence: string;
  /** It has been given more already, and its instance has yet to notice. */
  readonly isServed: boolean;
}

function fullClaims({ cluster, claims, pods, fills }: Observation): FullClaim[] {
  return volumesOf(cluster, claims).flatMap((volume) =>
    volume.claims.flatMap((claim): FullClaim[] => {
      const { name } = claim.metadata;
      const pod = named(pods, instanceOf(claim));
      const stoppedAt = pod && holdsWal(cluster, volume) && ranOutAt(pod);
      if (stoppedAt) {
        const evidence = `${instanceOf(claim)} has stopped, since claim ${name} has no room for WAL.`;
        const isServed = isResizing(claim) || hasGrownSince(claim, stoppedAt);
        return [{ volume, claim, evidence, isServed }];
      }
      const { used = 0, total = 1 } = fills.get(name) ?? {};
      const percent = Math.ceil((100 * used) / total);
      const evidence = `Claim ${name} is ${percent}% full.`;
      return percent >= FULL_PERCENT
        ? [{ volume, claim, evidence, isServed: isResizing(claim) }]
        : [];
    }),
  );
}

/** Twice what the full claim has. The ceiling holds, unless the claim is there already. */
function sizeFor({ volume: { ceiling = '' }, claim, isServed }: FullClaim): string {
  if (isServed) return requestOf(claim) ?? '';
  const capacity = capacityOf(claim);
  const isBetween = bytesOf(ceiling) > capacity && bytesOf(ceiling) < 2 * capacity;
  return isBetween ? ceiling : asSize(2 * capacity);
}

async function requireExpansion({ api }: Session, { metadata, spec }: Claim): Promise<void> {
  const name = spec.storageClassName ?? '';
  try {
    if (name && (await api.get<StorageClass>(ref(KINDS.storageClass, name)))?.allowVolumeExpansion)
      return;
  } catch (error) {
    // Then the patch will tell.
    if (error instanceof ApiError && error.status === 403) return;
    throw error;
  }
  throw new Refusal(
    `class "${name}" cannot grow claim ${metadata.name}; make room on the disk behind it, or ` +
      'restore into larger volumes. Never delete WAL by hand',
  );
}

/**
 * Spares a stopped pod the kubelet's pause. While the primary's pod shows that it ran out of space,
 * the operator promotes no standby, which could lack commits. So that pod stays if there is one.
 */
async function restartStopped(
  session: Session,
  seen: Observation,
  live: LiveCluster,
): Promise<void> {
  const pods = (await podsOf(session, live)).filter(isInstance);
  const isAlone = live.spec.instances === 1 && pods.length === 1;
  if (!isAlone && !(await primaryRuns(session, live))) return;
  for (const pod of pods.filter(ranOutAt)) {
    const { name, uid, deletionTimestamp } = pod.metadata;
    const isNew = seen.pods.every(({ metadata }) => metadata.uid !== uid);
    if (isNew || deletionTimestamp || (!isAlone && name === primaryOf(live).name)) continue;
    await session.api.delete(pod, { unchanged: true });
    session.progress(`restarting ${name}`);
  }
}

function awaitRoom(session: Session, cluster: LiveCluster): Promise<void> {
  return waitUntil(session, PATIENCE, async () => {
    const slow = (await claimsOf(session, cluster)).filter(isResizing).find(({ status }) => {
      // The restart of a single instance does that part.
      const isOnNode = status?.conditions?.some(({ type }) => type === 'FileSystemResizePending');
      return !isOnNode || cluster.spec.instances > 1;
    });
    return (
      slow &&
      new Pending(`waiting for claim ${slow.metadata.name}: ${resizeTrouble(slow)}`, 'NoCapacity')
    );
  });
}

function awaitPrimary(
  session: Session,
  seen: Observation,
  database: DatabaseRef,
): Promise<LiveCluster> {
  let replayed: string | undefined;
  return waitUntil(session, PATIENCE, async () => {
    const live = await servingCluster(session, database);
    await restartStopped(session, seen, live);
    if (live.status?.phase !== DISK_FULL && (await primaryRuns(session, live))) return live;
    // Crash recovery takes as long as there is WAL to replay, and logs its progress.
    const primary = primaryOf(live);
    const log = await session.api.logs(primary, POSTGRES_CONTAINER).catch((error: unknown) => {
      if (error instanceof ApiError) return '';
      throw error;
    });
    const last = replayed;
    replayed = log.match(/current LSN: \w+\/\w+/g)?.at(-1);
    const status = `waiting for ${primary.name}; the kubelet may pause for five minutes before a start`;
    return new (replayed === last ? Pending : Advancing)(status);
  });
}

async function confirmBack(
  session: Session,
  seen: LiveCluster,
  cluster: LiveCluster,
): Promise<void> {
  const primary = primaryOf(cluster);
  if (primary.name !== primaryOf(seen).name) {
    throw new Failure(
      'VerifyFailed',
      `${primary.name} took over from ${primaryOf(seen).name} meanwhile, so commits that were ` +
        'not replicated synchronously may be lost; check the data',
    );
  }
  if (!isStandby(cluster)) {
    const marker = `grow-disk-${session.clock.now().toISOString()}`;
    await retrying(session, () => session.postgres.flushWal(primary, marker));
    session.progress(`${primary.name} is still the primary, and takes writes`);
  }
  for (const cause of (await causesOf(session.api, cluster)).causes)
    session.progress(`it will fill again: ${cause}`);
}

export const growDisk: Repair = {
  takes: 'database',
  async propose(session, rendering, name) {
    const plan = planOf(rendering, name);
    const cluster = (await clustersOf(session, plan)).find(isServing);
    if (!cluster) throw new Refusal(`no Cluster serves ${name}`);
    const seen = await observe(session, cluster);
    const full = fullClaims(seen);
    if (full.length === 0) {
      const unread = seen.unread.map((why) => `; ${why}`).join('');
      throw new Refusal(`no volume of ${name} is known to be ${FULL_PERCENT}% full${unread}`);
    }
    const { causes, unasked } = await causesOf(session.api, cluster);
    const noted = unasked ? seen.claims.flatMap((claim) => noteOn(claim).causes ?? []) : [];

    // The standbys must take the same data, so their claims grow too.
    const sizes = new Map<SizedVolume, string>();
    for (const item of full) {
      const size = sizeFor(item);
      if (!(bytesOf(sizes.get(item.volume)) > bytesOf(size))) sizes.set(item.volume, size);
    }
    const changes = [...sizes].flatMap(([{ claims }, size]) =>
      claims
        .filter(({ status }) => status?.phase === 'Bound')
        .filter((claim) => bytesOf(requestOf(claim)) < bytesOf(size))
        .map((claim) => ({ claim, size })),
    );
    for (const { claim } of changes) await requireExpansion(session, claim);
    const beyond = [...sizes].filter(([{ ceiling }, size]) => !(bytesOf(size) <= bytesOf(ceiling)));
    const settings = beyond.map(([{ setting }, size]) => `${setting} to ${size}`).join(' and ');
    return {
      evidence: [
        ...causes.map((cause) => `The cause: ${cause}.`),
        ...[...new Set(noted)].map((cause) => `When it last grew: ${cause}.`),
        ...full.map(({ evidence }) => evidence),
        ...(unasked ? ['The primary cannot be asked for idle slots until it runs again.'] : []),
      ],
      steps: [
        ...changes.map(
          ({ claim, size }) =>
            `Grow claim ${claim.metadata.name} from ${requestOf(claim)} to ${size}.`,
        ),
        `Wait until ${primaryOf(cluster).name} takes writes. No file is deleted, and no standby is promoted.`,
      ],
      warnings: beyond.flatMap(([{ setting, ceiling }, size]) =>
        ceiling ? `${size} is above the ceiling of ${setting}, which is ${ceiling}.` : [],
      ),
      next: settings
        ? `In the file, raise ${settings}, or give it a higher "growTo". Otherwise a new instance gets too small a volume.`
        : undefined,
      targets: changes.map(({ claim }) => claim),
      async carryOut() {
        const grownAt = session.clock.now().toISOString();
        for (const { claim, size } of changes)
          await session.api.patch(claim, noting(claim, { grownAt }, size));
        await awaitRoom(session, cluster);
        await confirmBack(session, cluster, await awaitPrimary(session, seen, plan));
      },
    };
  },
};
