// A fake cluster behind the interfaces of a `Session`.
import { ApiError, type ClusterApi } from '../../../operations/kubernetes/api';
import type { Session } from '../../../operations/session/session';
import type { Stored } from './api-server';
import type { FakeCluster } from './fake-cluster';

export interface Call {
  /** Such as `delete Cluster orders`, `list Pod`, `checkpoint orders-1` or `sleep`. */
  readonly name: string;
  readonly writes: boolean;
  /** Of a list, unless it spans the cluster. */
  readonly namespace?: string;
  readonly subresource?: string;
}

/** Stands between a process and the cluster: it may delay a call, fail it, or never return. */
export type Interceptor = <T>(call: Call, effect: () => T) => Promise<T>;

export const directly: Interceptor = async (_call, effect) => effect();

export type Caller = <T>(
  name: string,
  writes: boolean,
  effect: () => T,
  more?: Partial<Call>,
) => Promise<T>;

export interface FakeSession extends Session {
  /** Its progress so far. */
  readonly lines: string[];
  readonly calls: Call[];
}

export type Process<T = unknown> = (session: FakeSession) => Promise<T>;

function clusterApi(k8s: FakeCluster, call: Caller): ClusterApi {
  const { api } = k8s;
  const named = (verb: string, { kind, metadata }: Stored) => `${verb} ${kind} ${metadata.name}`;
  const written = (before: Stored, after?: Stored): Stored => {
    for (const controller of k8s.controllers) controller.onWrite?.(before, after);
    return after;
  };
  return {
    get: (object) => call(named('get', object), false, () => api.find(object)),
    list({ kind, apiVersion }, selection) {
      const list = () =>
        api.list(kind, selection).map((item) => (item.apiVersion ? item : { ...item, apiVersion }));
      return call(`list ${kind}`, false, list, { namespace: selection?.namespace });
    },
    create: (object, { dryRun } = { dryRun: false }) =>
      call(named(dryRun ? 'try' : 'create', object), !dryRun, () => {
        if (dryRun && k8s.faults.dryRun) throw k8s.faults.dryRun;
        const live = api.create(JSON.parse(JSON.stringify(object)), dryRun);
        return dryRun ? live : written(undefined, live);
      }),
    patch(object, { status, ...others }: Stored, subresource) {
      // As in Kubernetes, the subresource writes the status, and nothing else does.
      const metadata = { resourceVersion: others.metadata?.resourceVersion };
      const fields = subresource ? { metadata, status } : others;
      const patch = () => written(api.find(object), api.patch(object, fields));
      return call(named('patch', object), true, patch, { subresource });
    },
    delete: (object, options) =>
      call(named('delete', object), true, () => {
        if (api.delete(object, options?.unchanged, k8s.admission?.guards)) written(object);
      }),
    version: () => call('version', false, () => k8s.version),
    logs: ({ name, namespace }) =>
      call(`logs ${name}`, false, () => {
        const pod = api.get('Pod', name, namespace);
        if (!pod) throw new ApiError(404, `pods "${name}" not found`);
        return pod.log ?? '';
      }),
    exec: () => Promise.reject(new Error('this cluster runs no commands')),
  };
}

const IDLE = { ofVolume: async () => undefined, ofBackup: async () => undefined };

/** Time passes, and the controllers act, between any two calls. */
export function sessionOn(k8s: FakeCluster, intercept: Interceptor = directly): FakeSession {
  const [lines, calls]: [string[], Call[]] = [[], []];
  const send = async <T>(sent: Call, effect: () => T, milliseconds: number): Promise<T> => {
    calls.push(sent);
    k8s.pass(milliseconds);
    if (sent.writes && k8s.readOnly) throw new Error(`it tried to ${sent.name}`);
    if (k8s.faults.forbids?.(sent))
      throw new ApiError(
        403,
        `may not ${sent.name}${sent.namespace ? ` in ${sent.namespace}` : ''}`,
      );
    if (!k8s.afterCall) return intercept(sent, effect);
    return intercept(sent, () => {
      const result = effect();
      k8s.afterCall?.(sent);
      return result;
    });
  };
  const call: Caller = (name, writes, effect, more) =>
    send(
      { name, writes, namespace: more?.namespace, subresource: more?.subresource },
      effect,
      k8s.millisecondsPerCall,
    );
  const api = clusterApi(k8s, call);
  const clock = {
    now: () => new Date(k8s.now),
    // Oversleeping keeps a wait down to a few polls.
    sleep: (seconds: number) =>
      send({ name: 'sleep', writes: false }, () => undefined, Math.max(seconds, 1) * 1000),
  };
  const progress = (line: string) => void lines.push(line);
  const served = k8s.controllers.map((controller) => controller.serve?.(call, api));
  const session = Object.assign({ api, clock, progress, activity: IDLE, lines, calls }, ...served);
  // The static cluster has files of its own, for etcd too.
  const storeFiles: Session['storeFiles'] = (plan, read, write) => {
    const store = 'kind' in plan && session.snapshots(plan, plan.snapshots!.folder);
    return store?.files ? store.files(read, write) : session.storeFiles(plan, read, write);
  };
  return { ...session, storeFiles };
}

export const run = <T>(k8s: FakeCluster, process: Process<T>): Promise<T> =>
  process(sessionOn(k8s));

/** Resolves to the message of the error that a run must end in. */
export function refusalOf(attempt: Promise<unknown>): Promise<string> {
  return attempt.then(
    () => Promise.reject(new Error('it was not refused')),
    (error: Error) => error.message,
  );
}
