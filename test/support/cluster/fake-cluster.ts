import type { Rendering } from '../../../charts/plans/rendering';
import { secretValues } from '../../../operations/kubernetes/live-objects';
import type { Admission } from './admission';
import { ApiServer, type Stored } from './api-server';
import type { Controller } from './controller';
import type { Etcd, EtcdFaults } from './etcd/etcd';
import type { GitOps } from './gitops';
import type { CloudNativePg, PostgresFaults } from './postgres/cloudnative-pg';
import { Recorder } from './recorder';
import type { Instances, RolloutFaults } from './rollout/instances';
import { type Call, type FakeSession, sessionOn } from './session';
import type { Stubs } from './static/stubs';

/** What a test can make go wrong. */
export interface Faults extends PostgresFaults, RolloutFaults {
  /** The calls that get a 403. */
  forbids?: (call: Call) => boolean;
  /** What a dry run throws. */
  dryRun?: Error;
  /** By the name of the EtcdCluster. */
  etcd?: Readonly<Record<string, EtcdFaults>>;
}

type Slot = 'admission' | 'pg' | 'etcd' | 'instances' | 'gitops' | 'stubs';
type Controllers = { readonly [S in Slot]?: new (k8s: FakeCluster) => FakeCluster[S] };

/** A Kubernetes cluster in memory. Only the controllers that it is given act on it. */
export class FakeCluster {
  declare readonly admission: Admission;
  declare readonly pg: CloudNativePg;
  declare readonly etcd: Etcd;
  declare readonly instances: Instances;
  declare readonly gitops: GitOps;
  declare readonly stubs: Stubs;
  readonly controllers: Controller[];

  now = Date.parse('2026-03-01T12:00:00Z');
  readonly api = new ApiServer({
    now: () => this.now,
    admit: (object, before) => this.admission?.admit(object, before),
  });
  version = 'v1.34.1';
  recorder = new Recorder();
  faults: Faults = {};
  timers = new Map<string, number>();
  /** The environment that a fixture has applied. */
  declare rendering: Rendering;
  /** What others do after each call. */
  afterCall?: (call: Call) => void;
  /** A write then fails with an error that no operation takes for the API server's. */
  readOnly = false;
  private reconciled = 0;
  private ownSession?: FakeSession;

  /** Controllers act in the order given. */
  constructor(
    private readonly types: Controllers = {},
    readonly millisecondsPerCall = 0,
  ) {
    this.controllers = Object.entries(types).map(([slot, Type]) => (this[slot] = new Type(this)));
  }

  /** An independent copy. Taken in the middle of a run, it is what a kill there leaves behind. */
  snapshot(): FakeCluster {
    const copy = new FakeCluster(this.types, this.millisecondsPerCall);
    const { now, reconciled, rendering, afterCall, readOnly } = this;
    Object.assign(copy, { now, reconciled, rendering, afterCall, readOnly });
    copy.api.copyFrom(this.api);
    copy.recorder = Object.assign(copy.recorder, this.recorder);
    copy.faults = { ...this.faults };
    copy.timers = new Map(this.timers);
    for (const [index, controller] of this.controllers.entries())
      Object.assign(copy.controllers[index]!, controller, controller.copies?.(), { k8s: copy });
    return copy;
  }

  /** Always the same one. `sessionOn` opens another. */
  get session(): FakeSession {
    return (this.ownSession ??= sessionOn(this));
  }

  /** The names of the calls by which `session` has written. */
  get writes(): string[] {
    return this.session.calls.filter(({ writes }) => writes).map(({ name }) => name);
  }

  /** Every controller ticks once, and reconciles if a second has gone by. */
  pass(milliseconds: number): void {
    this.now += milliseconds;
    for (const controller of this.controllers) controller.tick?.();
    if (this.now - this.reconciled < 1000) return;
    this.reconciled = this.now;
    for (const controller of this.controllers) controller.reconcile?.();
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

  /** In whichever namespace it is. */
  find(kind: string, name: string): Stored {
    return this.api.list(kind).find(({ metadata }) => metadata.name === name);
  }

  /** In the namespace `shop`, unless the metadata names another or `undefined`. */
  add(kind: string, name: string, { metadata, ...fields }: Stored = {}): Stored {
    const all = { name, namespace: 'shop', ...metadata };
    return this.api.create({ apiVersion: 'v1', kind, metadata: all, ...fields });
  }

  patch(kind: string, name: string, fields: object): this {
    this.api.patch(this.find(kind, name), fields);
    return this;
  }

  remove(kind: string, name: string): this {
    this.api.delete(this.find(kind, name));
    return this;
  }

  /** Creates each object, or merges it into the one that is there. */
  apply(...objects: Stored[]): void {
    for (const object of objects) {
      if (this.api.find(object)) this.api.patch(object, object);
      else this.api.create(object);
    }
  }

  /** By `namespace/name`. */
  secret(path: string): Stored {
    const [namespace, name] = path.split('/');
    return this.api.get('Secret', name!, namespace);
  }

  secretValues(path: string): Record<string, string> {
    return secretValues(this.secret(path));
  }

  putSecret(path: string, values: Record<string, string>, metadata: object = {}): void {
    const [namespace, name] = path.split('/');
    const encoded = Object.entries(values).map(([key, value]) => [key, btoa(value)]);
    const data = Object.fromEntries(encoded);
    this.apply({ kind: 'Secret', metadata: { name, namespace, ...metadata }, data });
  }
}
