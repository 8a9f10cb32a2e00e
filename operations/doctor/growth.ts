// The operator retries a claim that cannot grow for ever, and applies no other change meanwhile.
import type { ClusterManifest } from '../../constructs/cluster-manifest';
import { describeObject } from '../../constructs/kinds';
import { LABELS } from '../../constructs/names';
import type { LiveCluster } from '../cluster/live-objects';
import { named } from '../cluster/select';
import { claimsToGrow, requestOf } from '../volume-sizes';
import type { Finding } from './finding';
import { type Patient, repairCommand } from './patient';
import type { Site } from './site';

const LARGER_VOLUMES = 'For larger volumes, add a restore to "restores" together with the new size';

export function foreseeGrowth(path: string, cluster: ClusterManifest, site: Site): Finding[] {
  const { classes, claims = [] } = site;
  const stuck = claimsToGrow(cluster, claims).filter(
    ({ claim }) => classes && !named(classes, claim.spec.storageClassName)?.allowVolumeExpansion,
  );
  const [first] = stuck;
  if (!first) return [];
  return [
    {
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
    },
  ];
}

export function growthFindings(patient: Patient, cluster: LiveCluster): Finding[] {
  const database = cluster.metadata.labels?.[LABELS.database];
  if (!database) return [];
  const apply = `run "pulumi up", or with GitOps ${repairCommand(patient, 'reset-size', database)}`;
  return foreseeGrowth(patient.path, cluster, patient.site).map((finding) => ({
    ...finding,
    fix: `${finding.fix}. After setting it back, ${apply}`,
  }));
}
