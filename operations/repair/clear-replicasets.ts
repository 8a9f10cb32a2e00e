import { describeObject, KINDS } from '../../core/manifest';
import { APP_NAME } from '../../upstream/cnpg/names';
import type { Deployment } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { isOwnedBy, Refusal, type Repair } from './repair';

/** Upstream's bundle and its Helm chart name the Deployment differently, and label it alike. */
const OPERATOR = { [APP_NAME]: 'cloudnative-pg' };

const revisionOf = ({ metadata }: Live): number =>
  Number(metadata.annotations?.['deployment.kubernetes.io/revision']);
const isUp = ({ status }: Deployment): boolean => !!status?.readyReplicas;

export const clearReplicaSets: Repair = {
  async propose({ api }, { environment }) {
    const { namespace } = environment.operator;
    const found = await api.list<Deployment>(KINDS.deployment, { namespace, labels: OPERATOR });
    const [operator] = found;
    if (!operator || found.length > 1) {
      throw new Refusal(
        `namespace ${namespace} has ${found.length} Deployments of CloudNativePG, and not one; ` +
          'check operator.namespace',
      );
    }
    const what = describeObject(operator);
    if (operator.spec.paused) throw new Refusal(`${what} is paused; resume its rollout instead`);
    const owned = (await api.list<Deployment>(KINDS.replicaSet, { namespace })).filter((set) =>
      isOwnedBy(set, operator),
    );
    const current = owned.find((set) => revisionOf(set) === revisionOf(operator));
    const isSeen = operator.status?.observedGeneration === operator.metadata.generation;
    if (!current || !isSeen || owned.some((set) => revisionOf(set) > revisionOf(current)))
      throw new Refusal(`it is not clear yet which ReplicaSet of ${what} is current; try again`);
    // Those without pods are the history that "kubectl rollout undo" goes back to.
    const stale = owned.filter(
      (set) => set !== current && (set.spec.replicas || set.status?.replicas),
    );
    if (stale.length === 0) throw new Refusal(`no earlier ReplicaSet of ${what} has a pod`);
    const lastUp =
      `The current ReplicaSet ${current.metadata.name} has NO ready pod, so this stops the only ` +
      'operator that runs. Until another is ready, no database fails over and no Cluster can be ' +
      'changed, and "kubectl rollout undo" cannot return to what is deleted.';
    return {
      evidence: [
        `${what} is at ${current.metadata.name}, and earlier ReplicaSets still have pods.`,
      ],
      steps: stale.map((set) => `Delete ${describeObject(set)}, with its pods.`),
      warnings: !isUp(current) && stale.some(isUp) ? [lastUp] : [],
      targets: stale,
      async carryOut() {
        for (const set of stale) await api.delete(set, { unchanged: true });
      },
    };
  },
};
