import { KINDS, type Manifest } from '../../core/manifest';
import { healthOf } from '../../health/etcd';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import type { EtcdCluster, Pod } from '../../upstream/kubernetes/objects';
import type { ClusterApi, Live, Selection } from '../kubernetes/api';
import { unsettled } from '../runtime/unsettled';
import type { Pending } from '../runtime/wait';

export type LiveEtcd = Live<EtcdCluster>;

export function partsOf({ name, namespace }: Manifest['metadata']): Selection {
  return { namespace, labels: { [ETCD_LABELS.cluster]: name } };
}

/** A snapshot's pod carries the cluster's label too, but belongs to a Job. */
export async function memberPods(api: ClusterApi, { metadata }: LiveEtcd): Promise<Live<Pod>[]> {
  const pods = await api.list<Pod>(KINDS.pod, partsOf(metadata));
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
