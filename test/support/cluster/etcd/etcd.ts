import { ETCD_LABELS } from '../../../../constructs/etcd-manifest';
import type { Stored } from '../api-server';
import {
  bindClaim,
  reclaimDisk,
  reconcileEtcd,
  reconcileSnapshot,
  runRestoreJob,
} from './operator';
import { applyTree, isHeld } from '../gitops';
import { World } from '../postgres/cloudnative-pg';

/** What a test can make go wrong with the cluster of one name. */
export interface Trouble {
  readonly restoreSeconds?: number;
  readonly noDownload?: boolean;
  readonly blankSeed?: boolean;
  readonly blankLearner?: boolean;
  readonly noJoin?: boolean;
  readonly rejectsOperator?: boolean;
  readonly cutsUploads?: boolean;
}

/** How things stood when infra/coord was deleted. */
export interface Purge {
  readonly uid: string;
  readonly retained: boolean;
  readonly gitopsHeld?: boolean;
}

/** A world with the etcd operator, and a client that writes `tick` to infra/coord every second. */
export class EtcdWorld extends World {
  troubles: Readonly<Record<string, Trouble>> = {};
  purges: readonly Purge[] = [];
  /** The log that each infra/coord had acknowledged at its last write, by UID. */
  promised: Readonly<Record<string, string>> = {};
  /** The step that the journal was at when a client first wrote to each, by UID. */
  firstReached: Readonly<Record<string, string>> = {};
  private watched?: Stored;
  private acted = 0;

  override snapshot(): EtcdWorld {
    return Object.setPrototypeOf(super.snapshot(), EtcdWorld.prototype);
  }

  override pass(milliseconds: number): void {
    const { api } = this;
    this.now += milliseconds;
    this.watch();
    if (this.now - this.acted < 1000) return;
    this.acted = this.now;
    this.put('tick', String(Math.floor(this.now / 1000) % 1000));
    for (const claim of api.list('PersistentVolumeClaim')) {
      reclaimDisk(this, claim);
      bindClaim(this, claim);
    }
    for (const job of api.list('Job')) runRestoreJob(this, job);
    for (const snapshot of api.list('EtcdSnapshot')) reconcileSnapshot(this, snapshot);
    for (const cluster of api.list('EtcdCluster')) reconcileEtcd(this, cluster);
    api.collectGarbage();
    applyTree(this);
  }

  etcd(name = 'coord'): Stored | undefined {
    return this.api.get('EtcdCluster', name, 'infra');
  }

  membersOf({ metadata: { name, namespace, uid } }: Stored): Stored[] {
    return this.api
      .list('Pod', { namespace, labels: { [ETCD_LABELS.cluster]: name } })
      .filter(({ clusterUid }) => clusterUid === uid);
  }

  votersOf(cluster: Stored): Stored[] {
    return this.membersOf(cluster).filter(({ status }) => status.conditions?.[0].status === 'True');
  }

  /** Empty once the volume is deleted. */
  logOf({ metadata }: Stored): string {
    return this.api.get('Disk', metadata.name)?.log ?? '';
  }

  /** The pods that a Service leads to. */
  behind(service = 'coord-voters'): Stored[] {
    const labels = this.api.get('Service', service, 'infra')?.spec.selector;
    return labels ? this.api.list('Pod', { namespace: 'infra', labels }) : [];
  }

  /** As a client does, through the Service. */
  put(key: string, value: string): void {
    const uid = this.etcd()?.metadata.uid;
    if (!this.behind().some(({ clusterUid }) => clusterUid === uid)) return;
    if (!(uid in this.firstReached)) {
      const journal = this.api.get('ConfigMap', 'coord-etcd-restores', 'infra')?.data[
        'journal.json'
      ];
      const step = journal && JSON.parse(journal).restores.at(-1)?.step;
      this.firstReached = { ...this.firstReached, [uid]: step };
    }
    this.putOnMember(key, value);
  }

  /** Acknowledged only with a quorum of the members that have joined so far. */
  putOnMember(key: string, value: string): void {
    const cluster = this.etcd();
    if (!cluster) return;
    const voters = this.votersOf(cluster);
    const joined = this.membersOf(cluster).filter(({ status }) => status.phase === 'Running');
    if (voters.length * 2 <= joined.length) return;
    for (const voter of voters) {
      const log = `${this.logOf(voter)}${key}=${value};`;
      this.api.patch(this.api.get('Disk', voter.metadata.name), { log });
    }
    this.promised = { ...this.promised, [cluster.metadata.uid]: this.logOf(voters[0]) };
  }

  private watch(): void {
    const gone = this.watched;
    this.watched = this.etcd();
    if (!gone || gone.metadata.uid === this.watched?.metadata.uid) return;
    const retained = this.membersOf(gone)
      .map(({ metadata }) => this.api.get('PersistentVolume', metadata.name))
      .every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Retain');
    this.purges = [...this.purges, { uid: gone.metadata.uid, retained, gitopsHeld: isHeld(this) }];
  }
}
