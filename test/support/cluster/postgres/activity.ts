// Work that takes time goes at an even pace, from the start of its timer until it stalls.
import type { Activity } from '../../../../operations/session/activity';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';

export function hasEnded(k8s: FakeCluster, seconds: number, timer: string): boolean {
  return k8s.after(k8s.now >= k8s.faults.stalledAt! ? Infinity : seconds, timer);
}

export function activity(k8s: FakeCluster, call: Caller): Activity {
  const measure = (work: string, pod: string, seconds?: number) => {
    const { backupBytes = 2 ** 30, stalledAt = Infinity } = k8s.faults;
    const cluster = k8s.find('Cluster', k8s.find('Pod', pod)?.metadata.labels['cnpg.io/cluster']);
    const began = k8s.timers.get(`${work} ${cluster?.metadata.uid}`);
    if (began === undefined || !seconds) return undefined;
    const share = (Math.min(k8s.now, stalledAt) - began) / 1000 / seconds;
    return { bytes: share * backupBytes, totalBytes: backupBytes, unarchived: 0, other: '' };
  };
  return {
    ofVolume: ({ name }) =>
      call(`measure ${name}`, false, () =>
        name.includes('-join')
          ? measure('clone', name, k8s.faults.cloneSeconds)
          : measure('bootstrap', name, k8s.faults.recoverySeconds),
      ),
    ofBackup: ({ name }) =>
      call(`measure ${name}`, false, () => measure('backup', name, k8s.faults.backupSeconds)),
  };
}
