import { describeObject } from '../../core/manifest';
import type { Cluster } from '../../upstream/kubernetes/objects';
import { dueSizeReset, resetSizes } from '../postgres/cluster/volume-sizes';
import { isOfDatabase } from '../postgres/restore/assess';
import { plannedCluster, planOf } from '../session/plan';
import { Refusal, type Repair } from './repair';

/** `pulumi up` does this by itself. Flux and Argo CD cannot. */
export const resetSize: Repair = {
  takes: 'database',
  async propose(session, rendering, name) {
    const plan = planOf(rendering, name);
    const planned = plannedCluster(plan);
    const what = describeObject(planned);
    const live = await session.api.get<Cluster>(planned);
    if (!live || !isOfDatabase(live, plan)) throw new Refusal(`${name} has no ${what}`);
    const reset = await dueSizeReset(session, live, planned);
    if (!reset) {
      throw new Refusal(
        `the file has no size that is below that of ${what} and that its claims fit in; ` +
          `put back the size that "kubectl -n ${plan.namespace} get pvc" shows, or shrink them ` +
          `with "keelson rollout ${plan.environment} ${name}"`,
      );
    }
    return {
      evidence: [`${what} asks for more than the file does, and its claims never grew.`],
      steps: reset.changes.map((change) => `Lower its ${change}. No volume changes.`),
      warnings: [],
      next: 'Apply the file, or the old tree will raise the size again. The diff reads no cluster, so it still takes this for a shrink.',
      targets: [live],
      carryOut: () => resetSizes(session, reset),
    };
  },
};
