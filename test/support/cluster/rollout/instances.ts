// One Cluster with a server per instance and asynchronous replication, under a writer.
import { HEALTHY } from '../../../../health/postgres';
import { parseJournal } from '../../../../operations/journal/journal';
import { ApiError, type PodRef } from '../../../../operations/kubernetes/api';
import { rolloutsIn } from '../../../../operations/postgres/rollout/record';
import type { Stored } from '../api-server';
import { Controller } from '../controller';
import { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';

const namespace = 'shop';
const SUBJECT = { name: 'orders', namespace };

interface Server {
  log: string[];
  up: boolean;
  streaming: boolean;
}

export interface RolloutFaults {
  neverReady?: string;
  neverStreams?: string;
  lagging?: string[];
  /** The target loses its connection just as the primary shuts down. */
  disconnects?: boolean;
  keepsPrimary?: boolean;
  serviceStays?: boolean;
  walRecycled?: boolean;
  /** The Job that clones an instance never ends. */
  cloneHangs?: boolean;
}

/** It is given the controller, so that a snapshot can go on with it. */
type Step<Self = Instances> = (instances: Self) => void;

export const TICK = 500;

export function withInstances(instances = 3, spec: object = {}): FakeCluster {
  const k8s = new FakeCluster({ instances: Instances }, TICK);
  for (const name of ['orders-owner', 'orders-ca'])
    k8s.putSecret(`shop/${name}`, { password: 'secret', 'ca.crt': 'ca' });
  if (instances > 0) k8s.instances.createCluster(instances, spec);
  return k8s;
}

export class Instances extends Controller {
  servers = new Map<string, Server>();
  /** The time up to which it has acted. */
  private since = this.k8s.now;
  private acknowledged: string[] = [];
  private routed = 'orders-1';
  private cleanTakeover = false;
  private handingOver = false;
  private steps: readonly { due: number; step: Step }[] = [];

  override copies(): object {
    const servers = new Map<string, Server>();
    for (const [name, server] of this.servers)
      servers.set(name, { ...server, log: server.log.slice() });
    return { servers, acknowledged: this.acknowledged.slice() };
  }

  /** In place of any that there is, as a restore would. */
  createCluster(instances = 3, spec: object = {}): void {
    for (const old of [...this.k8s.api.list('Cluster'), ...this.k8s.api.list('Pod')])
      this.remove(old);
    this.steps = [];
    this.routed = 'orders-1';
    this.k8s.api.create({
      kind: 'Cluster',
      metadata: { ...SUBJECT, labels: { 'keelson.dev/database': 'orders' } },
      spec: {
        instances,
        imageName: 'postgresql:17.10',
        inheritedMetadata: { labels: { 'keelson.dev/serving': 'true' } },
        ...spec,
      },
      status: { phase: HEALTHY, currentPrimary: 'orders-1', targetPrimary: 'orders-1' },
    });
    for (let serial = 1; serial <= instances; serial++) {
      const name = `orders-${serial}`;
      this.servers.set(name, { log: [...this.acknowledged], up: true, streaming: true });
      this.createPod(name, 'True');
    }
  }

  get cluster(): Stored {
    return this.k8s.api.get('Cluster', 'orders', namespace);
  }

  get primary(): string {
    return this.cluster.status.currentPrimary;
  }

  get journal() {
    return parseJournal(this.k8s.api.get('ConfigMap', 'orders-restores', namespace));
  }

  get rollouts() {
    return rolloutsIn(this.journal, SUBJECT);
  }

  get lost(): string[] {
    const kept = new Set(this.server(this.primary).log);
    return this.acknowledged.filter((row) => !kept.has(row));
  }

  change(fields: object): void {
    this.k8s.api.patch(this.cluster, fields);
  }

  setReady(name: string, status: 'True' | 'False'): void {
    const conditions = [{ type: 'Ready', status }];
    this.k8s.api.patch(this.pod(name), { status: { conditions } });
  }

  /** The primary dies with commits that no replica has. */
  failOver(to: string): void {
    this.server(this.primary).up = false;
    this.change({ status: { targetPrimary: to, phase: 'Failing over' } });
  }

  /** Each half second the operator takes a step, replicas follow, and the writer commits. */
  override tick(): void {
    while (this.since + TICK <= this.k8s.now) {
      this.since += TICK;
      if (!this.cluster) continue;
      const wanted = this.cluster.status.targetPrimary !== this.primary && !this.handingOver;
      const ready = this.steps.filter(({ due }) => due <= this.since);
      this.steps = this.steps.filter(({ due }) => due > this.since);
      for (const { step } of ready) step(this);
      if (wanted) this.handOver();
      const primary = this.server(this.primary);
      if (!primary.up) continue;
      this.replicate(this.k8s.faults.lagging);
      primary.log.push(`row ${this.since}`);
      this.acknowledged.push(`row ${this.since}`);
    }
  }

  /** The Cluster's status stays healthy during a restart, as it does until the operator notices. */
  override onWrite(pod?: Stored, after?: Stored): void {
    if (after) return;
    const { name } = pod.metadata;
    this.k8s.recorder.record('restart', pod);
    const broken = this.replicas().some(([other, { streaming }]) => other !== name && !streaming);
    if (broken || this.handingOver)
      this.k8s.recorder.violate(`${name} was restarted while another instance was not whole`);
    Object.assign(this.server(name), { up: false, streaming: false });
    this.later(4, (it) => it.remove(it.pod(name)));
    this.later(9, (it) => it.createPod(name, 'False'));
    this.later(14, (it) => it.start(name));
  }

  override serve(call: Caller): object {
    const ask = <T>(verb: string, { name }: PodRef, effect: (server: Server) => T) =>
      call(`${verb} ${name}`, verb === 'seal', () => {
        if (this.server(name).up) return effect(this.server(name));
        throw new ApiError(0, `PostgreSQL in ${name} does not answer`);
      });
    return {
      postgres: {
        flushWal: (pod: PodRef, marker: string) =>
          ask('seal', pod, ({ log }) => void log.push(marker)),
        hasMarker: (pod: PodRef, marker: string) =>
          ask('hasMarker', pod, ({ log }) => log.includes(marker)),
        standbys: (pod: PodRef) =>
          ask('standbys', pod, ({ log }) =>
            this.replicas().map(([name, server]) => ({
              name,
              streaming: server.streaming,
              lagBytes: log.length - server.log.length,
            })),
          ),
        followsShutdown: (pod: PodRef) =>
          ask('followsShutdown', pod, () =>
            this.k8s.faults.walRecycled ? undefined : this.cleanTakeover,
          ),
        login: (pod: PodRef, { primary }: Stored) =>
          ask('login', pod, () =>
            primary && this.routed !== this.primary
              ? { refusal: 'a standby answered' }
              : { cluster: 'orders' },
          ),
      },
    };
  }

  protected server(name: string): Server {
    return this.servers.get(name)!;
  }

  protected replicas(): [string, Server][] {
    return [...this.servers].filter(([name]) => name !== this.primary);
  }

  private replicate(except: string[] = []): void {
    const { log } = this.server(this.primary);
    for (const [name, server] of this.replicas()) {
      if (server.streaming && !except.includes(name))
        server.log.push(...log.slice(server.log.length));
    }
  }

  protected createPod(name: string, ready: string): void {
    const labels = { 'cnpg.io/cluster': 'orders', 'cnpg.io/podRole': 'instance' };
    const metadata = { name, namespace, labels, finalizers: ['grace'] };
    this.k8s.api.create({
      kind: 'Pod',
      metadata,
      status: { conditions: [{ type: 'Ready', status: ready }] },
    });
  }

  protected remove(object: Stored): void {
    this.k8s.api.patch(object, { metadata: { finalizers: null } });
    this.k8s.api.delete(object);
  }

  protected pod(name: string): Stored {
    return this.k8s.api.get('Pod', name, namespace);
  }

  protected later(ticks: number, step: Step<this>): void {
    this.steps = [...this.steps, { due: this.since + ticks * TICK, step: step as Step }];
  }

  protected start(name: string): void {
    if (this.k8s.faults.neverReady === name) return this.later(5, (it) => it.start(name));
    this.server(name).up = true;
    this.setReady(name, 'True');
    this.later(8, (it) => it.stream(name));
  }

  private stream(name: string): void {
    if (this.k8s.faults.neverStreams === name) this.later(8, (it) => it.stream(name));
    else if (this.servers.has(name)) this.server(name).streaming = true;
  }

  /** The old primary keeps its pod. */
  private handOver(): void {
    const [from, to] = [this.primary, this.cluster.status.targetPrimary];
    if (this.k8s.faults.keepsPrimary)
      return this.change({ status: { targetPrimary: from, phase: HEALTHY } });
    this.handingOver = true;
    const clean = this.server(from).up;
    if (clean) this.replicate(this.k8s.faults.disconnects ? [...this.servers.keys()] : []);
    Object.assign(this.server(from), { up: false, streaming: false });
    this.later(5, (it) => it.promote(from, to, clean));
    this.later(13, (it) => {
      Object.assign(it.server(from), { up: true, streaming: true });
      it.handingOver = false;
    });
  }

  /** Promotes whatever the target has received. */
  private promote(from: string, to: string, clean: boolean): void {
    const [old, next] = [this.server(from), this.server(to)];
    this.k8s.recorder.record('promote', { metadata: { name: to } });
    this.cleanTakeover = clean && next.log.length === old.log.length;
    old.log = [...next.log];
    this.change({ status: { currentPrimary: to, phase: HEALTHY } });
    if (!this.k8s.faults.serviceStays) this.routed = to;
  }
}
