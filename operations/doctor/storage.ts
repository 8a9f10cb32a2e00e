import { isDeepStrictEqual } from 'node:util';
import { EBS_DRIVERS } from '../../constructs/stores/ebs-class';
import { describeObject } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { list } from '../../core/problem';
import { quantity } from '../../core/quantity';
import type { Claim, Volume } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { named, selects } from '../kubernetes/select';
import type { Finding, Where } from './finding';
import { describeEvent, eventsOf, type NamespaceObjects } from './namespace-objects';
import { describePlacement, matchingNodes } from './placement';
import { about, type Origin, repairCommand, type Workload } from './workload';

const DEFAULT_CLASS = /^storageclass\.(beta\.)?kubernetes\.io\/is-default-class$/;

function isStatic({ classes }: NamespaceObjects, name?: string): boolean {
  const found = named(classes, name);
  return classes !== undefined && (!found || found.provisioner === 'kubernetes.io/no-provisioner');
}

/** Volumes made by hand bind by the name of a class, whether or not it exists. */
export function classFault(
  where: Where,
  name: string | undefined,
  { classes, volumes }: NamespaceObjects,
): Finding | undefined {
  if (!classes || !volumes || named(classes, name)) return undefined;
  if (volumes.some(({ spec }) => (spec.storageClassName ?? '') === (name ?? ''))) return undefined;
  const hasDefault = classes
    .flatMap(({ metadata }) => Object.entries(metadata.annotations ?? {}))
    .some(([key, value]) => DEFAULT_CLASS.test(key) && value === 'true');
  if (name === undefined && hasDefault) return undefined;
  return {
    code: 'MissingStorageClass',
    ...where,
    cause: name
      ? `there is no StorageClass "${name}"`
      : 'it names no StorageClass, and the cluster has no default',
    evidence: [`the cluster has ${list(classes.map(({ metadata }) => metadata.name)) || 'none'}`],
    fix: `create the class, or give ${where.path} a "storageClass" that exists`,
  };
}

/** EKS comes without the driver for EBS, and Auto Mode has another one than the add-on. */
export function driverFault(
  where: Where,
  name: string | undefined,
  { classes, drivers }: NamespaceObjects,
): Finding | undefined {
  const wanted = named(classes, name)?.provisioner;
  const { addOn, autoMode } = EBS_DRIVERS;
  if (!drivers || (wanted !== addOn && wanted !== autoMode) || named(drivers, wanted))
    return undefined;
  return {
    code: 'UnboundClaim',
    ...where,
    cause: `class "${name}" needs the CSI driver ${wanted}, which the cluster lacks`,
    evidence: [`the cluster has ${list(drivers.map(({ metadata }) => metadata.name)) || 'none'}`],
    fix:
      wanted === addOn
        ? 'install the add-on aws-ebs-csi-driver or, in EKS Auto Mode, set target.autoMode'
        : "turn on Auto Mode's block storage or, without Auto Mode, remove target.autoMode",
  };
}

function isAbandoned({ metadata, spec, status }: Volume): boolean {
  return (
    status?.phase === 'Released' &&
    spec.persistentVolumeReclaimPolicy === 'Retain' &&
    !metadata.labels?.[LABELS.retainedBy]
  );
}

function released(origin: Origin, volume: Volume, ...evidence: string[]): Finding {
  const { namespace, name } = volume.spec.claimRef ?? {};
  const command = repairCommand(origin, 'release-volume', volume.metadata.name);
  return {
    code: 'ReleasedVolume',
    path: origin.path,
    object: describeObject(volume),
    cause: 'its claim was deleted, and it will bind to no other; the old data is still on it',
    evidence: [`it is Released, and still names the claim ${namespace}/${name}`, ...evidence],
    fix: `save or erase that data, then run ${command}`,
  };
}

/** For a volume of `staticVolumes`, whether or not anything waits for it. */
export function staticVolumeFinding(
  origin: Origin,
  planned: Volume,
  inNamespace: NamespaceObjects,
): Finding | undefined {
  const live = named(inNamespace.volumes, planned.metadata.name);
  if (!live) return undefined;
  if (isAbandoned(live)) return released(origin, live);
  if (live.status?.phase !== 'Available') return undefined;
  const has = { terms: live.spec.nodeAffinity?.required };
  const wants = { terms: planned.spec.nodeAffinity?.required };
  const moved = !isDeepStrictEqual(has, wants);
  const nowhere = inNamespace.nodes?.length && matchingNodes(inNamespace.nodes, has).length === 0;
  if (!moved && !nowhere) return undefined;
  const command = repairCommand(origin, 'recreate-volume', live.metadata.name);
  return {
    code: 'VolumeNodeChanged',
    path: origin.path,
    object: describeObject(live),
    cause:
      `it is tied to ${nowhere ? 'a node that does not exist' : 'its former node'}, ` +
      `and that cannot be edited`,
    evidence: [
      `it needs ${describePlacement(has)}`,
      ...(moved ? [`the file says ${describePlacement(wants)}`] : []),
    ],
    fix: moved ? `run ${command}` : `correct its "node" in the file, then run ${command}`,
  };
}

function fits({ metadata, spec }: Volume, claim: Claim): boolean {
  const { storageClassName = '', selector, resources } = claim.spec;
  return (
    (spec.storageClassName ?? '') === storageClassName &&
    (quantity(spec.capacity?.storage) ?? 0) >= (quantity(resources?.requests?.storage) ?? 0) &&
    selects(selector, metadata.labels)
  );
}

function unbound(workload: Workload, claim: Live<Claim>): Finding[] {
  const { inNamespace } = workload;
  const { storageClassName: storageClass, resources } = claim.spec;
  const pending = `claim ${claim.metadata.name} is ${claim.status?.phase ?? 'Pending'}`;
  const events = eventsOf(inNamespace, claim);
  const evidence = [pending, ...events.slice(-1).map(describeEvent)];
  const noClass = classFault(about(workload), storageClass, inNamespace);
  if (noClass) {
    const fix = `${noClass.fix}; a claim keeps its class, so one that never bound must then go`;
    return [{ ...noClass, evidence: [...noClass.evidence, pending], fix }];
  }
  const noDriver = driverFault(about(workload), storageClass, inNamespace);
  if (noDriver) return [{ ...noDriver, evidence: [...noDriver.evidence, pending] }];
  const base = { code: 'UnboundClaim', ...about(workload), evidence } as const;
  if (claim.status?.phase === 'Lost') {
    const cause = `its volume ${claim.spec.volumeName} no longer exists`;
    return [{ ...base, cause, fix: 'bring the volume back, or restore from a backup' }];
  }
  if (!isStatic(inNamespace, storageClass) || !inNamespace.volumes) {
    const cause = `class "${storageClass}" has not provided a volume`;
    const fix = "read its provisioner's log, and check the namespace's and the cloud's quotas";
    return [{ ...base, cause, fix, mayPass: events.at(-1)?.reason !== 'ProvisioningFailed' }];
  }
  const fitting = inNamespace.volumes.filter((volume) => fits(volume, claim));
  if (fitting.some(({ status }) => status?.phase === 'Available')) {
    const cause = 'a volume is free, but its pod has not been placed on the node that has it';
    const fix = `compare the volumes' nodes with ${workload.path}.placement`;
    return [{ ...base, cause, fix, mayPass: true }];
  }
  const abandoned = fitting.filter(isAbandoned);
  if (abandoned.length > 0) return abandoned.map((volume) => released(workload, volume, pending));
  const kept = fitting
    .filter(({ metadata }) => metadata.labels?.[LABELS.retainedBy])
    .map(({ metadata }) => `volume ${metadata.name} holds the data from before a restore`);
  const cause = `class "${storageClass}" has no free volume of ${resources?.requests?.storage}`;
  const fix = 'add one under "staticVolumes"';
  return [{ ...base, cause, evidence: [...evidence, ...kept], fix }];
}

export function claimFindings(workload: Workload): Finding[] {
  return workload.claims
    .filter(({ metadata, status }) => status?.phase !== 'Bound' && !metadata.deletionTimestamp)
    .flatMap((claim) => unbound(workload, claim));
}
