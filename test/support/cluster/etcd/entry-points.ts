// The environment file with the etcd cluster `coord`, and the ways to run what it asks for.
import { render } from '../../../../charts/environment/render';
import type { EtcdPlan } from '../../../../charts/plans/etcd-plan';
import { snapshotNow } from '../../../../operations/etcd/backups';
import { restartForCompaction } from '../../../../operations/etcd/compaction';
import { type Journal, parseJournal } from '../../../../operations/journal/journal';
import { anyPlanOf } from '../../../../operations/session/plan';
import type { Session } from '../../../../operations/session/session';
import type { StepName } from '../../../../stacks/pulumi/steps';
import { ETCD, withEtcd } from '../../etcd-files';
import { plannedFile, type PlannedFile, runStep } from '../entry-points';
import type { FakeCluster } from '../fake-cluster';

export type EtcdFile = PlannedFile<EtcdPlan>;

/** With `twin`, the file has that cluster too, and it is the one that is meant. */
export function etcdFile(coord: object = {}, twin?: object): EtcdFile {
  const input = withEtcd(twin && { etcd: { twin: { ...ETCD, ...twin } } }, coord);
  const plan = anyPlanOf(render(input), twin ? 'twin' : 'coord') as EtcdPlan;
  return plannedFile(input, plan);
}

export const etcdStep =
  ({ plan, planJson }: EtcdFile, step: StepName = 'EtcdRestore') =>
  (session: Session) =>
    runStep(session, step, plan.name, planJson);

export { abort as etcdAbort, command as etcdCommand } from '../entry-points';

/** What `keelson rollout` does. */
export const etcdRollout = (file: EtcdFile) => (session: Session) =>
  restartForCompaction(session, file.plan);

/** What the schedule and `keelson backup` do. */
export const etcdBackup = (file: EtcdFile) => (session: Session) => snapshotNow(session, file.plan);

export function etcdJournal({ api }: FakeCluster, name = 'coord'): Journal {
  return parseJournal(api.get('ConfigMap', `${name}-etcd-restores`, 'infra'));
}
