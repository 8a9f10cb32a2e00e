import { ApiError } from '../../../operations/kubernetes/api';
import { PodArchives } from '../../../operations/postgres/archive/pod-archives';
import { syncJob } from '../../../operations/replicas/job';
import { isAllowed } from '../../support/cluster/rbac';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';
import { deployed, DEV, HOUR, newBackup, RENDERED, skip, UNPACKING_FAILED } from './support';

const cronJob: any = RENDERED.find(({ kind }) => kind === 'CronJob');
const { containers, serviceAccountName } = cronJob.spec.jobTemplate.spec.template.spec;
const ARGUMENT: string = (containers[0].args ?? containers[0].command).at(-1);
const ACCOUNT = { name: serviceAccountName, namespace: cronJob.metadata.namespace };

const statesOf = (summaries) => summaries.map(({ state }) => state);

/** A session with only the CronJob's rights, which lists the store through a pod. */
function asCronJob(k8s) {
  const session = sessionOn(k8s);
  const authorise = (verb, resource, namespace, name?, apiVersion = 'v1') => {
    const group = apiVersion.split('/').at(-2) ?? '';
    if (!isAllowed(k8s.api, ACCOUNT, { verb, group, resource, namespace, name }))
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

test("the CronJob's Roles allow a first restore, a failure, a refresh and a removal", async () => {
  const k8s = await deployed();
  const round = async (faults = {}) => {
    skip(k8s, 3 * HOUR);
    newBackup(k8s);
    k8s.faults = faults;
    const summaries = await syncJob(asCronJob(k8s), ARGUMENT);
    expect(JSON.stringify(summaries)).not.toContain('may not');
    return statesOf(summaries);
  };
  const well = ['serving', 'serving', 'verified'];
  expect(await round()).toEqual(well);
  for (const recoveryLog of [UNPACKING_FAILED, UNPACKING_FAILED])
    expect(await round({ recoveryLog })).toEqual(['failed', 'failed', 'failed']);
  expect(await round()).toEqual(well);
  expect(await round()).toEqual(well);
  expect(k8s.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
  expect(k8s.recorder.violations).toEqual([]);
});

test("they do not allow reading the source's Secrets", async () => {
  const secret = { kind: 'Secret', metadata: { name: 's3-keys', namespace: 'shop' } };
  expect(await refusalOf(asCronJob(await deployed()).api.get(secret))).toContain('may not get');
});

test('a missing plan is named, and the other replicas advance', async () => {
  const k8s = await deployed();
  k8s.api.delete(k8s.api.get('ConfigMap', 'dev-replica-plan', DEV.namespace));
  const summaries = await run(k8s, (session) => syncJob(session, ARGUMENT));
  expect(statesOf(summaries)).toEqual(['unknown', 'serving', 'verified']);
  expect(summaries[0]!.note).toContain('replicas/dev-replica-plan does not exist');
});

test('an argument of a later version is refused', async () => {
  const later = JSON.stringify({ ...JSON.parse(ARGUMENT), version: 2 });
  expect(await refusalOf(syncJob(sessionOn(await deployed()), later))).toContain('newer Keelson');
});
