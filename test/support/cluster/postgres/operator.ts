// CloudNativePG's care of a Cluster. Everything takes time, and `Ready` often lags the truth.
import { ownedBy, type Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import { isAllowed } from '../rbac';
import { hasEnded } from './activity';
import { type Archive, EMPTY, isEmpty, recover, replaySegment } from './archive';
import { configuredWorkers, replicate } from './catalogs';
import { initdb, openTimeline, SEGMENT_BYTES, type Server, shutDown, walName } from './server';
import { fromSnapshot } from './snapshots';

const HEALTHY = 'Cluster in healthy state';
/** An open session holds up a smart shutdown for this long. */
const SMART_SHUTDOWN_SECONDS = 180;

const condition = (type: string, holds: boolean, message?: string): object => ({
  type,
  status: holds ? 'True' : 'False',
  message,
});

function child(kind: string, name: string, cluster: Stored, labels?: object, owner = cluster) {
  const { namespace, name: clusterName } = cluster.metadata;
  const all = { ...labels, 'cnpg.io/cluster': clusterName };
  return { kind, metadata: { name, namespace, labels: all, ownerReferences: ownedBy(owner) } };
}

function ensureClaim({ api }: FakeCluster, cluster: Stored, name: string): Stored {
  const found = api.get('PersistentVolumeClaim', name, cluster.metadata.namespace);
  if (found) return found;
  const volumeName = `pv-${name}-${cluster.metadata.uid}`;
  const spec = { persistentVolumeReclaimPolicy: 'Delete', claim: name };
  api.create({ kind: 'PersistentVolume', metadata: { name: volumeName }, spec });
  const { kind, metadata } = child('PersistentVolumeClaim', name, cluster, {
    'cnpg.io/instanceName': name,
  });
  const finalizers = ['kubernetes.io/pvc-protection'];
  return api.create({ kind, metadata: { ...metadata, finalizers }, spec: { volumeName } });
}

/** The plugin binds only the account named after the Cluster. A replica has its own Role. */
function mayReachStore(
  { api }: FakeCluster,
  { metadata: { name, namespace }, spec }: Stored,
): boolean {
  const bindings = api.list('RoleBinding', { namespace });
  if (bindings.some(({ roleRef }) => roleRef.name === `${name}-barman-cloud`)) return true;
  const store = spec.externalClusters?.[0]?.plugin.parameters.barmanObjectName;
  // The Role of any Cluster that uses the same store will do.
  const hasRole = ({ metadata, spec: other }: Stored) =>
    other.plugins?.[0]?.parameters.barmanObjectName === store &&
    bindings.some(
      ({ roleRef, subjects }) =>
        roleRef.name === `${metadata.name}-barman-cloud` &&
        subjects[0].name === spec.serviceAccountName,
    );
  if (api.list('Cluster', { namespace }).some(hasRole)) return true;
  const request = { verb: 'get', group: 'barmancloud.cnpg.io', resource: 'objectstores' };
  const account = { name: spec.serviceAccountName, namespace };
  return isAllowed(api, account, { ...request, namespace, name: store });
}

/** The source as far as it can be downloaded. PostgreSQL cannot tell a failure from its end. */
function downloadable(k8s: FakeCluster, cluster: Stored): Archive {
  const source = k8s.pg.archive(k8s.pg.sourcePath(cluster));
  const { download } = k8s.faults;
  if (!download || download.times === 0) return source;
  return { ...source, wal: source.wal.filter(({ name }) => name !== download.segment) };
}

/** Adds what the sidecar logs of the failing download to a pod's log. */
function logDownload(k8s: FakeCluster, pod: Stored): void {
  const { download } = k8s.faults;
  if (!download || download.times === 0) return;
  const { segment, says, times } = download;
  k8s.faults.download = { ...download, times: times && times - 1 };
  const lines = [
    { msg: `ERROR: Failure downloading WAL wals/${segment}.gz to RECOVERYXLOG: ${says}` },
    { msg: 'Failed restoring WAL file (Postgres might retry)', ts: k8s.now, walName: segment },
  ];
  const log = lines.map((line) => JSON.stringify(line)).join('\n');
  k8s.api.patch(pod, { log, status: { initContainerStatuses: [{ name: 'sidecar' }] } });
}

function firstData(k8s: FakeCluster, cluster: Stored): Server | string {
  const { bootstrap, imageName, replica } = cluster.spec;
  const major = Number(/:(\d+)/.exec(imageName)?.[1]);
  if (!bootstrap.recovery) return initdb(`system-${cluster.metadata.uid}`, major);
  if (k8s.faults.recoveryLog) return k8s.faults.recoveryLog;
  if (!mayReachStore(k8s, cluster)) return 'objectstores.barmancloud.cnpg.io is forbidden';
  if (!isEmpty(k8s.pg.archive(k8s.pg.writtenPath(cluster))))
    return 'WAL archive check failed: Expected empty archive';
  const { recoveryTarget } = bootstrap.recovery;
  if (k8s.faults.damagedBackups?.includes(recoveryTarget?.backupID))
    return 'while reading pg_controldata: exit status 1';
  const source = fromSnapshot(k8s, cluster, downloadable(k8s, cluster));
  if (typeof source === 'string') return source;
  const server = recover(
    source,
    k8s.faults.ignoresExclusive ? { ...recoveryTarget, exclusive: false } : recoveryTarget,
    replica?.enabled,
  );
  if (typeof server === 'string' || server.major === major) return server;
  return 'database files are incompatible with server';
}

function bootstrap(k8s: FakeCluster, cluster: Stored): void {
  const { api } = k8s;
  const { name, namespace, uid } = cluster.metadata;
  const jobName = `${name}-1-full-recovery`;
  const claim = ensureClaim(k8s, cluster, `${name}-1`);
  const job = api.get('Job', jobName, namespace) ?? api.create(child('Job', jobName, cluster));
  const pod =
    api.get('Pod', `${jobName}-a`, namespace) ??
    api.create({
      ...child('Pod', `${jobName}-a`, cluster, { 'cnpg.io/jobRole': 'full-recovery' }, job),
      spec: { containers: [] },
      status: { phase: 'Running', containerStatuses: [{ name: 'full-recovery' }] },
    });
  if (pod.status.phase === 'Failed') {
    const phase = 'Cluster is unrecoverable and needs manual intervention';
    if (k8s.after(30, `retries ${uid}`)) api.patch(cluster, { status: { phase } });
    return;
  }
  api.patch(cluster, { status: { phase: 'Setting up primary' } });
  if (!hasEnded(k8s, k8s.faults.recoverySeconds ?? 1, `bootstrap ${uid}`)) return;
  const server = firstData(k8s, cluster);
  if (!cluster.spec.replica?.enabled) logDownload(k8s, pod);
  if (typeof server === 'string') {
    const record = { error_severity: 'FATAL', message: server };
    const before = api.find(pod).log ?? '{"level":"info","msg":"Starting"}';
    const log = `${before}\n${JSON.stringify({ level: 'info', record })}`;
    api.patch(pod, { status: { phase: 'Failed' }, log });
    return;
  }
  k8s.pg.volumes.set(claim.spec.volumeName, { ...server, workers: configuredWorkers(cluster) });
  // An `initdb` over a used archive becomes healthy, and archives nothing.
  if (!isEmpty(k8s.pg.archive(k8s.pg.writtenPath(cluster)))) k8s.pg.refusedArchivers.add(uid);
  api.delete(job);
}

/** The server that a standby streams from. One that has shut down has sent all its WAL first. */
export function upstreamOf(k8s: FakeCluster, { spec, metadata }: Stored): Server | undefined {
  const host = !k8s.faults.noStreaming && spec.externalClusters?.[0].connectionParameters?.host;
  const source = host && k8s.pg.cluster(host.replace(/-rw$/, ''), metadata.namespace);
  return source ? k8s.pg.serverOf(source) : undefined;
}

/** A standby that streams also gets the segments that wait for the archiver. */
function walFor(k8s: FakeCluster, cluster: Stored, server: Server): Archive {
  const archive = downloadable(k8s, cluster);
  const upstream = upstreamOf(k8s, cluster);
  if (upstream) return { ...archive, wal: [...archive.wal, ...upstream.unarchived] };
  return server.overrides?.restore_command ? EMPTY : archive;
}

function configured(cluster: Stored, { overrides }: Server) {
  const archiveMode = overrides?.archive_mode ?? (cluster.spec.replica?.enabled ? 'always' : 'on');
  return { archiveMode, workers: configuredWorkers(cluster) };
}

export function needsRestart(cluster: Stored, server: Server): boolean {
  const { archiveMode, workers } = configured(cluster, server);
  return server.archiveMode !== archiveMode || server.workers !== workers;
}

function runProcess(k8s: FakeCluster, cluster: Stored, server: Server, fenced: boolean): void {
  const { name, namespace, uid } = cluster.metadata;
  if (server.process === 'crashed') return;
  if (fenced) {
    if (server.process === 'primary' && k8s.after(1, `fence ${uid}`)) shutDown(server, k8s.now);
  } else if (['shut down', 'restarting', 'killed'].includes(server.process)) {
    const seconds = server.process === 'killed' ? 20 : (k8s.faults.restartSeconds ?? 1);
    if (!k8s.after(seconds, `start ${uid}`)) return;
    Object.assign(server, configured(cluster, server), { process: 'primary' });
  } else if (server.process === 'standby' && cluster.spec.replica?.enabled) {
    if (needsRestart(cluster, server) && k8s.after(2, `restart ${uid}`))
      Object.assign(server, configured(cluster, server));
    if (!k8s.after(1, `replay ${uid}`)) return;
    while (replaySegment(server, walFor(k8s, cluster, server)));
    const pod = k8s.api.get('Pod', `${name}-1`, namespace);
    const next = walName(server.timeline, server.segment);
    if (pod && next === k8s.faults.download?.segment) logDownload(k8s, pod);
  } else if (server.process === 'standby') {
    const lookups = server.overrides?.restore_command ? 0 : k8s.faults.lookupSeconds;
    if (lookups && !k8s.after(lookups, `promote ${uid}`)) return;
    openTimeline(server, server.segment * SEGMENT_BYTES);
    server.process = 'primary';
  } else if (needsRestart(cluster, server)) {
    server.process = 'restarting';
  }
}

/** Returns why archiving fails, if it does. */
function archiveWal(k8s: FakeCluster, cluster: Stored, server: Server): string | undefined {
  if (k8s.faults.archiving) return k8s.faults.archiving;
  if (k8s.pg.refusedArchivers.has(cluster.metadata.uid)) return 'Expected empty archive';
  if (server.unarchived.length === 0 || server.process === 'crashed') return undefined;
  const path = k8s.pg.writtenPath(cluster);
  if (!path) return undefined;
  if (!mayReachStore(k8s, cluster)) return 'objectstores.barmancloud.cnpg.io is forbidden';
  const lag = (k8s.faults.archiveLagSeconds ?? 1.5) * 1000;
  const due = server.unarchived.filter(({ time }) => time + lag <= k8s.now);
  if (due.length === 0) return undefined;
  server.unarchived = server.unarchived.slice(due.length);
  const archive = k8s.pg.store.get(path) ?? EMPTY;
  k8s.pg.store.set(path, {
    ...archive,
    wal: [...archive.wal, ...due.map((segment) => ({ ...segment, time: k8s.now }))],
    history: server.history ? { timeline: server.timeline, text: server.history } : undefined,
  });
  return undefined;
}

/** A recovered server has the passwords of its backup until the operator gets round to them. */
function applyPasswords(k8s: FakeCluster, { metadata, spec }: Stored, server: Server): void {
  if (server.process !== 'primary' || k8s.faults.stalePasswords) return;
  if (spec.bootstrap.recovery && !k8s.after(1, `roles ${metadata.uid}`)) return;
  const { owner, secret } = spec.bootstrap.recovery ?? spec.bootstrap.initdb;
  const passwords = { ...server.passwords };
  for (const role of [{ name: owner, passwordSecret: secret }, ...(spec.managed?.roles ?? [])]) {
    const data = k8s.api.get('Secret', role.passwordSecret?.name, metadata.namespace)?.data;
    if (data) passwords[role.name] = data.password;
  }
  server.passwords = passwords;
}

/** `pg_basebackup` refuses a page whose checksum does not match. */
function hasCloned(k8s: FakeCluster, cluster: Stored, instance: string): boolean {
  const { api, faults } = k8s;
  const isDamaged = faults.physical?.some(
    (it) => it.name === 'checksums' && it.result === 'failed',
  );
  if (!isDamaged && !faults.cloneSeconds) return true;
  const { namespace, uid } = cluster.metadata;
  const [name, labels] = [`${instance}-join`, { 'cnpg.io/instanceName': instance }];
  const job = api.get('Job', name, namespace) ?? api.create(child('Job', name, cluster, labels));
  const pod =
    api.get('Pod', `${name}-a`, namespace) ??
    api.create({
      ...child('Pod', `${name}-a`, cluster, { 'cnpg.io/jobRole': 'join' }, job),
      spec: { containers: [] },
      status: { phase: 'Running', containerStatuses: [{ name: 'join' }] },
    });
  const mark = (status: string) =>
    api.patch(api.get('PersistentVolumeClaim', instance, namespace), {
      metadata: { annotations: { 'cnpg.io/pvcStatus': status } },
    });
  mark('initializing');
  if (!hasEnded(k8s, faults.cloneSeconds ?? 1, `clone ${uid}`)) return false;
  const log = JSON.stringify({ msg: 'pg_basebackup: error: checksum error occurred' });
  if (isDamaged) api.patch(pod, { status: { phase: 'Failed' }, log });
  else api.delete(job);
  if (!isDamaged) mark('ready');
  return !isDamaged;
}

/** Starts one instance at a time. Returns how many are ready. */
function runInstances(k8s: FakeCluster, cluster: Stored, server: Server): number {
  const { api } = k8s;
  const { metadata, spec } = cluster;
  // A fenced pod stays ready for a good while.
  const stopped = server.process === 'shut down';
  const unready = `unready ${metadata.uid}`;
  if (!stopped) k8s.timers.delete(unready);
  const ready = stopped
    ? cluster.status?.readyInstances > 0 && !k8s.after(20, unready)
    : server.process !== 'crashed' && server.process !== 'killed';
  const status = { phase: 'Running', conditions: [condition('Ready', ready)] };
  for (let serial = 1; serial <= spec.instances; serial++) {
    const name = `${metadata.name}-${serial}`;
    const labels = {
      ...spec.inheritedMetadata?.labels,
      'cnpg.io/podRole': 'instance',
      'cnpg.io/instanceRole': serial === 1 ? 'primary' : 'replica',
    };
    const pod = api.get('Pod', name, metadata.namespace);
    if (pod) {
      api.patch(pod, { metadata: { labels }, status });
      continue;
    }
    ensureClaim(k8s, cluster, name);
    if (serial > 1 && !hasCloned(k8s, cluster, name)) return ready ? serial - 1 : 0;
    const containers = [{ name: 'postgres', image: spec.imageName }];
    api.create({ ...child('Pod', name, cluster, labels), spec: { containers }, status });
    return ready ? serial : 0;
  }
  return ready ? spec.instances : 0;
}

/** Returns whether it is asleep. The last segment stays behind, unarchived. */
function hibernate(k8s: FakeCluster, cluster: Stored, server: Server): boolean {
  const { name, namespace, uid } = cluster.metadata;
  if (server.process === 'crashed') return false;
  if (server.process === 'primary') {
    if (!k8s.after(SMART_SHUTDOWN_SECONDS, `hibernate ${uid}`)) return false;
    server.process = 'shut down';
  }
  const labels = { 'cnpg.io/cluster': name, 'cnpg.io/podRole': 'instance' };
  for (const pod of k8s.api.list('Pod', { namespace, labels })) k8s.api.delete(pod);
  const conditions = [condition('cnpg.io/hibernation', true)];
  k8s.api.patch(cluster, { status: { readyInstances: 0, conditions } });
  return true;
}

export function reconcileCluster(k8s: FakeCluster, cluster: Stored): void {
  const { name, annotations = {} } = cluster.metadata;
  // A claim that is there already is started as it is, whatever `bootstrap` says.
  const server = k8s.pg.serverOf(cluster);
  if (!server) return bootstrap(k8s, cluster);
  if (annotations['cnpg.io/hibernation'] === 'on' && hibernate(k8s, cluster, server)) return;

  const fences: string[] = JSON.parse(annotations['cnpg.io/fencedInstances'] ?? '[]');
  const fenced = fences.includes('*') || fences.includes(`${name}-1`);
  runProcess(k8s, cluster, server, fenced);
  replicate(k8s, cluster, server);
  const fault = archiveWal(k8s, cluster, server);
  applyPasswords(k8s, cluster, server);
  server.tablespaces = cluster.spec.tablespaces?.map((item: Stored) => item.name);
  const readyInstances = runInstances(k8s, cluster, server);
  const healthy = fenced || readyInstances === cluster.spec.instances;
  k8s.api.patch(cluster, {
    status: {
      phase: healthy ? HEALTHY : 'Waiting for the instances to become active',
      readyInstances,
      currentPrimary: `${name}-1`,
      targetPrimary: `${name}-1`,
      tablespacesStatus: server.tablespaces?.map((name) => ({ name, state: 'reconciled' })),
      certificates: { serverCASecret: 'orders-ca', replicationTLSSecret: `${name}-replication` },
      conditions: [condition('ContinuousArchiving', !fault, fault)],
    },
  });
}
