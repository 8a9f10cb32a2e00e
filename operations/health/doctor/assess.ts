// One patient's findings, with its causes apart from what may only follow from another's.
import { isKind, KINDS } from '../../../core/kinds';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import type { Live } from '../../kubernetes/api';
import type { LiveCluster } from '../../kubernetes/live-objects';
import { archivingFindings, legacyFindings, phaseFindings, storeFindings } from './clusters';
import { diskFindings, type Usage } from './disk';
import type { Finding } from './finding';
import { growthFindings } from './growth';
import { describeEvent, eventsOf } from './namespace-objects';
import { crashFindings, type Logs, startFindings } from './pods';
import { redact } from './redact';
import { replicationFindings } from './replication';
import { about, type Patient } from './workload';

/** What no list shows, and had to be asked of the pods. */
export interface Samples {
  readonly logs: Logs;
  readonly usage: Usage;
}

export const NO_SAMPLES: Samples = { logs: new Map(), usage: new Map() };

interface Assessment {
  readonly causes: readonly Finding[];
  /** The most telling sign that it is unwell, unless a cause explains that. */
  readonly symptom?: Finding;
  /** Has causes of its own, in the store. */
  readonly archiving?: Finding;
}

export function clusterOf({ object }: Patient): LiveCluster | undefined {
  return isKind(object, KINDS.cluster) ? (object as LiveCluster) : undefined;
}

function notReady(patient: Patient): Finding[] {
  if (patient.state === 'healthy') return [];
  const { object, site, pods } = patient;
  const { name, namespace } = object.metadata;
  const warnings = eventsOf(site, object as Live, ...pods).filter(({ type }) => type === 'Warning');
  const evidence = [patient.summary, ...warnings.slice(-3).map(describeEvent)];
  return [
    {
      code: 'NotReady',
      ...about(patient),
      cause: 'it is not ready, for no reason that is known here; it may still be starting',
      evidence: evidence.map((line) => redact(line, site)),
      fix: `see "kubectl -n ${namespace} describe ${object.kind.toLowerCase()} ${name}"`,
      mayPass: true,
    },
  ];
}

export function assess(patient: Patient, samples: Samples, planned?: ClusterManifest): Assessment {
  const { logs, usage } = samples;
  const cluster = clusterOf(patient);
  const store = cluster ? storeFindings(patient, cluster) : [];
  const disabling = [
    ...store,
    ...(cluster ? growthFindings(patient, cluster) : []),
    ...startFindings(patient),
    ...diskFindings(patient, logs, usage),
  ];
  const symptoms = [
    ...(cluster ? phaseFindings(patient, cluster) : []),
    ...crashFindings(patient, logs),
    ...notReady(patient),
  ];
  return {
    causes: [
      ...disabling,
      ...(cluster
        ? [...legacyFindings(patient, cluster, planned), ...replicationFindings(patient, cluster)]
        : []),
    ],
    symptom: disabling.length > 0 ? undefined : symptoms[0],
    archiving:
      cluster && store.length === 0 ? archivingFindings(patient, cluster, logs)[0] : undefined,
  };
}

export function everyFinding({ causes, symptom, archiving }: Assessment): Finding[] {
  return [...causes, symptom, archiving].filter((finding) => finding !== undefined);
}
