// Stands in for the kubelet under a drill's pod.
import { answerLine } from '../../../../operations/etcd/store/store-call';
import type { ClusterApi } from '../../../../operations/kubernetes/api';
import type { Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import { type FakeSession, sessionOn } from '../session';
import { snapshotStore } from './store';

export interface DrillFaults {
  /** The container that exits with an error, and its log. */
  readonly fails?: string;
  readonly says?: string;
  readonly evicted?: boolean;
  readonly downloadSeconds?: number;
}

/** The container that ends the pod's work. */
async function outcome(api: ClusterApi, { spec }: Stored, { fails, says = '' }: DrillFaults) {
  if (fails) return { name: fails, exitCode: 1, log: says };
  const { folder, call } = JSON.parse(spec.initContainers[0].command[3]);
  const found = await snapshotStore(api, folder).examine(call.name);
  if ('facts' in found && found.facts.checksum === call.checksum)
    return { name: 'keys', exitCode: 0, log: `"Count" : ${found.facts.keys}\n` };
  const detail = `${'fault' in found ? found.fault : 'it changed since it was checked'}; abort`;
  const log = answerLine({ failure: { reason: 'BadSnapshot', detail } });
  return { name: 'download', exitCode: 1, log };
}

export function drillSession(
  k8s: FakeCluster,
  faults: DrillFaults = {},
  session = sessionOn(k8s),
): FakeSession & { pods: Stored[] } {
  const pods: Stored[] = [];
  let [log, downloadedAt] = ['', 0];
  const create = async (object: Stored) => {
    if (object.kind !== 'Pod') return session.api.create(object);
    pods.push(object);
    downloadedAt = k8s.now + (faults.downloadSeconds ?? 0) * 1000;
    return session.api.create(object);
  };
  const get = async (object: Stored) => {
    const live = await session.api.get(object);
    if (live?.kind !== 'Pod') return live;
    if (k8s.now < downloadedAt) {
      const initContainerStatuses = [{ name: 'download', state: { running: {} } }];
      return { ...live, status: { phase: 'Pending', initContainerStatuses } };
    }
    const { name, exitCode, ...ended } = await outcome(session.api, live, faults);
    log = ended.log;
    const statuses = [{ name, state: { terminated: { exitCode } } }];
    const status = ['download', 'restore'].includes(name)
      ? { phase: 'Failed', initContainerStatuses: statuses }
      : { phase: 'Running', containerStatuses: statuses };
    const eviction = faults.evicted && { phase: 'Failed', reason: 'Evicted', message: log };
    return { ...live, status: { ...status, ...eviction } };
  };
  const api = { ...session.api, create, get, logs: async () => log } as ClusterApi;
  return { ...session, api, pods };
}
