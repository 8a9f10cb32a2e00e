import { ApiError } from '../../../operations/kubernetes/api';
import { PodArchives } from '../../../operations/postgres/archive/pod-archives';
import { isAllowed } from '../../support/cluster/rbac';
import { sessionOn } from '../../support/cluster/session';

/** A session with only the CronJob's rights, which lists the store through a pod. */
function sessionAs(k8s, account) {
  const session = sessionOn(k8s);
  const authorise = (verb, resource, namespace, name?, apiVersion = 'v1') => {
    const group = apiVersion.split('/').at(-2) ?? '';
    if (!isAllowed(k8s.api, account, { verb, group, resource, namespace, name }))
      throw new ApiError(403, `may not ${verb} ${resource} ${namespace}/${name ?? ''}`);
  };
  const guarded = (methods, guard) =>
    Object.fromEntries(
      Object.entries<any>(methods).map(([method, act]) => [
        method,
        async (...given) => (guard(method, ...given), act(...given)),
      ]),
    );
  const api = guarded(session.api, (verb, target, selection) => {
    if (verb === 'logs') return authorise('get', 'pods/log', target.namespace, target.name);
    const { name, namespace } = verb === 'list' ? selection : target.metadata;
    const resource = `${target.kind.toLowerCase()}s`;
    authorise(verb, resource, namespace, verb === 'create' ? undefined : name, target.apiVersion);
  });
  // A WebSocket starts as a GET, which newer servers also check as a `create`.
  const exec = (_method, target) => {
    const { namespace, name } = target.pod ?? target;
    ['get', 'create'].forEach((verb) => authorise(verb, 'pods/exec', namespace, name));
  };
  const list = async (plan, archives) => {
    const log = `LISTINGS ${JSON.stringify(await session.archives.list(plan, archives))}`;
    const create = async (pod) => api.create({ ...pod, status: { phase: 'Succeeded' }, log });
    return new PodArchives({ ...session, api: { ...api, create } }).list(plan, archives);
  };
  const [postgres, analytics] = [session.postgres, session.analytics].map((sql) =>
    guarded(sql, exec),
  );
  return { ...session, api, postgres, analytics, archives: { list } };
}

export function cronJobIn(objects: readonly any[]) {
  const cronJob = objects.find(({ kind }) => kind === 'CronJob');
  const { containers, serviceAccountName } = cronJob.spec.jobTemplate.spec.template.spec;
  const argument: string = (containers[0].args ?? containers[0].command).at(-1);
  const account = { name: serviceAccountName, namespace: cronJob.metadata.namespace };
  return { argument, asCronJob: (k8s) => sessionAs(k8s, account) };
}
