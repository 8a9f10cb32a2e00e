import type { Fields } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import type { ClusterSpec } from '../../../upstream/cnpg/cluster-manifest';
import { restrictedPod } from '../../../upstream/kubernetes/pod-spec';

const POSTGRES_UID = 26;

/** For a pod that runs once, on the same nodes and with the same pull Secrets as a Cluster. */
export function podSpecLike(
  { imagePullSecrets, affinity }: ClusterSpec,
  user = POSTGRES_UID,
): Fields {
  return {
    restartPolicy: 'Never',
    enableServiceLinks: false,
    imagePullSecrets,
    nodeSelector: affinity?.nodeSelector,
    tolerations: affinity?.tolerations,
    affinity: unlessEmpty({ nodeAffinity: affinity?.nodeAffinity }),
    securityContext: restrictedPod(user),
  };
}
