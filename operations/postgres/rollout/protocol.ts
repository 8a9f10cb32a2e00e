import { suggest, UserError } from '../../../core/problem';
import { isStandby } from '../../../upstream/cnpg/state';
import type { JournalledStep } from '../../journal/journalled-run';
import type { Protocol } from '../../journal/step-runner';
import { retrying } from '../../runtime/wait';
import {
  canSwitchOver,
  downtimeOf,
  type Instances,
  type LivePod,
  nameOf,
  uidOf,
} from './instances';
import type { RolloutRecord } from './record';
import type { RolloutRun } from './run';
import { caughtUp, confirmTakeover, switchOver, testService } from './switchover';

/** Nothing of ours is starting yet, so a Cluster that is unhealthy for longer is refused. */
export const INSPECT_SECONDS = 60;

type Action =
  | { readonly does: 'restart'; readonly pod: LivePod }
  | { readonly does: 'promote'; readonly named?: string }
  | { readonly does: 'confirm' | 'nothing' };

/** Goes by what is observed, so it is right after a kill and after a failover alike. */
function nextAction(record: RolloutRecord, instances: Instances, named?: string): Action {
  const { cluster, pods, primary } = instances;
  if (primary.name !== record.primary) return { does: 'confirm' };
  const old = pods.filter((pod) => record.restart && record.before?.pods.includes(uidOf(pod)));
  const replica = old.find((pod) => nameOf(pod) !== primary.name);
  if (replica) return { does: 'restart', pod: replica };
  // One that has lost the role again since is not forced back into it.
  if (named && named !== primary.name && named !== record.promoted)
    return { does: 'promote', named };
  if (!old[0]) return { does: 'nothing' };
  return canSwitchOver(cluster) ? { does: 'promote' } : { does: 'restart', pod: old[0] };
}

function requirePossible({ named, record, request }: RolloutRun, instances: Instances): void {
  const { cluster, pods } = instances;
  const { name } = cluster.metadata;
  const names = pods.map(nameOf);
  if (named !== undefined && !names.includes(named))
    throw new UserError(`${name} has no instance "${named}" to promote; ${suggest(named, names)}`);
  if (named !== undefined && isStandby(cluster)) {
    throw new UserError(
      `${name} is a standby, so ${named} cannot be promoted; name no instance, or end the ` +
        'standby with "standbyOf.promoted"',
    );
  }
  const downtime = record.restart && !request.acceptDowntime && downtimeOf(cluster);
  if (downtime) throw new UserError(`${downtime}; pass --yes to accept that`);
}

const inspect: JournalledStep<RolloutRun> = {
  name: 'inspect',
  says: 'checking every instance',
  async act(run) {
    const instances = await run.healthy({ seconds: INSPECT_SECONDS });
    const { cluster, pods, primary } = instances;
    requirePossible(run, instances);
    if (run.named && run.named !== primary.name) await caughtUp(run, instances, run.named);
    await testService(run, instances);
    const before = run.record.before ?? { cluster: cluster.metadata.uid, pods: pods.map(uidOf) };
    await run.save({ before, primary: primary.name });
  },
};

/** Resolves to whether there was anything left to do. */
async function advance(run: RolloutRun): Promise<boolean> {
  const instances = await run.healthy();
  const action = nextAction(run.record, instances, run.named);
  if (action.does === 'nothing') {
    await testService(run, instances);
    return false;
  }
  if (action.does === 'confirm') {
    await confirmTakeover(run, instances);
    return true;
  }
  requirePossible(run, instances);
  if (action.does === 'promote') await switchOver(run, instances, action.named);
  if (action.does === 'restart') {
    await run.confirmLock();
    // Not a pod that has replaced it, nor this one if it has been labelled the primary since.
    await run.session.api.delete(action.pod, { unchanged: true });
    run.session.progress(`restarting ${nameOf(action.pod)}`);
  }
  return true;
}

const roll: JournalledStep<RolloutRun> = {
  name: 'roll',
  says: 'taking one instance at a time',
  async act(run) {
    let more = true;
    while (more) more = await retrying(run.session, () => advance(run));
  },
};

function summary({ record }: RolloutRun): string {
  const { restart, primary, warnings = [] } = record;
  const done = restart ? 'every instance has a new pod' : 'no pod was replaced';
  const parts = [
    `${done}, and ${primary} is the primary`,
    ...warnings.map((text) => `but ${text}`),
  ];
  return parts.join('; ');
}

export const ROLLOUT: Protocol<RolloutRun> = {
  steps: [inspect, roll],
  hasOnlyLooked: ({ record }) => record.step === inspect.name,
  situation: () => 'No further instance was touched, and none will be restarted twice',
  summary,
};
