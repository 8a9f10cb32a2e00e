// One workload's findings. Causes are kept apart from symptoms, which another fault may explain.
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type { Live } from '../kubernetes/api';
import { archivingFinding, legacyBackup, missingStore, phaseFinding } from './clusters';
import { diskFinding, type Usage } from './disk';
import type { Finding } from './finding';
import { ceilingFinding, classFinding, growthFinding } from './growth';
import { describeEvent, eventsOf } from './namespace-objects';
import { crashFinding, type Logs, startFindings } from './pods';
import { redact } from './redact';
import { replicationFinding } from './replication';
import { about, type Workload } from './workload';

/** Logs and disk usage, which are read from the pods. */
export interface Samples {
  readonly logs: Logs;
  readonly usage: Usage;
}

export const NO_SAMPLES: Samples = { logs: new Map(), usage: new Map() };

interface Assessment {
  readonly causes: readonly Finding[];
  /** The most specific sign that it is unhealthy. Absent if a cause explains that. */
  readonly symptom?: Finding;
  /** Has causes of its own, in the store. */
  readonly archiving?: Finding;
}

function notReady(workload: Workload): Finding | undefined {
  if (workload.state === 'healthy') return undefined;
  const { object, inNamespace, pods } = workload;
  const { name, namespace } = object.metadata;
  const warnings = eventsOf(inNamespace, object as Live, ...pods).filter(
    ({ type }) => type === 'Warning',
  );
  const evidence = [workload.summary, ...warnings.slice(-3).map(describeEvent)];
  return {
    code: 'NotReady',
    ...about(workload),
    cause: 'it is not ready, and Keelson found no cause; it may still be starting',
    evidence: evidence.map((line) => redact(line, inNamespace)),
    fix: `see "kubectl -n ${namespace} describe ${object.kind.toLowerCase()} ${name}"`,
    mayPass: true,
  };
}

export function assess(
  workload: Workload,
  { logs, usage }: Samples,
  planned?: ClusterManifest,
): Assessment {
  const store = missingStore(workload);
  const disabling = [
    store,
    growthFinding(workload),
    ...startFindings(workload),
    diskFinding(workload, logs, usage),
  ];
  const causes = [
    ...disabling,
    legacyBackup(workload, planned),
    replicationFinding(workload),
    ceilingFinding(workload),
    classFinding(workload),
  ];
  const symptom = phaseFinding(workload) ?? crashFinding(workload, logs) ?? notReady(workload);
  return {
    causes: causes.filter((finding) => finding !== undefined),
    symptom: disabling.some(Boolean) ? undefined : symptom,
    archiving: store ? undefined : archivingFinding(workload, logs),
  };
}

export function everyFinding(workloads: readonly Workload[], samples: Samples): Finding[] {
  return workloads.flatMap((workload) => {
    const { causes, symptom, archiving } = assess(workload, samples);
    return [...causes, symptom, archiving].filter((finding) => finding !== undefined);
  });
}
