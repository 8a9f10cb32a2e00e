// One table of cases, and the five things that judge health. The rendered CEL and Lua are run.
import { isCelError, run } from '@bufbuild/cel';
import { ARGO_HEALTH_CHECKS } from '../../constructs/gitops/argo-health';
import { UNRECOVERABLE } from '../../health/postgres';
import { statusOf } from '../../operations/status/status';
import { createProvider } from '../../stacks/pulumi/provider';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { findingsOf, healthyCluster, withOrders } from './doctor/support';

// It ships no types.
const { lauxlib, lua, lualib, to_luastring } = jest.requireActual('fengari');

/** `unhealthy` may pass, so a wait goes on. `failed` ends a wait at once. */
type Verdict = 'healthy' | 'unhealthy' | 'failed';
type Change = (k8s: FakeCluster) => unknown;

interface Case {
  readonly name: string;
  readonly is: Verdict;
  readonly given: readonly Change[];
  readonly settings?: object;
  /** Those that answer otherwise. The case says why. */
  readonly except?: { readonly ready?: Verdict; readonly gitops?: Verdict };
}

const change = (kind: string, name: string) => (fields: object) => (k8s: FakeCluster) =>
  k8s.patch(kind, name, fields);
const cluster = change('Cluster', 'orders');
const etcd = change('EtcdCluster', 'coord');
const unready = (pod: string) =>
  change('Pod', pod)({ status: { conditions: [{ type: 'Ready', status: 'False' }] } });
const noPods = (name: string) => (k8s: FakeCluster) =>
  [1, 2, 3].forEach((number) => k8s.remove('Pod', `${name}-${number}`));
const available = (status: string, reason: string, readyMembers: number) =>
  etcd({ status: { readyMembers, conditions: [{ type: 'Available', status, reason }] } });

const FENCE = cluster({ metadata: { annotations: { 'cnpg.io/fencedInstances': '["orders-1"]' } } });
const HIBERNATED = [{ type: 'cnpg.io/hibernation', status: 'True' }];
const WAITING = 'Waiting for the instances to become active';

/** Flux and Argo CD see no pods, so they believe a status that the operator has not updated. */
const CANNOT_SEE_PODS = { gitops: 'healthy' } as const;

const POSTGRES: Case[] = [
  { name: 'all instances ready', is: 'healthy', given: [] },
  {
    name: 'a replica down',
    is: 'unhealthy',
    given: [unready('orders-3'), cluster({ status: { phase: WAITING, readyInstances: 2 } })],
  },
  {
    name: 'a fenced primary',
    is: 'unhealthy',
    given: [FENCE, unready('orders-1'), cluster({ status: { readyInstances: 2 } })],
  },
  {
    name: 'a fence that has not stopped the primary yet',
    is: 'unhealthy',
    given: [FENCE],
    // These notice a fence by its effect, when the primary's readiness probe fails.
    except: { ready: 'healthy', gitops: 'healthy' },
  },
  {
    name: 'a pending switchover',
    is: 'unhealthy',
    given: [cluster({ status: { targetPrimary: 'orders-2' } })],
  },
  {
    name: 'no pods under a stale status',
    is: 'unhealthy',
    given: [noPods('orders')],
    except: CANNOT_SEE_PODS,
  },
  {
    name: 'pods that still run the previous image',
    is: 'healthy',
    given: [cluster({ spec: { imageName: 'example.org/postgresql:17.99' } })],
    // Clients are served, but the step promises that the change is in effect.
    except: { ready: 'unhealthy' },
  },
  {
    name: 'hibernation that the file asks for',
    is: 'healthy',
    settings: { hibernate: true },
    given: [
      noPods('orders'),
      cluster({ status: { readyInstances: null, conditions: HIBERNATED } }),
    ],
  },
  {
    name: 'an unrecoverable phase',
    is: 'failed',
    given: [noPods('orders'), cluster({ status: { phase: UNRECOVERABLE, readyInstances: null } })],
  },
  { name: 'no status yet', is: 'unhealthy', given: [noPods('orders'), cluster({ status: null })] },
];

const ETCD: Case[] = [
  { name: 'all members voting', is: 'healthy', given: [] },
  {
    name: 'a member down',
    is: 'unhealthy',
    given: [unready('coord-3'), available('True', 'QuorumAvailable', 2)],
  },
  {
    name: 'only its first member so far',
    is: 'unhealthy',
    given: [unready('coord-2'), unready('coord-3'), available('True', 'QuorumHealthy', 1)],
  },
  {
    name: 'no quorum',
    is: 'unhealthy',
    given: [unready('coord-2'), unready('coord-3'), available('False', 'QuorumLost', 1)],
  },
  {
    name: 'no pods under a stale status',
    is: 'unhealthy',
    given: [noPods('coord')],
    except: CANNOT_SEE_PODS,
  },
  {
    name: 'zero replicas',
    is: 'unhealthy',
    given: [noPods('coord'), etcd({ spec: { replicas: 0 } }), available('False', 'Paused', 0)],
    // They compare an object with its own spec. An environment file cannot ask for zero members.
    except: { gitops: 'healthy' },
  },
  {
    name: 'a failed bootstrap',
    is: 'failed',
    given: [noPods('coord'), available('False', 'BootstrapFailed', 0)],
  },
  { name: 'no status yet', is: 'unhealthy', given: [noPods('coord'), etcd({ status: null })] },
];

function clusterIn({ given, settings }: Case): FakeCluster {
  const coord = { namespace: 'infra', version: '3.6.17', storage: '1Gi', backup: false };
  const others = { apps: {}, etcd: { coord }, gitops: { kind: 'flux' } };
  const k8s = healthyCluster(withOrders({ instances: 3, backup: false, ...settings }, others));
  const { metadata, spec, status } = k8s.find('Pod', 'orders-1');
  for (const name of ['orders-2', 'orders-3'])
    k8s.add('Pod', name, { metadata: { labels: metadata.labels }, spec, status });
  for (const apply of given) apply(k8s);
  return k8s;
}

async function statusSays({ session, rendering }: FakeCluster, name: string): Promise<Verdict> {
  const row = (await statusOf(session, rendering)).rows.find((item) => item.name === name)!;
  return row.state === 'unhealthy' ? 'unhealthy' : 'healthy';
}

async function doctorSays(k8s: FakeCluster, name: string): Promise<Verdict> {
  const findings = await findingsOf(k8s);
  return findings.some((finding) => finding.endsWith(`.${name}`)) ? 'unhealthy' : 'healthy';
}

async function readySays(k8s: FakeCluster, kind: string): Promise<Verdict> {
  const { databases, etcd } = k8s.rendering;
  const step = kind === 'Cluster' ? 'Ready' : 'EtcdReady';
  const input = JSON.stringify(kind === 'Cluster' ? databases[0] : etcd[0]);
  const provider = createProvider(async () => k8s.session);
  try {
    await provider.create({ version: 1, step, subject: 'it', context: 'test', input });
    return 'healthy';
  } catch (error: any) {
    if (!error.message.startsWith('ClusterUnhealthy: ')) throw error;
    return error.message.startsWith('ClusterUnhealthy: after ') ? 'unhealthy' : 'failed';
  }
}

/** Flux asks `failed` first, and goes on waiting if an expression reads a missing `status`. */
function fluxSays({ rendering }: FakeCluster, object: any): Verdict {
  const { failed, current } = rendering.reconcilers
    .flatMap(({ objects }) => objects)
    .flatMap(({ spec }: any) => spec.healthCheckExprs ?? [])
    .find(({ kind }) => kind === object.kind);
  for (const [verdict, expression] of [
    ['failed', failed],
    ['healthy', current],
  ]) {
    const result = run(expression, object);
    if (isCelError(result) && object.status) throw result;
    if (result === true) return verdict;
  }
  return 'unhealthy';
}

const ARGO_VERDICTS: Record<string, Verdict> = {
  Healthy: 'healthy',
  Progressing: 'unhealthy',
  Degraded: 'failed',
};

function toLua(value: unknown): string {
  if (Array.isArray(value)) return `{${value.map(toLua).join()}}`;
  if (typeof value !== 'object') return JSON.stringify(value);
  return `{${Object.entries(value!)
    .map(([key, item]) => `[${toLua(key)}] = ${toLua(item)}`)
    .join()}}`;
}

function argoSays(object: any): Verdict | undefined {
  const key = `resource.customizations.health.${object.apiVersion.split('/')[0]}_${object.kind}`;
  const script = `obj = ${toLua(object)}\nreturn (function() ${ARGO_HEALTH_CHECKS[key]} end)().status`;
  const state = lauxlib.luaL_newstate();
  lualib.luaL_openlibs(state);
  const failed = lauxlib.luaL_dostring(state, to_luastring(script));
  const result = lua.lua_tojsstring(state, -1);
  if (failed) throw new Error(result);
  return ARGO_VERDICTS[result];
}

describe.each([
  ['Cluster', 'orders', POSTGRES],
  ['EtcdCluster', 'coord', ETCD],
])('%s', (kind, name, cases) => {
  test.each(cases)('with $name is $is', async (given) => {
    const k8s = clusterIn(given);
    const object = JSON.parse(JSON.stringify(k8s.find(kind, name)));
    const { is, except: { ready = is, gitops = is } = {} } = given;
    // The two commands do not wait, so they have no `failed`.
    const reported = is === 'failed' ? 'unhealthy' : is;
    expect({
      status: await statusSays(k8s, name),
      doctor: await doctorSays(k8s, name),
      ready: await readySays(k8s, kind),
      flux: fluxSays(k8s, object),
      argo: argoSays(object),
    }).toEqual({ status: reported, doctor: reported, ready, flux: gitops, argo: gitops });
  });
});

test.each([
  ['Synced', { status: 'Synced' }, 'healthy'],
  ['OutOfSync', { status: 'OutOfSync', requiresPruning: true }, 'healthy'],
  ['OutOfSync', { status: 'OutOfSync' }, 'unhealthy'],
  ['Unknown', { status: 'Synced' }, 'unhealthy'],
  ['Synced', { status: 'Unknown' }, 'unhealthy'],
])('an Application that is %s, with the resource %j, is %s to its parent', (sync, resource, is) => {
  const resources = [{ kind: 'Cluster', name: 'orders', ...resource }];
  const status = { health: { status: 'Healthy' }, sync: { status: sync }, resources };
  expect(argoSays({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', status })).toBe(is);
});
