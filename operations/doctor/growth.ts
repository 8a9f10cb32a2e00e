// The operator retries a claim that cannot grow for ever, and applies no other change meanwhile.
import { describeObject } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import { named } from '../kubernetes/select';
import {
  claimsOfOtherClass,
  claimsToGrow,
  requestOf,
  volumesOf,
} from '../postgres/cluster/volume-sizes';
import { noteOn } from '../postgres/disks/growth-note';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';
import { about, repairCommand, type Workload } from './workload';

const LARGER_VOLUMES =
  'For larger volumes, name another storage class, or add a restore to "restores", together with the new size';

export function predictGrowth(
  path: string,
  cluster: ClusterManifest,
  inNamespace: NamespaceObjects,
): Finding | undefined {
  const { classes, claims = [] } = inNamespace;
  // A rollout replaces those instances, and keeps the operator from growing them.
  if (claimsOfOtherClass(cluster, claims).length > 0) return undefined;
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

/** A `growTo` that does not keep its promise, now or when it is first needed. */
export function ceilingFinding(workload: Workload): Finding | undefined {
  const { cluster, claims, inNamespace } = workload;
  const { classes } = inNamespace;
  const growing = (cluster ? volumesOf(cluster, claims) : [])
    .filter(({ ceiling }) => ceiling)
    .flatMap((volume) => volume.claims);
  const notes = growing.map(noteOn).filter(({ obstacle }) => obstacle);
  const faults = growing.flatMap((claim) => {
    const name = claim.spec.storageClassName ?? '';
    const isFixed = classes && !named(classes, name)?.allowVolumeExpansion;
    const fault = isFixed
      ? `its class "${name}" does not allow expansion; name one that does`
      : noteOn(claim).obstacle;
    return fault ? `claim ${claim.metadata.name}: ${fault}` : [];
  });
  if (faults.length === 0) return undefined;
  return {
    code: 'GrowthBlocked',
    ...about(workload),
    cause: 'a volume with "growTo" cannot grow, so it can fill',
    evidence: [...new Set(notes.flatMap(({ causes = [] }) => causes)), ...faults],
    fix: `put that right, then run "keelson grow ${workload.environment}"`,
    mayPass: true,
  };
}

export function classFinding(workload: Workload): Finding | undefined {
  const { cluster, claims, environment } = workload;
  const database = cluster?.metadata.labels?.[LABELS.database];
  const bound = claims.filter(({ status }) => status?.phase === 'Bound');
  const old = database ? claimsOfOtherClass(cluster, bound) : [];
  if (old.length === 0) return undefined;
  return {
    code: 'VolumesNotReplaced',
    ...about(workload),
    cause: 'it names a new storage class, which only new claims get',
    evidence: old.map(
      ({ metadata, spec }) => `claim ${metadata.name} is of class "${spec.storageClassName ?? ''}"`,
    ),
    fix: `run "keelson rollout ${environment} ${database}"`,
    mayPass: true,
  };
}
