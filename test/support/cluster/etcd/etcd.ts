import type { ClusterApi } from '../../../../operations/kubernetes/api';
import type { EtcdMembers } from '../../../../operations/session/members';
import type { Session } from '../../../../operations/session/session';
import { ETCD_LABELS } from '../../../../upstream/etcd/etcd-manifest';
import type { Stored } from '../api-server';
import { Controller } from '../controller';
import type { Caller } from '../session';
import {
  bindClaim,
  reclaimDisk,
  reconcileEtcd,
  reconcileSnapshot,
  runRestoreJob,
} from './operator';
import { isBump, revisionOf, snapshotStore, valuesOf, writesIn } from './store';

/** What a test can make go wrong with the cluster of one name. */
export interface EtcdFaults {
  readonly restoreSeconds?: number;
  readonly noDownload?: boolean;
  readonly blankSeed?: boolean;
  readonly blankLearner?: boolean;
  readonly noJoin?: boolean;
  readonly rejectsOperator?: boolean;
  readonly cutsUploads?: boolean;
}

const hashOf = (text: string): number =>
  Buffer.from(text).reduce((hash, byte) => (hash * 31 + byte) >>> 0, 0);

function members(api: ClusterApi): EtcdMembers {
  return {
    async read(_plan, _cluster, names, revision) {
      const disks: Stored[] = await api.list({ apiVersion: 'simulated/v1', kind: 'Disk' }, {});
      return names.map((member) => {
        const log = disks.find(({ metadata }) => metadata.name === member)?.log ?? '';
        const all = writesIn(log);
        const later = revisionOf(all) - revision;
        if (later < 0) return { member, fault: 'that is a future revision' };
        if (later >= all.length - all.findLastIndex(isBump) && all.some(isBump))
          return { member, fault: 'that revision has been compacted' };
        const writes = all.slice(0, all.length - later);
        return { member, keys: Object.keys(valuesOf(writes)).length, hash: hashOf(writes.join()) };
      });
    },
  };
}

/** The etcd operator, and a client that writes `tick` to infra/coord every second. */
export class Etcd extends Controller {
  /** The log that each infra/coord had acknowledged at its last write, by UID. */
  promised: Readonly<Record<string, string>> = {};
  /** The step that the journal was at when a client first wrote to each, by UID. */
  firstReached: Readonly<Record<string, string>> = {};
  private watched?: Stored;

  /** Records how things stood when infra/coord was deleted. */
  override tick(): void {
    const { api, gitops, recorder } = this.k8s;
    const gone = this.watched;
    this.watched = this.cluster();
    if (!gone || gone.metadata.uid === this.watched?.metadata.uid) return;
    const retained = this.membersOf(gone)
      .map(({ metadata }) => api.get('PersistentVolume', metadata.name))
      .every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Retain');
    recorder.record('deleted', gone, { retained, gitopsHeld: gitops.isHeld() });
  }

  override reconcile(): void {
    const { k8s } = this;
    const { api } = k8s;
    this.put('tick', String(Math.floor(k8s.now / 1000) % 1000));
    for (const claim of api.list('PersistentVolumeClaim')) {
      reclaimDisk(k8s, claim);
      bindClaim(k8s, claim);
    }
    for (const job of api.list('Job')) runRestoreJob(k8s, job);
    for (const snapshot of api.list('EtcdSnapshot')) reconcileSnapshot(k8s, snapshot);
    for (const cluster of api.list('EtcdCluster')) reconcileEtcd(k8s, cluster);
    api.collectGarbage();
  }

  override serve(_call: Caller, api: ClusterApi): Partial<Session> {
    return { snapshots: (_plan, folder) => snapshotStore(api, folder), members: members(api) };
  }

  cluster(name = 'coord'): Stored | undefined {
    return this.k8s.api.get('EtcdCluster', name, 'infra');
  }

  membersOf({ metadata: { name, namespace, uid } }: Stored): Stored[] {
    return this.k8s.api
      .list('Pod', { namespace, labels: { [ETCD_LABELS.cluster]: name } })
      .filter(({ clusterUid }) => clusterUid === uid);
  }

  votersOf(cluster: Stored): Stored[] {
    return this.membersOf(cluster).filter(({ status }) => status.conditions?.[0].status === 'True');
  }

  /** Empty once the volume is deleted. */
  logOf({ metadata }: Stored): string {
    return this.k8s.api.get('Disk', metadata.name)?.log ?? '';
  }

  /** The pods that a Service leads to. */
  behind(service = 'coord-voters'): Stored[] {
    const labels = this.k8s.api.get('Service', service, 'infra')?.spec.selector;
    return labels ? this.k8s.api.list('Pod', { namespace: 'infra', labels }) : [];
  }

  /** As a client does, through the Service. */
  put(key: string, value: string): void {
    const uid = this.cluster()?.metadata.uid;
    if (!this.behind().some(({ clusterUid }) => clusterUid === uid)) return;
    if (!(uid in this.firstReached)) {
      const journal = this.k8s.api.get('ConfigMap', 'coord-etcd-restores', 'infra')?.data[
        'journal.json'
      ];
      const step = journal && JSON.parse(journal).restores.at(-1)?.step;
      this.firstReached = { ...this.firstReached, [uid]: step };
    }
    this.putOnMember(key, value);
  }

  /** Acknowledged only with a quorum of the members that have joined so far. */
  putOnMember(key: string, value: string): void {
    const cluster = this.cluster();
    if (!cluster) return;
    const voters = this.votersOf(cluster);
    const joined = this.membersOf(cluster).filter(({ status }) => status.phase === 'Running');
    if (voters.length * 2 <= joined.length) return;
    for (const voter of voters) {
      const log = `${this.logOf(voter)}${key}=${value};`;
      this.k8s.api.patch(this.k8s.api.get('Disk', voter.metadata.name), { log });
    }
    this.promised = { ...this.promised, [cluster.metadata.uid]: this.logOf(voters[0]) };
  }
}
