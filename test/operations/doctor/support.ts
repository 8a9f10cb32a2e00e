import { render } from '../../../charts/environment/render';
import { HEALTHY } from '../../../health/postgres';
import { examine } from '../../../operations/doctor/examine';
import { preflight } from '../../../operations/doctor/preflight';
import { requiredKeys } from '../../../operations/secrets/recipes';
import { ETCD_LABELS } from '../../../upstream/etcd/etcd-manifest';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { Stubs } from '../../support/cluster/static/stubs';
import { SMALL } from '../../support/small-environment';

export const OPERATOR = 'cnpg-controller-manager';
export const PASSWORD = 'c0rrect/horse';
const START = Date.UTC(2026, 0, 1);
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
export function healthyCluster(file: unknown = SMALL): FakeCluster {
  const k8s = new FakeCluster({ stubs: Stubs });
  // Its objects are old, so that no grace period hides a fault.
  k8s.now = 0;
  k8s.rendering = render(file);
  k8s.add('Node', 'one', {
    metadata: { namespace: undefined, labels: { 'kubernetes.io/hostname': 'one' } },
  });
  k8s.add('StorageClass', 'fast', {
    metadata: {
      namespace: undefined,
      annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' },
    },
    provisioner: 'example.org/disk',
    allowVolumeExpansion: true,
  });
  k8s.add('Namespace', 'cnpg-system', { metadata: { namespace: undefined } });
  const { units } = k8s.rendering;
  for (const object of [operatorDeployment(), ...units.flatMap(({ objects }) => objects)]) {
    addRunning(k8s, object);
  }
  for (const { name, namespace, recipe } of units.flatMap(({ secrets }) => secrets)) {
    const value = (key: string) => (key === 'username' ? (recipe as any).username : PASSWORD);
    const data = Object.fromEntries(requiredKeys(recipe).map((key) => [key, btoa(value(key))]));
    data['uri-password'] = btoa(encodeURIComponent(PASSWORD));
    if (!k8s.api.get('Secret', name, namespace))
      k8s.add('Secret', name, { metadata: { namespace }, data });
  }
  k8s.now = START;
  k8s.readOnly = true;
  return k8s;
}

export const secondsPassed = (k8s: FakeCluster): number => (k8s.now - START) / 1000;

/** Adds an object with the status, pod and claim that it would come to have. */
export function addRunning(k8s: FakeCluster, object: any): void {
  const { kind, metadata, spec } = object;
  const { name, namespace } = metadata;
  const status = {
    Deployment: AVAILABLE,
    Cluster: {
      phase: HEALTHY,
      readyInstances: spec?.instances,
      currentPrimary: `${name}-1`,
      targetPrimary: `${name}-1`,
    },
    EtcdCluster: {
      readyMembers: spec?.replicas,
      conditions: [{ type: 'Available', status: 'True', reason: 'QuorumHealthy' }],
    },
    PersistentVolume: { phase: 'Available' },
    PersistentVolumeClaim: { phase: 'Bound' },
  }[kind as string];
  k8s.api.create(JSON.parse(JSON.stringify({ ...object, status })));
  const pod = (fields: any, number = 1) =>
    k8s.add('Pod', `${name}-${number}`, {
      status: RUNNING,
      ...fields,
      metadata: { ...fields.metadata, namespace },
    });
  if (kind === 'Deployment') pod(spec.template);
  if (kind === 'EtcdCluster') {
    const labels = { [ETCD_LABELS.cluster]: name, [ETCD_LABELS.role]: 'voter' };
    const command = ['--auto-compaction-mode=periodic', '--auto-compaction-retention=1h'];
    const containers = [{ name: 'etcd', image: 'etcd:3', command }];
    for (let member = 1; member <= spec.replicas; member++)
      pod({ metadata: { labels }, spec: { containers } }, member);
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
  k8s.add('PersistentVolumeClaim', `${name}-1`, {
    metadata: { namespace, labels: { ...labels, 'cnpg.io/pvcRole': 'PG_DATA' } },
    spec: {
      storageClassName: spec.storage?.storageClass ?? 'fast',
      resources: { requests: { storage: '20Gi' } },
    },
    status: { phase: 'Bound' },
  });
}

export function addEvent(
  k8s: FakeCluster,
  kind: string,
  name: string,
  reason: string,
  message: string,
): FakeCluster {
  const { uid, namespace } = k8s.find(kind, name).metadata;
  const involvedObject = { kind, name, uid };
  k8s.add('Event', `${name}.${reason}`, {
    metadata: { namespace },
    involvedObject,
    reason,
    message,
  });
  return k8s;
}

export const runDoctor = (k8s: FakeCluster) => examine(k8s.session, k8s.rendering);

export async function findingsOf(k8s: FakeCluster): Promise<string[]> {
  return (await runDoctor(k8s)).findings.map(({ code, path }) => `${code} ${path}`);
}

export async function onlyFinding(k8s: FakeCluster) {
  const { findings } = await runDoctor(k8s);
  if (findings.length !== 1) throw new Error(`not one finding: ${JSON.stringify(findings)}`);
  return findings[0]!;
}

/** Before applying `file`, whose upstream operator is `operator`. */
export function runPreflight(
  k8s: FakeCluster,
  file?: unknown,
  options: object = {},
  operator = operatorDeployment(),
) {
  return preflight(k8s.session, file ? render(file) : k8s.rendering, {
    readBundle: async ({ mirrorPath }) => (/^cloudnative-pg/.test(mirrorPath) ? [operator] : []),
    ...options,
  });
}
