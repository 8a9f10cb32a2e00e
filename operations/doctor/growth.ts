// The operator retries a claim that cannot grow for ever, and applies no other change meanwhile.
import { describeObject } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import { named } from '../kubernetes/select';
import { claimsToGrow, requestOf } from '../postgres/cluster/volume-sizes';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';
import { repairCommand, type Workload } from './workload';

const LARGER_VOLUMES = 'For larger volumes, add a restore to "restores" together with the new size';

export function predictGrowth(
  path: string,
  cluster: ClusterManifest,
  inNamespace: NamespaceObjects,
): Finding | undefined {
  const { classes, claims = [] } = inNamespace;
  const stuck = claimsToGrow(cluster, claims).filter(
    ({ claim }) => classes && !named(classes, claim.spec.storageClassName)?.allowVolumeExpansion,
  );
  const [first] = stuck;
  if (!first) return undefined;
  return {
    code: 'VolumeCannotGrow',
    path,
    object: describeObject(cluster),
    cause: `its ${first.setting} cannot grow, and the operator applies no change while it tries`,
    evidence: stuck.map(
      ({ claim, size }) =>
        `claim ${claim.metadata.name} has ${requestOf(claim)}, not ${size}, and its class ` +
        `"${claim.spec.storageClassName ?? ''}" does not allow expansion`,
    ),
    fix: `set its ${first.setting} back to ${requestOf(first.claim)}. ${LARGER_VOLUMES}`,
  };
}

export function growthFinding(workload: Workload): Finding | undefined {
  const { path, cluster, inNamespace } = workload;
  const database = cluster?.metadata.labels?.[LABELS.database];
  if (!database) return undefined;
  const apply = `run "pulumi up", or with GitOps ${repairCommand(workload, 'reset-size', database)}`;
  const finding = predictGrowth(path, cluster, inNamespace);
  return finding && { ...finding, fix: `${finding.fix}. After setting it back, ${apply}` };
}
