import { type Analyst, runAnalyst } from './analytics';
import { ApiServer, type Stored } from '../api-server';
import { type Archive, EMPTY } from './archive';
import { admit, CONTROLLERS, isLabelledServing } from './controllers';
import { applyTree, type Gitops } from '../gitops';
import { reconcileCluster } from './operator';
import { type Change, commit, type Commit, rowsOf, type Server } from './server';
import type { Deed } from './recorder';

/** What a test can make go wrong. The strings are what the failing part then says. */
export interface Faults {
  archiving?: string;
  archiveLagSeconds?: number;
  restartSeconds?: number;
  /** How long a promotion asks the archive for files that are not there. */
  lookupSeconds?: number;
  /** A standby Cluster cannot reach the one that it follows. */
  noStreaming?: boolean;
  admission?: string;
  backup?: string;
  recoveryLog?: string;
  /** A WAL segment that fails to download: so many times, or until the fault is lifted. */
  download?: { readonly segment: string; readonly says: string; readonly times?: number };
  /** Backups that cannot be unpacked. */
  damagedBackups?: readonly string[];
  recoverySeconds?: number;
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

/**
 * A Kubernetes cluster, an object store, a clock, and an application that writes to shop/orders.
 */
export class World {
  now = Date.parse('2026-03-01T12:00:00Z');
  readonly api = new ApiServer({
    now: () => this.now,
    admit: (object, before) => admit(this, object, before),
  });
  /** By the name of the PersistentVolume, and gone with it. */
  volumes = new Map<string, Server>();
  /** By `destinationPath/serverName`. */
  store = new Map<string, Archive>();
  gitops?: Gitops;
  faults: Faults = {};
  refusedArchivers = new Set<string>();
  timers = new Map<string, number>();

  idle = false;
  analyst?: Analyst;
  acknowledged: Acknowledged[] = [];
  /** What operations did to Clusters, and what must never be seen. */
  deeds: readonly Deed[] = [];
  violations: readonly string[] = [];
  /** The Cluster to which a client holds a connection, which outlives any change of a Service. */
  private connected?: Stored;
  private reconciled = 0;

  /** An independent copy. Taken in the middle of a run, it is what a kill there leaves behind. */
  snapshot(): World {
    const copy = new World();
    const { api, ...state } = this;
    Object.assign(copy, state);
    copy.api.copyFrom(api);
    copy.volumes = new Map();
    for (const [name, server] of this.volumes)
      copy.volumes.set(name, { ...server, log: server.log.slice() });
    copy.store = new Map(this.store);
    copy.faults = { ...this.faults };
    copy.refusedArchivers = new Set(this.refusedArchivers);
    copy.timers = new Map(this.timers);
    copy.acknowledged = this.acknowledged.slice();
    return copy;
  }

  /** The application commits once, and the controllers act if a second has gone by. */
  pass(milliseconds: number): void {
    this.now += milliseconds;
    if (!this.idle) this.write();
    this.analyst &&= runAnalyst(this, this.analyst);
    if (this.now - this.reconciled < 1000) return;
    this.reconciled = this.now;
    for (const [kind, control] of CONTROLLERS)
      for (const object of this.api.list(kind)) control(this, object);
    for (const cluster of this.api.list('Cluster')) reconcileCluster(this, cluster);
    this.api.collectGarbage();
    applyTree(this);
  }

  wait(seconds: number): void {
    for (let second = 0; second < seconds; second++) this.pass(1000);
  }

  /** True once it has been asked under this name for so long. It then starts again. */
  after(seconds: number, name: string): boolean {
    const since = this.timers.get(name) ?? this.now;
    this.timers.set(name, since);
    return this.now - since >= seconds * 1000 && this.timers.delete(name);
  }

  /** One commit over the open connection, and one over a new one if that leads elsewhere. */
  write(change?: Change): void {
    const writable = new Map<string, Stored>();
    const held = this.connected && this.api.find(this.connected);
    const open = held?.metadata.uid === this.connected?.metadata.uid && held ? [held] : [];
    for (const cluster of [...open, ...this.behindService('orders', 'shop')])
      if (this.serverOf(cluster)?.process === 'primary')
        writable.set(cluster.metadata.uid, cluster);
    if (writable.size > 1) this.violate('two Clusters acknowledge commits');
    this.connected = writable.values().next().value;
    for (const [by, cluster] of writable) {
      const what = change ?? { row: this.acknowledged.length };
      const { lsn, time } = commit(this.serverOf(cluster)!, what, this.now);
      this.acknowledged.push({ by, lsn, time, ...what });
    }
  }

  violate(rule: string): void {
    if (!this.violations.includes(rule)) this.violations = [...this.violations, rule];
  }

  /** The Clusters that a Service leads to, through poolers too. */
  behindService(name: string, namespace: string): Stored[] {
    const labels = this.api.get('Service', name, namespace)?.spec.selector;
    const clusters = [];
    for (const { metadata, status } of labels ? this.api.list('Pod', { namespace, labels }) : []) {
      const cluster = this.cluster(metadata.labels['cnpg.io/cluster'], namespace);
      if (cluster && status.conditions?.[0].status === 'True') clusters.push(cluster);
    }
    return clusters;
  }

  cluster(name: string, namespace = 'shop'): Stored | undefined {
    return this.api.get('Cluster', name, namespace);
  }

  clusterNames(namespace = 'shop'): string[] {
    return this.api.list('Cluster', { namespace }).map(({ metadata }) => metadata.name);
  }

  serving(namespace = 'shop'): Stored[] {
    return this.api.list('Cluster', { namespace }).filter(isLabelledServing);
  }

  serverOf({ metadata: { name, namespace } }: Stored): Server | undefined {
    const claim = this.api.get('PersistentVolumeClaim', `${name}-1`, namespace);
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
    const store = this.api.get('ObjectStore', barmanObjectName, metadata.namespace);
    return store && `${store.spec.configuration.destinationPath}/${serverName}`;
  }
}
