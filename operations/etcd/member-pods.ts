import { KINDS } from '../../core/manifest';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { healthOf } from '../../upstream/etcd/health-rules';
import type { EtcdCluster, Pod } from '../../upstream/kubernetes/objects';
import type { ClusterApi, Live } from '../kubernetes/api';
import { unsettled } from '../runtime/unsettled';
import type { Pending } from '../runtime/wait';

export type LiveEtcd = Live<EtcdCluster>;

/** A snapshot's pod carries the cluster's label too, but belongs to a Job. */
export async function memberPods(api: ClusterApi, { metadata }: LiveEtcd): Promise<Live<Pod>[]> {
  const labels = { [ETCD_LABELS.cluster]: metadata.name };
  const pods = await api.list<Pod>(KINDS.pod, { namespace: metadata.namespace, labels });
  return pods.filter(({ spec }) => spec.containers.some(({ name }) => name === 'etcd'));
}

/** Nothing when every member votes. Throws when the cluster cannot get there by itself. */
export async function etcdUnhealthy(
  api: ClusterApi,
  cluster: LiveEtcd,
): Promise<Pending | undefined> {
  const pods = await memberPods(api, cluster);
  return unsettled(cluster, pods, healthOf(cluster, pods));
}
