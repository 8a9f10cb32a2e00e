// One Cluster with a server per instance and asynchronous replication, under a writer.
import { HEALTHY } from '../../../../constructs/health-rules';
import { ApiError, type PodRef } from '../../../../operations/cluster/api';
import { parseJournal } from '../../../../operations/restore/journal';
import { rolloutsIn } from '../../../../operations/rollout/record';
import { ApiServer, type Stored } from '../api-server';
import { directly, type SimulatedSession, type Wire } from '../postgres/session';

const namespace = 'shop';
const SUBJECT = { name: 'orders', namespace };

interface Server {
  log: string[];
  up: boolean;
  streaming: boolean;
}

export class Instances {
  now = Date.parse('2026-03-01T12:00:00Z');
  readonly api = new ApiServer({ now: () => this.now, admit: () => {} });
  readonly servers = new Map<string, Server>();
  readonly acknowledged: string[] = [];
  /** Such as `restart orders-2` and `promote orders-2`, in order. */
  readonly deeds: string[] = [];
  /** Pods that were taken away while another instance was not whole. */
  readonly violations: string[] = [];
  readonly faults: {
    neverReady?: string;
    neverStreams?: string;
    lagging?: string[];
    /** The target loses its connection just as the primary shuts down. */
    disconnects?: boolean;
    keepsPrimary?: boolean;
    serviceStays?: boolean;
    walRecycled?: boolean;
  } = {};
  private routed = 'orders-1';
  private cleanTakeover = false;
  private scripts: Generator[] = [];
  private handingOver = false;

  constructor(instances = 3, spec: object = {}) {
    const data = { password: btoa('secret'), 'ca.crt': btoa('ca') };
    for (const name of ['orders-owner', 'orders-ca'])
      this.api.create({ kind: 'Secret', metadata: { name, namespace }, data });
    if (instances > 0) this.createCluster(instances, spec);
  }

  /** In place of any that there is, as a restore would. */
  createCluster(instances = 3, spec: object = {}): void {
    for (const old of [...this.api.list('Cluster'), ...this.api.list('Pod')]) this.remove(old);
    this.scripts = [];
    this.routed = 'orders-1';
    this.api.create({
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
    return this.api.get('Cluster', 'orders', namespace);
  }

  get primary(): string {
    return this.cluster.status.currentPrimary;
  }

  get journal() {
    return parseJournal(this.api.get('ConfigMap', 'orders-restores', namespace));
  }

  get rollouts() {
    return rolloutsIn(this.journal, SUBJECT);
  }

  get lost(): string[] {
    const kept = new Set(this.server(this.primary).log);
    return this.acknowledged.filter((row) => !kept.has(row));
  }

  change(fields: object): void {
    this.api.patch(this.cluster, fields);
  }

  setReady(name: string, status: 'True' | 'False'): void {
    const conditions = [{ type: 'Ready', status }];
    this.api.patch(this.api.get('Pod', name, namespace), { status: { conditions } });
  }

  /** The primary dies with commits that no replica has. */
  failOver(to: string): void {
    this.server(this.primary).up = false;
    this.change({ status: { targetPrimary: to, phase: 'Failing over' } });
  }

  /** Each half second the operator takes a step, replicas follow, and the writer commits. */
  pass(ticks = 1): void {
    for (let tick = 0; tick < ticks; tick++) {
      this.now += 500;
      if (!this.cluster) continue;
      if (this.cluster.status.targetPrimary !== this.primary && !this.handingOver)
        this.scripts.push(this.handOver());
      this.scripts = this.scripts.filter((script) => !script.next().done);
      const primary = this.server(this.primary);
      if (!primary.up) continue;
      this.replicate(this.faults.lagging);
      primary.log.push(`row ${this.now}`);
      this.acknowledged.push(`row ${this.now}`);
    }
  }

  session(wire: Wire = directly): SimulatedSession {
    const lines: string[] = [];
    const call = <T>(name: string, writes: boolean, effect: () => T, ticks = 1): Promise<T> => {
      this.pass(ticks);
      return wire({ name, writes }, effect);
    };
    const ask = <T>(verb: string, { name }: PodRef, effect: (server: Server) => T) =>
      call(`${verb} ${name}`, verb === 'seal', () => {
        if (this.server(name).up) return effect(this.server(name));
        throw new ApiError(0, `PostgreSQL in ${name} does not answer`);
      });
    const { api } = this;
    const session = {
      lines,
      progress: (line: string) => lines.push(line),
      clock: { now: () => new Date(this.now), sleep: () => call('sleep', false, () => {}, 2) },
      api: {
        get: (object: Stored) => call(`get ${object.kind}`, false, () => api.find(object)),
        list: ({ kind }: Stored, selection: Stored) =>
          call(`list ${kind}`, false, () => api.list(kind, selection)),
        create: (object: Stored) => call(`create ${object.kind}`, true, () => api.create(object)),
        patch: (object: Stored, { status, ...fields }: Stored, subresource?: string) =>
          call(`patch ${object.kind}`, true, () =>
            api.patch(object, subresource ? { metadata: fields.metadata, status } : fields),
          ),
        delete: (pod: Stored, options?: { unchanged: boolean }) =>
          call(`delete ${pod.metadata.name}`, true, () => {
            if (api.delete(pod, options?.unchanged)) this.restart(pod.metadata.name);
          }),
      },
      postgres: {
        seal: (pod: PodRef, marker: string) => ask('seal', pod, ({ log }) => void log.push(marker)),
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
            this.faults.walRecycled ? undefined : this.cleanTakeover,
          ),
        login: (pod: PodRef, { primary }: Stored) =>
          ask('login', pod, () =>
            primary && this.routed !== this.primary
              ? { refusal: 'a standby answered' }
              : { cluster: 'orders' },
          ),
      },
    };
    return session as unknown as SimulatedSession;
  }

  private server(name: string): Server {
    return this.servers.get(name)!;
  }

  private replicas(): [string, Server][] {
    return [...this.servers].filter(([name]) => name !== this.primary);
  }

  private replicate(except: string[] = []): void {
    const { log } = this.server(this.primary);
    for (const [name, server] of this.replicas()) {
      if (server.streaming && !except.includes(name))
        server.log.push(...log.slice(server.log.length));
    }
  }

  private createPod(name: string, ready: string): void {
    const labels = { 'cnpg.io/cluster': 'orders', 'cnpg.io/podRole': 'instance' };
    const metadata = { name, namespace, labels, finalizers: ['grace'] };
    this.api.create({
      kind: 'Pod',
      metadata,
      status: { conditions: [{ type: 'Ready', status: ready }] },
    });
  }

  private remove(object: Stored): void {
    this.api.patch(object, { metadata: { finalizers: null } });
    this.api.delete(object);
  }

  private restart(name: string): void {
    this.deeds.push(`restart ${name}`);
    const broken = this.replicas().filter(([other, { streaming }]) => other !== name && !streaming);
    if (broken.length > 0 || this.handingOver) this.violations.push(name);
    Object.assign(this.server(name), { up: false, streaming: false });
    this.scripts.push(this.replacePod(name));
  }

  /** The Cluster's status stays healthy meanwhile, as it does until the operator notices. */
  private *replacePod(name: string): Generator {
    yield* wait(3);
    this.remove(this.api.get('Pod', name, namespace));
    yield* wait(5);
    this.createPod(name, 'False');
    do yield* wait(5);
    while (this.faults.neverReady === name);
    this.server(name).up = true;
    this.setReady(name, 'True');
    do yield* wait(8);
    while (this.faults.neverStreams === name);
    this.server(name).streaming = true;
  }

  /** Promotes whatever the target has received. The old primary keeps its pod. */
  private *handOver(): Generator {
    const [from, to] = [this.primary, this.cluster.status.targetPrimary];
    if (this.faults.keepsPrimary)
      return this.change({ status: { targetPrimary: from, phase: HEALTHY } });
    this.handingOver = true;
    const [old, next] = [this.server(from), this.server(to)];
    const clean = old.up;
    if (clean) this.replicate(this.faults.disconnects ? [...this.servers.keys()] : []);
    Object.assign(old, { up: false, streaming: false });
    yield* wait(5);
    this.deeds.push(`promote ${to}`);
    this.cleanTakeover = clean && next.log.length === old.log.length;
    old.log = [...next.log];
    this.change({ status: { currentPrimary: to, phase: HEALTHY } });
    if (!this.faults.serviceStays) this.routed = to;
    yield* wait(8);
    Object.assign(old, { up: true, streaming: true });
    this.handingOver = false;
  }
}

function* wait(ticks: number): Generator {
  for (let tick = 0; tick < ticks; tick++) yield;
}
