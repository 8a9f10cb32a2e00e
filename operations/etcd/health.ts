import { KINDS } from '../../core/kinds';
import { ETCD_DEAD_ENDS, ETCD_HEALTHY } from '../../upstream/cnpg/health-rules';
import { ETCD_LABELS, type EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import type { ClusterApi, Live } from '../kubernetes/api';
import { type Condition, condition, type PodObject, podTrouble } from '../kubernetes/live-objects';
import { isReady } from '../postgres/cluster/health';
import { Pending } from '../runtime/wait';
import { Failure } from '../session/failure';

export interface EtcdObject extends EtcdClusterManifest {
  readonly status?: {
    readonly readyMembers?: number;
    readonly clusterID?: string;
    readonly authEnabled?: boolean;
    readonly clusterToken?: string;
    /** The spec that the operator is working towards. */
    readonly observed?: { readonly version?: string; readonly replicas?: number };
    readonly conditions?: readonly Condition[];
  };
}

export type LiveEtcd = Live<EtcdObject>;

export function hasQuorum(cluster: LiveEtcd): boolean {
  return condition(cluster, 'Available')?.status === 'True';
}

/** A snapshot's pod carries the cluster's label too, but belongs to a Job. */
export async function memberPods(
  api: ClusterApi,
  { metadata }: LiveEtcd,
): Promise<Live<PodObject>[]> {
  const labels = { [ETCD_LABELS.cluster]: metadata.name };
  const pods = await api.list<PodObject>(KINDS.pod, { namespace: metadata.namespace, labels });
  return pods.filter(({ spec }) => spec.containers.some(({ name }) => name === 'etcd'));
}

/** Nothing when every member votes. `Available` alone comes with the first member. */
export async function etcdUnhealthy(
  api: ClusterApi,
  cluster: LiveEtcd,
): Promise<Pending | undefined> {
  const { metadata, spec, status } = cluster;
  const available = condition(cluster, 'Available');
  const advice = `see "kubectl -n ${metadata.namespace} describe etcdcluster ${metadata.name}"`;
  const pods = await memberPods(api, cluster);
  const voters = pods.filter(
    (pod) => isReady(pod) && pod.metadata.labels?.[ETCD_LABELS.role] === 'voter',
  );
  const whole =
    available?.reason === ETCD_HEALTHY &&
    status?.readyMembers === spec.replicas &&
    voters.length === spec.replicas;
  if (whole && Boolean(spec.auth?.enabled) === Boolean(status?.authEnabled)) return undefined;
  if (ETCD_DEAD_ENDS.includes(available?.reason ?? '')) {
    throw new Failure(
      'ClusterUnhealthy',
      `${metadata.name}: ${available?.reason}: ${available?.message}; ${advice}`,
    );
  }
  const state =
    pods.map(podTrouble).find(Boolean) ?? `${voters.length} of ${spec.replicas} members vote`;
  return new Pending(`waiting for ${metadata.name}: ${state}`, 'ClusterUnhealthy', advice);
}
