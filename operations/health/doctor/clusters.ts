// What only a PostgreSQL Cluster can have.
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS } from '../../../core/names';
import { type ClusterManifest, writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { BLOCKED, DEAD_ENDS } from '../../../upstream/cnpg/health-rules';
import { lastComplaint } from '../../../upstream/cnpg/logs';
import { SIDECAR } from '../../../upstream/cnpg/names';
import { archivingFailure } from '../../../upstream/cnpg/state';
import type { Live } from '../../kubernetes/api';
import type { LiveCluster } from '../../kubernetes/live-objects';
import { named } from '../../kubernetes/select';
import type { Pod } from '../../kubernetes/workloads';
import type { Finding } from './finding';
import { growthFindings } from './growth';
import { logKey, type Logs } from './pods';
import { redact } from './redact';
import { about, type Patient, repairCommand } from './workload';

export function storeFindings(patient: Patient, cluster: LiveCluster): Finding[] {
  const { stores } = patient.site;
  const name = writtenArchive(cluster)?.objectStore;
  if (!name || !stores || named(stores, name)) return [];
  return [
    {
      code: 'MissingStore',
      path: patient.path,
      object: `ObjectStore ${cluster.metadata.namespace}/${name}`,
      cause: 'it does not exist, so no WAL is archived and no instance can be created',
      evidence: [`Cluster ${cluster.metadata.name} archives to it`],
      fix: 'run "pulumi up --refresh", or apply the tree again',
    },
  ];
}

/** `planned` is left out while an adoption, which migrates the section itself, is still to come. */
export function legacyFindings(
  patient: Patient,
  { metadata, spec }: LiveCluster,
  planned?: ClusterManifest,
): Finding[] {
  const beside = spec.plugins?.some(({ name }) => name === BARMAN_PLUGIN);
  if (!spec.backup?.barmanObjectStore || !(beside || (planned && writtenArchive(planned))))
    return [];
  const database = metadata.labels?.[LABELS.database] ?? metadata.name;
  return [
    {
      code: 'LegacyBackup',
      ...about(patient),
      cause: 'the operator refuses the plugin as archiver while the in-tree backup is configured',
      evidence: [
        `it has spec.backup.barmanObjectStore, and ` +
          `${beside ? 'its spec' : 'the file'} names the plugin`,
      ],
      fix: `run ${repairCommand(patient, 'remove-legacy-backup', database)}`,
    },
  ];
}

/** The pod whose sidecar knows why, when archiving fails. */
export function failingArchiver({ pods }: Patient, cluster: LiveCluster): Live<Pod> | undefined {
  return archivingFailure(cluster) ? named(pods, cluster.status?.currentPrimary) : undefined;
}

export function archivingFindings(patient: Patient, cluster: LiveCluster, logs: Logs): Finding[] {
  const archiving = archivingFailure(cluster);
  if (!archiving) return [];
  const pod = failingArchiver(patient, cluster);
  const lines = (pod && logs.get(logKey(pod, SIDECAR)))?.split('\n') ?? [];
  // Barman's own line has the reason, and the sidecar's after it only the exit code.
  const line = lines.findLast((item) => item.includes('ERROR:')) ?? lines.join('\n');
  return [
    {
      code: 'ArchivingFailing',
      ...about(patient),
      cause: 'WAL does not reach the store: new commits cannot be restored, and the disk will fill',
      evidence: [
        redact(`since ${archiving.lastTransitionTime}: ${archiving.message}`, patient.site),
        ...(line ? [`the log of ${SIDECAR} says "${lastComplaint(line)}"`] : []),
      ],
      fix: line.includes('Expected empty archive')
        ? `the archive is another database's; see "keelson backups ${patient.environment} ${patient.path.replace(/^\w+\./, '')}", and restore from it`
        : `check the address, bucket and credentials of the store in ${patient.path}.backup`,
      mayPass: true,
    },
  ];
}

/** The operator's own reason for having stopped. */
export function phaseFindings(patient: Patient, { metadata, status }: LiveCluster): Finding[] {
  const phase = status?.phase ?? '';
  if (!BLOCKED.test(phase) && !DEAD_ENDS.includes(phase)) return [];
  const base = { ...about(patient), evidence: [redact(patient.summary, patient.site)] };
  if (phase.includes('unknown plugin')) {
    const cause = 'the operator does not know a plugin that it names';
    const fix = "install the plugin in the operator's namespace, and check its certificates";
    return [{ code: 'MissingPlugin', ...base, cause, fix }];
  }
  const fix = `see "kubectl -n ${metadata.namespace} describe cluster ${metadata.name}"`;
  return [{ code: 'ClusterBlocked', ...base, cause: 'the operator cannot go on with it', fix }];
}

export function notHibernated(patient: Patient, cluster: LiveCluster): Finding {
  const { name, namespace, annotations } = cluster.metadata;
  const [growth] = growthFindings(patient, cluster);
  const isOld = annotations?.[ANNOTATIONS.supersededBy] !== undefined;
  return {
    code: 'NotHibernated',
    ...about(patient),
    cause: `${isOld ? 'it is out of service, but ' : ''}its pods stay, since the operator hibernates only a healthy Cluster`,
    evidence: [redact(patient.summary, patient.site), ...(growth?.evidence ?? [])],
    fix: isOld
      ? `once you no longer need its volumes, add "${name}" to ${patient.path}.retire and apply that`
      : (growth?.fix ?? `cure what "kubectl -n ${namespace} describe cluster ${name}" shows`),
  };
}
