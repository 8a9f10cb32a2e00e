// One workload's findings. Causes are kept apart from symptoms, which another fault may explain.
import { isKind, KINDS } from '../../core/kinds';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type { Live } from '../kubernetes/api';
import type { LiveCluster } from '../kubernetes/live-objects';
import { archivingFindings, legacyFindings, phaseFindings, storeFindings } from './clusters';
import { diskFindings, type Usage } from './disk';
import type { Finding } from './finding';
import { growthFindings } from './growth';
import { describeEvent, eventsOf } from './namespace-objects';
import { crashFindings, type Logs, startFindings } from './pods';
import { redact } from './redact';
import { replicationFindings } from './replication';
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

export function clusterOf({ object }: Workload): LiveCluster | undefined {
  return isKind(object, KINDS.cluster) ? (object as LiveCluster) : undefined;
}

function notReady(workload: Workload): Finding[] {
  if (workload.state === 'healthy') return [];
  const { object, inNamespace, pods } = workload;
  const { name, namespace } = object.metadata;
  const warnings = eventsOf(inNamespace, object as Live, ...pods).filter(
    ({ type }) => type === 'Warning',
  );
  const evidence = [workload.summary, ...warnings.slice(-3).map(describeEvent)];
  return [
    {
      code: 'NotReady',
      ...about(workload),
      cause: 'it is not ready, and Keelson found no cause; it may still be starting',
      evidence: evidence.map((line) => redact(line, inNamespace)),
      fix: `see "kubectl -n ${namespace} describe ${object.kind.toLowerCase()} ${name}"`,
      mayPass: true,
    },
  ];
}

export function assess(
  workload: Workload,
  samples: Samples,
  planned?: ClusterManifest,
): Assessment {
  const { logs, usage } = samples;
  const cluster = clusterOf(workload);
  const store = cluster ? storeFindings(workload, cluster) : [];
  const disabling = [
    ...store,
    ...(cluster ? growthFindings(workload, cluster) : []),
    ...startFindings(workload),
    ...diskFindings(workload, logs, usage),
  ];
  const symptoms = [
    ...(cluster ? phaseFindings(workload, cluster) : []),
    ...crashFindings(workload, logs),
    ...notReady(workload),
  ];
  return {
    causes: [
      ...disabling,
      ...(cluster
        ? [...legacyFindings(workload, cluster, planned), ...replicationFindings(workload, cluster)]
        : []),
    ],
    symptom: disabling.length > 0 ? undefined : symptoms[0],
    archiving:
      cluster && store.length === 0 ? archivingFindings(workload, cluster, logs)[0] : undefined,
  };
}

export function everyFinding({ causes, symptom, archiving }: Assessment): Finding[] {
  return [...causes, symptom, archiving].filter((finding) => finding !== undefined);
}
