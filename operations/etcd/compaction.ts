// The operator gives a changed option only to members that it makes later.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { KINDS } from '../../core/manifest';
import { UserError } from '../../core/problem';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import type { EtcdCluster, Pod } from '../../upstream/kubernetes/objects';
import { concurrent } from '../journal/history-check';
import { activeRecord, openJournal } from '../journal/journal';
import { ref } from '../kubernetes/api';
import { Pending, waitUntil } from '../runtime/wait';
import { plannedEtcd } from '../session/plan';
import type { Session } from '../session/session';
import { etcdUnhealthy, memberPods } from './member-pods';

const SECONDS_PER_MEMBER = 600;

export const NOT_COMPACTING =
  'its members do not compact as the file says, and may run out of space';

/** The pods that do not compact as the cluster's spec says, in the order of their names. */
export function outdatedMembers<Member extends Pod>(
  { spec: { options = {} } }: EtcdClusterManifest,
  pods: readonly Member[],
): Member[] {
  const { autoCompactionMode: mode, autoCompactionRetention: retention } = options;
  const wanted = [
    ...(mode ? [`--auto-compaction-mode=${mode}`] : []),
    ...(retention ? [`--auto-compaction-retention=${retention}`] : []),
  ].join();
  const flagsOf = ({ spec }: Pod): string =>
    spec.containers
      .flatMap(({ command = [] }) => command)
      .filter((flag) => flag.startsWith('--auto-compaction-'))
      .join();
  return pods
    .filter((pod) => flagsOf(pod) !== wanted)
    .sort((one, other) => one.metadata.name.localeCompare(other.metadata.name));
}

export const keepsQuorum = ({ spec }: EtcdClusterManifest): boolean => spec.replicas >= 3;

export const isInMemory = ({ spec }: EtcdClusterManifest): boolean =>
  spec.storage?.medium === 'Memory';

export function compactionAdvice({ environment, name }: EtcdPlan, live: EtcdCluster): string {
  const command = `run "keelson rollout ${environment} ${name}"`;
  return isInMemory(live) && !keepsQuorum(live)
    ? `a restart would lose the data in their memory, so deploy "members: 3", then ${command}`
    : `${command}, which restarts them one at a time`;
}

/** Restarts each outdated member on its own volume, while all others vote. Resolves to their names. */
export async function restartForCompaction(session: Session, plan: EtcdPlan): Promise<string[]> {
  const { api } = session;
  const planned = plannedEtcd(plan);
  const restarted = new Set<string>();
  const seconds = SECONDS_PER_MEMBER * Math.max(1, planned.spec.replicas);
  return waitUntil(session, { seconds }, async () => {
    const active = activeRecord((await openJournal(api, plan)).journal);
    if (active) throw concurrent(plan, active);
    const live = await api.get<EtcdCluster>(planned);
    if (!live) throw new UserError(`etcd.${plan.name} has no EtcdCluster; deploy it first`);
    const unhealthy = await etcdUnhealthy(api, live);
    if (unhealthy) return unhealthy;
    const [pod] = outdatedMembers(live, await memberPods(api, live));
    if (!pod) return [...restarted];
    if (isInMemory(live) && !keepsQuorum(live))
      throw new UserError(`etcd.${plan.name}: ${NOT_COMPACTING}; ${compactionAdvice(plan, live)}`);

    const { name } = pod.metadata;
    const { autoCompactionMode = null, autoCompactionRetention = null } = live.spec.options ?? {};
    const member = await api.get(ref(KINDS.etcdMember, name, plan.namespace));
    if (member) {
      await api.patch(member, {
        spec: { options: { autoCompactionMode, autoCompactionRetention } },
      });
      await api.delete(pod);
      restarted.add(name);
    }
    return new Pending(`restarting member ${name}, so that it compacts as the file says`);
  });
}
