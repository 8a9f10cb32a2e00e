// Findings that apply only to a PostgreSQL Cluster.
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS } from '../../core/names';
import { BLOCKED, DEAD_ENDS } from '../../health/postgres';
import { type ClusterManifest, writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import { lastComplaint } from '../../upstream/cnpg/logs';
import { SIDECAR } from '../../upstream/cnpg/names';
import { archivingFailure } from '../../upstream/cnpg/state';
import type { Pod } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import type { Finding } from './finding';
import { growthFinding } from './growth';
import { logKey, type Logs } from './pods';
import { redact } from './redact';
import { about, repairCommand, type Workload } from './workload';

export function missingStore({ path, cluster, inNamespace }: Workload): Finding | undefined {
  const { stores } = inNamespace;
  const name = cluster && writtenArchive(cluster)?.objectStore;
  if (!name || !stores || named(stores, name)) return undefined;
  return {
    code: 'MissingStore',
    path,
    object: `ObjectStore ${cluster.metadata.namespace}/${name}`,
    cause: 'it does not exist, so no WAL is archived and no instance can be created',
    evidence: [`Cluster ${cluster.metadata.name} archives to it`],
    fix: 'run "pulumi up --refresh", or apply the tree again',
  };
}

/** `planned` is left out while an adoption, which migrates the section itself, is still to come. */
export function legacyBackup(workload: Workload, planned?: ClusterManifest): Finding | undefined {
  if (!workload.cluster) return undefined;
  const { metadata, spec } = workload.cluster;
  const beside = spec.plugins?.some(({ name }) => name === BARMAN_PLUGIN);
  if (!spec.backup?.barmanObjectStore || !(beside || (planned && writtenArchive(planned))))
    return undefined;
  const database = metadata.labels?.[LABELS.database] ?? metadata.name;
  return {
    code: 'LegacyBackup',
    ...about(workload),
    cause: 'the operator refuses the plugin as archiver while the in-tree backup is configured',
    evidence: [
      `it has spec.backup.barmanObjectStore, and ` +
        `${beside ? 'its spec' : 'the file'} names the plugin`,
    ],
    fix: `run ${repairCommand(workload, 'remove-legacy-backup', database)}`,
  };
}

/** The pod whose sidecar knows why, when archiving fails. */
export function failingArchiver({ pods, cluster }: Workload): Live<Pod> | undefined {
  return cluster && archivingFailure(cluster) && named(pods, cluster.status?.currentPrimary);
}

export function archivingFinding(workload: Workload, logs: Logs): Finding | undefined {
  const archiving = workload.cluster && archivingFailure(workload.cluster);
  if (!archiving) return undefined;
  const pod = failingArchiver(workload);
  const lines = (pod && logs.get(logKey(pod, SIDECAR)))?.split('\n') ?? [];
  // Barman's own line has the reason, and the sidecar's after it only the exit code.
  const line = lines.findLast((item) => item.includes('ERROR:')) ?? lines.join('\n');
  return {
    code: 'ArchivingFailing',
    ...about(workload),
    cause: 'WAL does not reach the store: new commits cannot be restored, and the disk will fill',
    evidence: [
      redact(`since ${archiving.lastTransitionTime}: ${archiving.message}`, workload.inNamespace),
      ...(line ? [`the log of ${SIDECAR} says "${lastComplaint(line)}"`] : []),
    ],
    fix: line.includes('Expected empty archive')
      ? `the archive is another database's; see "keelson backups ${workload.environment} ${workload.path.replace(/^\w+\./, '')}", and restore from it`
      : `check the address, bucket and credentials of the store in ${workload.path}.backup`,
    mayPass: true,
  };
}

/** The operator's own reason for having stopped. */
export function phaseFinding(workload: Workload): Finding | undefined {
  const { metadata } = workload.object;
  const phase = workload.cluster?.status?.phase ?? '';
  if (!BLOCKED.test(phase) && !DEAD_ENDS.includes(phase)) return undefined;
  const base = { ...about(workload), evidence: [redact(workload.summary, workload.inNamespace)] };
  if (phase.includes('unknown plugin')) {
    const cause = 'the operator does not know a plugin that it names';
    const fix = "install the plugin in the operator's namespace, and check its certificates";
    return { code: 'MissingPlugin', ...base, cause, fix };
  }
  const fix = `see "kubectl -n ${metadata.namespace} describe cluster ${metadata.name}"`;
  return { code: 'ClusterBlocked', ...base, cause: 'the operator cannot reconcile it', fix };
}

export function notHibernated(workload: Workload): Finding {
  const { name, namespace, annotations } = workload.object.metadata;
  const growth = growthFinding(workload);
  const isOld = annotations?.[ANNOTATIONS.supersededBy] !== undefined;
  return {
    code: 'NotHibernated',
    ...about(workload),
    cause: `${isOld ? 'it is out of service, but ' : ''}its pods stay, since the operator hibernates only a healthy Cluster`,
    evidence: [redact(workload.summary, workload.inNamespace), ...(growth?.evidence ?? [])],
    fix: isOld
      ? `once you no longer need its volumes, add "${name}" to ${workload.path}.retire and apply that`
      : (growth?.fix ?? `fix what "kubectl -n ${namespace} describe cluster ${name}" shows`),
  };
}
