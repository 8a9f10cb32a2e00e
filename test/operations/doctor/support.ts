import { render } from '../../../charts/render';
import { HEALTHY } from '../../../constructs/health-rules';
import { ApiError } from '../../../operations/cluster/api';
import { examine } from '../../../operations/doctor/examine';
import { preflight } from '../../../operations/doctor/preflight';
import { requiredKeys } from '../../../operations/secrets/recipes';
import type { Session } from '../../../operations/session';
import { ApiServer } from '../../support/cluster/api-server';
import { SMALL } from '../../support/small-environment';

export const OPERATOR = 'cnpg-controller-manager';
export const PASSWORD = 'c0rrect/horse';
const RUNNING = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const AVAILABLE = { replicas: 1, updatedReplicas: 1, availableReplicas: 1 };
export const UNAVAILABLE = { status: { availableReplicas: 0 } };
export const DOWN = { status: { phase: 'Waiting for the instances', readyInstances: 0 } };

export function operatorDeployment(pod: object = {}): any {
  const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
  const spec = { containers: [{ name: 'manager', image: 'operator:1' }], ...pod };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: OPERATOR, namespace: 'cnpg-system', labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

export function withOrders(settings: object, others: object = {}): any {
  return { ...SMALL, databases: { orders: { ...SMALL.databases.orders, ...settings } }, ...others };
}

export function waiting(name: string, reason: string, message = 'back-off') {
  const containerStatuses = [{ name, state: { waiting: { reason, message } } }];
  return { status: { phase: 'Pending', conditions: null, containerStatuses } };
}

export function crashed(name: string) {
  const state = { waiting: { reason: 'CrashLoopBackOff', message: 'back-off' } };
  const lastState = { terminated: { exitCode: 1 } };
  const containerStatuses = [{ name, restartCount: 3, state, lastState }];
  return { status: { conditions: null, containerStatuses } };
}

export function unplaced(message: string, spec: object = {}) {
  const conditions = [{ type: 'PodScheduled', status: 'False', message }];
  return { spec, status: { phase: 'Pending', conditions, containerStatuses: null } };
}

/** A cluster on which an environment runs well, until a test breaks something. */
export class Clinic {
  readonly rendering;
  readonly calls: string[] = [];
  readonly lines: string[] = [];
  readonly forbidden = new Set<string>();
  readonly logs: Record<string, string> = {};
  probeError?: ApiError;
  unapplied: object[] = [];
  percentFull = 40;
  seconds = 0;
  private readonly server = new ApiServer({ now: () => 0, admit: () => {} });

  constructor(file: unknown = SMALL) {
    this.rendering = render(file);
    this.add('Node', 'one', undefined, {
      metadata: { labels: { 'kubernetes.io/hostname': 'one' } },
    });
    this.add('StorageClass', 'fast', undefined, {
      metadata: { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
      provisioner: 'example.org/disk',
      allowVolumeExpansion: true,
    });
    this.add('Namespace', 'cnpg-system');
    const { units } = this.rendering;
    for (const object of [operatorDeployment(), ...units.flatMap(({ objects }) => objects)]) {
      this.run(object);
    }
    for (const { name, namespace, recipe } of units.flatMap(({ secrets }) => secrets)) {
      const value = (key: string) => (key === 'username' ? (recipe as any).username : PASSWORD);
      const data = Object.fromEntries(requiredKeys(recipe).map((key) => [key, btoa(value(key))]));
      data['uri-password'] = btoa(encodeURIComponent(PASSWORD));
      if (!this.server.get('Secret', name, namespace))
        this.add('Secret', name, namespace, { data });
    }
  }

  add(kind: string, name: string, namespace?: string, { metadata, ...fields }: any = {}): any {
    const object = {
      apiVersion: 'v1',
      kind,
      metadata: { name, namespace, ...metadata },
      ...fields,
    };
    return this.server.create(JSON.parse(JSON.stringify(object)), false);
  }

  /** Adds an object with the status, pod and claim that it would come to have. */
  run(object: any): void {
    const { kind, metadata, spec } = object;
    const { name, namespace } = metadata;
    const status = {
      Deployment: AVAILABLE,
      Cluster: { phase: HEALTHY, readyInstances: spec?.instances, currentPrimary: `${name}-1` },
      EtcdCluster: {
        readyMembers: spec?.replicas,
        conditions: [{ type: 'Available', status: 'True', reason: 'QuorumHealthy' }],
      },
      PersistentVolume: { phase: 'Available' },
      PersistentVolumeClaim: { phase: 'Bound' },
    }[kind as string];
    this.add(kind, name, namespace, { ...object, status });
    const pod = (fields: object) =>
      this.add('Pod', `${name}-1`, namespace, { status: RUNNING, ...fields });
    if (kind === 'Deployment') pod(spec.template);
    if (kind === 'EtcdCluster') {
      const labels = { 'etcd-operator.cozystack.io/cluster': name };
      pod({ metadata: { labels }, spec: { containers: [{ name: 'etcd', image: 'etcd:3' }] } });
    }
    if (kind !== 'Cluster') return;
    const labels = { 'cnpg.io/cluster': name, 'cnpg.io/podRole': 'instance' };
    const volumeMounts = [{ name: 'pgdata', mountPath: '/data' }];
    const containerStatuses = [{ name: 'postgres', state: { running: {} } }];
    pod({
      metadata: { labels },
      spec: {
        containers: [{ name: 'postgres', image: spec.imageName, volumeMounts }],
        volumes: [{ name: 'pgdata', persistentVolumeClaim: { claimName: `${name}-1` } }],
      },
      status: { ...RUNNING, containerStatuses },
    });
    this.add('PersistentVolumeClaim', `${name}-1`, namespace, {
      metadata: { labels: { ...labels, 'cnpg.io/pvcRole': 'PG_DATA' } },
      spec: { storageClassName: 'fast', resources: { requests: { storage: '20Gi' } } },
      status: { phase: 'Bound' },
    });
  }

  find(kind: string, name: string): any {
    return this.server.list(kind).find(({ metadata }) => metadata.name === name);
  }

  patch(kind: string, name: string, fields: object): this {
    this.server.patch(this.find(kind, name), fields);
    return this;
  }

  remove(kind: string, name: string): this {
    this.server.delete(this.find(kind, name), false, () => false);
    return this;
  }

  event(kind: string, name: string, reason: string, message: string): this {
    const { uid, namespace } = this.find(kind, name).metadata;
    const involvedObject = { kind, name, uid };
    this.add('Event', `${name}.${reason}`, namespace, { involvedObject, reason, message });
    return this;
  }

  private async call<T>(verb: string, kind: string, effect: () => T): Promise<T> {
    this.calls.push(`${verb} ${kind}`);
    if (this.forbidden.has(kind)) throw new ApiError(403, `cannot ${verb} ${kind}`);
    return effect();
  }

  /** It has no way to write. */
  readonly session = {
    api: {
      get: (object: any) => this.call('get', object.kind, () => this.server.find(object)),
      list: ({ kind }: any, selection: any) =>
        this.call('list', kind, () => this.server.list(kind, selection)),
      create: (_: unknown, options?: { dryRun: boolean }) =>
        this.call('try', 'probe', () => {
          if (!options?.dryRun) throw new Error('it wrote');
          if (this.probeError) throw this.probeError;
        }),
      logs: ({ name }: any) => this.call('get', 'logs', () => this.logs[name] ?? ''),
      exec: () =>
        this.call('run', 'df', () => ({
          output:
            `Filesystem Blocks Used Available Capacity Mounted on\n` +
            `/dev/a 9 8 1 ${this.percentFull}% /data`,
        })),
    },
    postgres: { unapplied: async () => this.unapplied },
    clock: {
      now: () => new Date(Date.UTC(2026, 0, 1) + this.seconds * 1000),
      sleep: async (seconds: number) => void (this.seconds += seconds),
    },
    progress: (line: string) => this.lines.push(line),
  } as unknown as Session;

  examine() {
    return examine(this.session, this.rendering);
  }

  async summary(): Promise<string[]> {
    return (await this.examine()).findings.map(({ code, path }) => `${code} ${path}`);
  }

  /** The one finding that there must be. */
  async only() {
    const { findings } = await this.examine();
    if (findings.length !== 1) throw new Error(`not one finding: ${JSON.stringify(findings)}`);
    return findings[0]!;
  }

  /** Before applying `file`, whose upstream operator is `operator`. */
  preflight(file?: unknown, options: object = {}, operator = operatorDeployment()) {
    return preflight(this.session, file ? render(file) : this.rendering, {
      readBundle: async ({ mirrorPath }) => (/^cloudnative-pg/.test(mirrorPath) ? [operator] : []),
      ...options,
    });
  }
}
