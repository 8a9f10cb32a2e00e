// What a Cluster's instances are doing, and whether one of them may be taken away.
import { requiredReplicas } from '../../../constructs/postgres/synchronous';
import { ANNOTATIONS } from '../../../core/names';
import { isReady } from '../../../health/common';
import { AWAITS_SWITCHOVER, healthOf, isInstance } from '../../../health/postgres';
import { isHibernated, isStandby } from '../../../upstream/cnpg/state';
import type { Pod } from '../../../upstream/kubernetes/objects';
import type { Live, LiveCluster, PodRef } from '../../kubernetes/api';
import { podTrouble } from '../../kubernetes/live-objects';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Standby } from '../../session/postgres';
import type { Session } from '../../session/session';
import { podsOf, primaryOf } from '../cluster/pods';
import { isUpgrading } from '../cluster/upgrade-need';

export type LivePod = Live<Pod>;

/** A Cluster whose instances are all ready, with every replica streaming. */
export interface Instances {
  readonly cluster: LiveCluster;
  readonly pods: readonly LivePod[];
  readonly primary: PodRef;
  /** The least behind first. */
  readonly replicas: readonly Standby[];
}

export const nameOf = ({ metadata }: LivePod): string => metadata.name;
export const uidOf = ({ metadata }: LivePod): string => metadata.uid;

/** In one order, so that a process that takes over turns to the same pod as the one it replaced. */
export async function instancesOf(session: Session, cluster: LiveCluster): Promise<LivePod[]> {
  const pods = (await podsOf(session, cluster)).filter(isInstance);
  return pods.sort((one, other) => nameOf(one).localeCompare(nameOf(other)));
}

/** Only a clean shutdown of a real primary shows that a successor has everything. */
export function canSwitchOver(cluster: LiveCluster): boolean {
  return cluster.spec.instances > 1 && !isStandby(cluster);
}

/** Why restarting its instances stops clients for longer than a switchover, if it does. */
export function downtimeOf(cluster: LiveCluster): string | undefined {
  const { metadata, spec } = cluster;
  if (spec.instances === 1)
    return `${metadata.name} has one instance, and is down while it restarts`;
  if (isStandby(cluster))
    return `${metadata.name} is a standby, and is down while its leader restarts`;
  if (requiredReplicas(spec) < spec.instances - 1) return undefined;
  return `the commits of ${metadata.name} need every replica, and wait during each restart`;
}

/** A dead end for any other wait, but the switchover is what a rollout does. */
const awaitsSwitchover = ({ status }: LiveCluster): boolean => status?.phase === AWAITS_SWITCHOVER;

function obstacle(cluster: LiveCluster): string | undefined {
  const { deadEnd } = healthOf(cluster, undefined);
  const fenced = cluster.metadata.annotations?.[ANNOTATIONS.fenced] ?? '';
  if (isHibernated(cluster)) return 'is hibernated; it gets new pods when it wakes';
  if (fenced.includes('"'))
    return `has the fenced instances ${fenced}; remove its annotation ${ANNOTATIONS.fenced} first`;
  if (isUpgrading(cluster)) return 'is in a major upgrade; let that finish, or withdraw it';
  if (deadEnd && !awaitsSwitchover(cluster)) return `cannot recover by itself: ${deadEnd}`;
  return undefined;
}

/** Unlike other waits, it accepts pods with an old image, since it is about to replace them. */
function unsettled(cluster: LiveCluster, pods: LivePod[]): string | undefined {
  const { metadata, spec, status } = cluster;
  const { reasons } = healthOf(cluster, pods);
  if (reasons.switchover)
    return `${status?.currentPrimary} to hand over to ${status?.targetPrimary}`;
  const unready = pods.find((pod) => !isReady(pod));
  if (unready?.metadata.deletionTimestamp)
    return `${nameOf(unready)} to stop, which first gives open sessions time to end`;
  if (unready) return podTrouble(unready) ?? `${nameOf(unready)} to be ready`;
  if (pods.length !== spec.instances)
    return `${metadata.name}, which has ${pods.length} of ${spec.instances} pods`;
  if (reasons.phase && !awaitsSwitchover(cluster)) return `${metadata.name}: ${reasons.phase}`;
  return undefined;
}

export class NotStreaming extends Pending {
  constructor(
    readonly pod: PodRef,
    { status, reason, advice }: Pending,
  ) {
    super(status, reason, advice);
  }
}

/** Throws if waiting cannot help. */
export async function healthyInstances(
  session: Session,
  { environment }: { readonly environment: string },
  cluster: LiveCluster,
): Promise<Instances | Pending> {
  const { name, namespace } = cluster.metadata;
  const fault = obstacle(cluster);
  if (fault) throw new Failure('ClusterUnhealthy', `Cluster ${namespace}/${name} ${fault}`);
  const waitingFor = (what: string): Pending =>
    new Pending(
      `waiting for ${what}`,
      'ClusterUnhealthy',
      `"keelson doctor ${environment}" looks for the cause`,
    );

  const pods = await instancesOf(session, cluster);
  const awaited = unsettled(cluster, pods);
  if (awaited) return waitingFor(awaited);
  const primary = primaryOf(cluster);
  // A pod is ready as soon as it takes connections, whether or not it replicates.
  const standbys = await session.postgres.standbys(primary);
  const replicas: Standby[] = [];
  for (const replica of pods.map(nameOf).filter((pod) => pod !== primary.name)) {
    const standby = standbys.find((item) => item.name === replica && item.streaming);
    if (!standby)
      return new NotStreaming(
        { ...primary, name: replica },
        waitingFor(`${replica} to stream from ${primary.name}`),
      );
    replicas.push(standby);
  }
  replicas.sort((one, other) => one.lagBytes - other.lagBytes);
  return { cluster, pods, primary, replicas };
}
