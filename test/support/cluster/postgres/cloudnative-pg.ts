import { type Check } from '../../../../operations/session/checks';
import type { Transactions } from '../../../../operations/session/wal';
import { isLabelledServing } from '../admission';
import type { Stored } from '../api-server';
import { Controller } from '../controller';
import type { Caller } from '../session';
import { type Analyst, runAnalyst } from './analytics';
import { type Archive, EMPTY } from './archive';
import { CONTROLLERS } from './controllers';
import { reconcileCluster } from './operator';
import { recordWrite } from './recorder';
import { type Change, commit, type Commit, rowsOf, type Server } from './server';
import { postgresSession } from './session';

/** The strings are what the failing part then says. */
export interface PostgresFaults {
  archiving?: string;
  archiveLagSeconds?: number;
  restartSeconds?: number;
  /** How long a promotion asks the archive for files that are not there. */
  lookupSeconds?: number;
  /** A standby Cluster cannot reach the one that it follows. */
  noStreaming?: boolean;
  admission?: string;
  backup?: string;
  /** `hangs` stands for a cluster without a snapshot controller. */
  snapshot?: string;
  recoveryLog?: string;
  /** A WAL segment that fails to download: so many times, or until the fault is lifted. */
  download?: { readonly segment: string; readonly says: string; readonly times?: number };
  /** Backups and snapshots that cannot be unpacked. */
  damagedBackups?: readonly string[];
  /** What the physical checks find, beside what passes. */
  physical?: readonly Check[];
  /** The names of segments whose CRCs do not match. */
  damagedWal?: readonly string[];
  /** Recovery replays the commit that it was told to stop before. */
  ignoresExclusive?: boolean;
  /** What the live tables, and the WAL, are found to hold. */
  undo?: { readonly conflicts?: number; readonly obstacles?: readonly string[] };
  transactions?: Transactions;
  recoverySeconds?: number;
  cloneSeconds?: number;
  backupSeconds?: number;
  /** From this time on, no backup, recovery or clone gets any further. */
  stalledAt?: number;
  stalePasswords?: boolean;
  carry?: string;
  listing?: string;
  /** What each backup says of its size. Zero stands for no record. */
  backupBytes?: number;
  /** The sizes that a restored server reports. */
  databases?: Record<string, number>;
}

export interface Acknowledged extends Commit {
  /** The UID of the Cluster that acknowledged it. */
  readonly by: string;
}

/** The operator, its servers, an object store, and an application that writes to shop/orders. */
export class CloudNativePg extends Controller {
  /** By the name of the PersistentVolume, and gone with it. */
  volumes = new Map<string, Server>();
  /** By `destinationPath/serverName`. */
  store = new Map<string, Archive>();
  /** The small files beside the archives, by `destinationPath/name`. */
  files = new Map<string, string>();
  refusedArchivers = new Set<string>();

  idle = false;
  analyst?: Analyst;
  acknowledged: Acknowledged[] = [];
  /** The Cluster to which a client holds a connection, which outlives any change of a Service. */
  private connected?: Stored;

  override copies(): object {
    const volumes = new Map<string, Server>();
    for (const [name, server] of this.volumes)
      volumes.set(name, { ...server, log: server.log.slice() });
    return {
      volumes,
      store: new Map(this.store),
      files: new Map(this.files),
      refusedArchivers: new Set(this.refusedArchivers),
      acknowledged: this.acknowledged.slice(),
    };
  }

  override tick(): void {
    if (!this.idle) this.write();
    this.analyst &&= runAnalyst(this.k8s, this.analyst);
  }

  override reconcile(): void {
    const { k8s } = this;
    for (const [kind, control] of CONTROLLERS)
      for (const object of k8s.api.list(kind)) control(k8s, object);
    for (const cluster of k8s.api.list('Cluster')) reconcileCluster(k8s, cluster);
    k8s.api.collectGarbage();
  }

  override onWrite(before?: Stored, after?: Stored): void {
    recordWrite(this.k8s, before, after);
  }

  override serve(call: Caller): object {
    return postgresSession(this.k8s, call);
  }

  /** One commit over the open connection, and one over a new one if that leads elsewhere. */
  write(change?: Change): void {
    const writable = new Map<string, Stored>();
    const held = this.connected && this.k8s.api.find(this.connected);
    const open = held?.metadata.uid === this.connected?.metadata.uid && held ? [held] : [];
    for (const cluster of [...open, ...this.behindService('orders', 'shop')])
      if (this.serverOf(cluster)?.process === 'primary')
        writable.set(cluster.metadata.uid, cluster);
    if (writable.size > 1) this.k8s.recorder.violate('two Clusters acknowledge commits');
    this.connected = writable.values().next().value;
    for (const [by, cluster] of writable) {
      const what = change ?? { row: this.acknowledged.length };
      const { lsn, time } = commit(this.serverOf(cluster)!, what, this.k8s.now);
      this.acknowledged.push({ by, lsn, time, ...what });
    }
  }

  /** The Clusters that a Service leads to, through poolers too. */
  behindService(name: string, namespace: string): Stored[] {
    const labels = this.k8s.api.get('Service', name, namespace)?.spec.selector;
    const clusters = [];
    for (const { metadata, status } of labels
      ? this.k8s.api.list('Pod', { namespace, labels })
      : []) {
      const cluster = this.cluster(metadata.labels['cnpg.io/cluster'], namespace);
      if (cluster && status.conditions?.[0].status === 'True') clusters.push(cluster);
    }
    return clusters;
  }

  cluster(name: string, namespace = 'shop'): Stored | undefined {
    return this.k8s.api.get('Cluster', name, namespace);
  }

  clusterNames(namespace = 'shop'): string[] {
    return this.k8s.api.list('Cluster', { namespace }).map(({ metadata }) => metadata.name);
  }

  serving(namespace = 'shop'): Stored[] {
    return this.k8s.api.list('Cluster', { namespace }).filter(isLabelledServing);
  }

  serverOf({ metadata: { name, namespace } }: Stored): Server | undefined {
    const claim = this.k8s.api.get('PersistentVolumeClaim', `${name}-1`, namespace);
    return claim && this.volumes.get(claim.spec.volumeName);
  }

  /** What a client reads through the stable Service, if anything answers there. */
  rows(name = 'orders', namespace = 'shop'): number[] | undefined {
    const [cluster] = this.behindService(name, namespace);
    const server = cluster && this.serverOf(cluster);
    return server?.process === 'primary' ? rowsOf(server.log) : undefined;
  }

  archive(path?: string): Archive {
    return this.store.get(path ?? '') ?? EMPTY;
  }

  writtenPath(cluster: Stored): string | undefined {
    return this.pathOf(cluster, cluster.spec.plugins?.[0]);
  }

  sourcePath(cluster: Stored): string | undefined {
    return this.pathOf(cluster, cluster.spec.externalClusters?.[0]?.plugin);
  }

  private pathOf({ metadata }: Stored, plugin?: Stored): string | undefined {
    if (!plugin) return undefined;
    // The plugin's default is the Cluster's own name, for reading too.
    const { barmanObjectName, serverName = metadata.name } = plugin.parameters;
    const store = this.k8s.api.get('ObjectStore', barmanObjectName, metadata.namespace);
    return store && `${store.spec.configuration.destinationPath}/${serverName}`;
  }
}
