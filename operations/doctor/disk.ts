import { LABELS } from '../../core/names';
import { quantity } from '../../core/quantity';
import { DISK_FULL } from '../../health/postgres';
import { lastComplaint } from '../../upstream/cnpg/logs';
import type { Claim } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { mountsOf } from '../postgres/disks/measure';
import type { Finding } from './finding';
import { failedContainers, logKey, type Logs } from './pods';
import { about, repairCommand, type Workload } from './workload';

export const FULL_PERCENT = 95;
const FULL_LOG = /no space left on device|low-disk space|no free disk space/i;

/** The percentage in use, by `namespace/claim`. */
export type Usage = ReadonlyMap<string, number>;

/** The output of `df -P`: a heading, then a line for each path in the order asked. */
export function percentagesIn(output: string): number[] {
  return [...output.matchAll(/\s(\d+)%\s/g)].map(([, percent]) => Number(percent));
}

function growth({ inNamespace }: Workload, { metadata, spec }: Live<Claim>): string {
  const storageClass = named(inNamespace.classes, spec.storageClassName);
  if (storageClass && !storageClass.allowVolumeExpansion) {
    return (
      `class "${spec.storageClassName}" cannot grow claim ${metadata.name}, so make room on ` +
      'the disk behind it, or restore into larger volumes'
    );
  }
  const gibibytes = Math.ceil((2 * (quantity(spec.resources?.requests?.storage) ?? 1)) / 2 ** 30);
  const patch = JSON.stringify({
    spec: { resources: { requests: { storage: `${gibibytes}Gi` } } },
  });
  return `kubectl -n ${metadata.namespace} patch pvc ${metadata.name} --type merge -p '${patch}'`;
}

/** The operator stops before it would resize a full volume, so the claim itself must be patched. */
export function diskFinding(workload: Workload, logs: Logs, usage: Usage): Finding | undefined {
  const { cluster, claims } = workload;
  const hasStopped = cluster?.status?.phase === DISK_FULL;
  const used = ({ metadata }: Live): number =>
    usage.get(`${metadata.namespace}/${metadata.name}`) ?? 0;
  const measured = claims.filter((claim) => used(claim) >= FULL_PERCENT);
  const complaints = failedContainers(workload).flatMap(([pod, { name }]) => {
    const lines = logs.get(logKey(pod, name))?.split('\n');
    const line = lines?.findLast((item) => FULL_LOG.test(item));
    return line ? [{ pod, name, line }] : [];
  });
  const evidence = [
    ...(hasStopped ? [`the Cluster says: ${workload.summary}`] : []),
    ...complaints.map(({ pod, line }) => `pod ${pod.metadata.name}: ${lastComplaint(line)}`),
    ...measured.map((claim) => `claim ${claim.metadata.name} is ${used(claim)}% full`),
  ];
  if (evidence.length === 0 || claims.length === 0) return undefined;
  const mounted = complaints.flatMap(({ pod, name }) => mountsOf(pod, name));
  const blamed = claims.filter(
    (item) => measured.includes(item) || mounted.some(({ claim }) => claim === item.metadata.name),
  );
  const steps = (blamed.length > 0 ? blamed : claims).map((claim) => growth(workload, claim));
  const database = cluster?.metadata.labels?.[LABELS.database];
  const repair =
    database && steps.every((step) => step.startsWith('kubectl'))
      ? `run ${repairCommand(workload, 'grow-disk', database)}, or by hand: `
      : '';
  return {
    code: 'DiskFull',
    ...about(workload),
    cause: 'a volume is full, or nearly; a larger size in the file alone does not fix that',
    evidence,
    fix:
      `${repair}${steps.join(' ; ')} ; then set the new size in ${workload.path}. ` +
      `Never delete WAL by hand`,
    // It is still running, and the change that is being applied may grow it.
    mayPass: !hasStopped,
  };
}
