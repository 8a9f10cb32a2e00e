// The environment file with the etcd cluster `coord`, and the ways to run what it asks for.
import type { EtcdPlan } from '../../../../charts/etcd-plan';
import { render } from '../../../../charts/render';
import { snapshotNow } from '../../../../operations/etcd/backups';
import { restartForCompaction } from '../../../../operations/etcd/compaction';
import { abortEtcdRestore, convergeEtcd } from '../../../../operations/etcd/restore';
import { anyPlanOf } from '../../../../operations/plan';
import { type IncidentRequest, planIncident } from '../../../../operations/restore/incident';
import { type Journal, openJournal, parseJournal } from '../../../../operations/restore/journal';
import type { Session } from '../../../../operations/session';
import { createProvider } from '../../../../stacks/pulumi/provider';
import type { StepName } from '../../../../stacks/pulumi/steps';
import { ETCD, withEtcd } from '../../etcd-files';
import type { FakeCluster } from '../fake-cluster';

export interface EtcdFile {
  readonly input: object;
  readonly plan: EtcdPlan;
  readonly incidents: Map<string, EtcdPlan>;
}

/** With `twin`, the file has that cluster too, and it is the one that is meant. */
export function etcdFile(coord: object = {}, twin?: object): EtcdFile {
  const input = withEtcd(twin && { etcd: { twin: { ...ETCD, ...twin } } }, coord);
  const plan = anyPlanOf(render(input), twin ? 'twin' : 'coord') as EtcdPlan;
  return { input, plan, incidents: new Map() };
}

/** What `pulumi up` has the dynamic provider do. */
export const etcdStep =
  ({ plan }: EtcdFile, step: StepName = 'EtcdRestore') =>
  async (session: Session): Promise<void> => {
    const input = JSON.stringify(plan);
    const state = { version: 1, step, subject: plan.name, context: 'simulated', input } as const;
    await createProvider(async () => session).create(state);
  };

/** Rendering takes longer than a whole simulated restore, so equal questions are answered once. */
async function planFor(session: Session, file: EtcdFile, request: IncidentRequest) {
  const { journal } = await openJournal(session.api, file.plan);
  const key = JSON.stringify([request, journal.restores.map(({ state, entry }) => [state, entry])]);
  const plan =
    file.incidents.get(key) ??
    planIncident(file.input, file.plan, journal, request, session.clock.now()).plan;
  file.incidents.set(key, plan);
  return plan;
}

/** The path of `keelson restore`, without its questions and its printing. */
export const etcdCommand =
  (file: EtcdFile, request: IncidentRequest = {}) =>
  async (session: Session) =>
    convergeEtcd(session, await planFor(session, file, request));

export const etcdAbort = (file: EtcdFile) => async (session: Session) =>
  abortEtcdRestore(session, await planFor(session, file, {}));

/** What `keelson rollout` does. */
export const etcdRollout = (file: EtcdFile) => (session: Session) =>
  restartForCompaction(session, file.plan);

/** What the schedule and `keelson backup` do. */
export const etcdBackup = (file: EtcdFile) => (session: Session) => snapshotNow(session, file.plan);

export function etcdJournal({ api }: FakeCluster, name = 'coord'): Journal {
  return parseJournal(api.get('ConfigMap', `${name}-etcd-restores`, 'infra'));
}
