// CloudNativePG's care of a Cluster. Everything takes time, and `Ready` often lags the truth.
import { type Archive, EMPTY, isEmpty, recover, replaySegment } from './archive';
import { ownedBy, type Stored } from '../api-server';
import { configuredWorkers, replicate } from './catalogs';
import { isAllowed } from '../rbac';
import { initdb, openTimeline, SEGMENT_BYTES, type Server, shutDown, walName } from './server';
import type { World } from './cloudnative-pg';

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

function ensureClaim({ api }: World, cluster: Stored, name: string): Stored {
  const found = api.get('PersistentVolumeClaim', name, cluster.metadata.namespace);
  if (found) return found;
  const volumeName = `pv-${name}-${cluster.metadata.uid}`;
  const spec = { persistentVolumeReclaimPolicy: 'Delete', claim: name };
  api.create({ kind: 'PersistentVolume', metadata: { name: volumeName }, spec });
  const { kind, metadata } = child('PersistentVolumeClaim', name, cluster);
  const finalizers = ['kubernetes.io/pvc-protection'];
  return api.create({ kind, metadata: { ...metadata, finalizers }, spec: { volumeName } });
}

/** The plugin binds only the account named after the Cluster. A replica has its own Role. */
function mayReachStore({ api }: World, { metadata: { name, namespace }, spec }: Stored): boolean {
  const bindings = api.list('RoleBinding', { namespace });
  if (bindings.some(({ roleRef }) => roleRef.name === `${name}-barman-cloud`)) return true;
  const store = spec.externalClusters?.[0]?.plugin.parameters.barmanObjectName;
  const request = { verb: 'get', group: 'barmancloud.cnpg.io', resource: 'objectstores' };
  const account = { name: spec.serviceAccountName, namespace };
  return isAllowed(api, account, { ...request, namespace, name: store });
}

/** The source as far as it can be downloaded. PostgreSQL cannot tell a failure from its end. */
function downloadable(world: World, cluster: Stored): Archive {
  const source = world.archive(world.sourcePath(cluster));
  const { download } = world.faults;
  if (!download || download.times === 0) return source;
  return { ...source, wal: source.wal.filter(({ name }) => name !== download.segment) };
}

/** Adds what the sidecar logs of the failing download to a pod's log. */
function logDownload(world: World, pod: Stored): void {
  const { download } = world.faults;
  if (!download || download.times === 0) return;
  const { segment, says, times } = download;
  world.faults.download = { ...download, times: times && times - 1 };
  const lines = [
    { msg: `ERROR: Failure downloading WAL wals/${segment}.gz to RECOVERYXLOG: ${says}` },
    { msg: 'Failed restoring WAL file (Postgres might retry)', ts: world.now, walName: segment },
  ];
  const log = lines.map((line) => JSON.stringify(line)).join('\n');
  world.api.patch(pod, { log, status: { initContainerStatuses: [{ name: 'sidecar' }] } });
}

function firstData(world: World, cluster: Stored): Server | string {
  const { bootstrap, imageName, replica } = cluster.spec;
  const major = Number(/:(\d+)/.exec(imageName)?.[1]);
  if (!bootstrap.recovery) return initdb(`system-${cluster.metadata.uid}`, major);
  if (world.faults.recoveryLog) return world.faults.recoveryLog;
  if (!mayReachStore(world, cluster)) return 'objectstores.barmancloud.cnpg.io is forbidden';
  if (!isEmpty(world.archive(world.writtenPath(cluster))))
    return 'WAL archive check failed: Expected empty archive';
  const { recoveryTarget } = bootstrap.recovery;
  if (world.faults.damagedBackups?.includes(recoveryTarget?.backupID))
    return 'while reading pg_controldata: exit status 1';
  const server = recover(downloadable(world, cluster), recoveryTarget, replica?.enabled);
  if (typeof server === 'string' || server.major === major) return server;
  return 'database files are incompatible with server';
}

function bootstrap(world: World, cluster: Stored): void {
  const { api } = world;
  const { name, namespace, uid } = cluster.metadata;
  const jobName = `${name}-1-full-recovery`;
  const claim = ensureClaim(world, cluster, `${name}-1`);
  const job = api.get('Job', jobName, namespace) ?? api.create(child('Job', jobName, cluster));
  const pod =
    api.get('Pod', `${jobName}-a`, namespace) ??
    api.create({
      ...child('Pod', `${jobName}-a`, cluster, {}, job),
      spec: { containers: [] },
      status: { phase: 'Running', containerStatuses: [{ name: 'full-recovery' }] },
    });
  if (pod.status.phase === 'Failed') {
    const phase = 'Cluster is unrecoverable and needs manual intervention';
    if (world.after(30, `retries ${uid}`)) api.patch(cluster, { status: { phase } });
    return;
  }
  api.patch(cluster, { status: { phase: 'Setting up primary' } });
  if (!world.after(world.faults.recoverySeconds ?? 1, `bootstrap ${uid}`)) return;
  const server = firstData(world, cluster);
  if (!cluster.spec.replica?.enabled) logDownload(world, pod);
  if (typeof server === 'string') {
    const record = { error_severity: 'FATAL', message: server };
    const before = api.find(pod).log ?? '{"level":"info","msg":"Starting"}';
    const log = `${before}\n${JSON.stringify({ level: 'info', record })}`;
    api.patch(pod, { status: { phase: 'Failed' }, log });
    return;
  }
  world.volumes.set(claim.spec.volumeName, { ...server, workers: configuredWorkers(cluster) });
  // An `initdb` over a used archive becomes healthy, and archives nothing.
  if (!isEmpty(world.archive(world.writtenPath(cluster)))) world.refusedArchivers.add(uid);
  api.delete(job);
}

/** The server that a standby streams from. One that has shut down has sent all its WAL first. */
export function upstreamOf(world: World, { spec, metadata }: Stored): Server | undefined {
  const host = !world.faults.noStreaming && spec.externalClusters?.[0].connectionParameters?.host;
  const source = host && world.cluster(host.replace(/-rw$/, ''), metadata.namespace);
  return source ? world.serverOf(source) : undefined;
}

/** A standby that streams also gets the segments that wait for the archiver. */
function walFor(world: World, cluster: Stored, server: Server): Archive {
  const archive = downloadable(world, cluster);
  const upstream = upstreamOf(world, cluster);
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

function runProcess(world: World, cluster: Stored, server: Server, fenced: boolean): void {
  const { name, namespace, uid } = cluster.metadata;
  if (server.process === 'crashed') return;
  if (fenced) {
    if (server.process === 'primary' && world.after(1, `fence ${uid}`)) shutDown(server, world.now);
  } else if (['shut down', 'restarting', 'killed'].includes(server.process)) {
    const seconds = server.process === 'killed' ? 20 : (world.faults.restartSeconds ?? 1);
    if (!world.after(seconds, `start ${uid}`)) return;
    Object.assign(server, configured(cluster, server), { process: 'primary' });
  } else if (server.process === 'standby' && cluster.spec.replica?.enabled) {
    if (needsRestart(cluster, server) && world.after(2, `restart ${uid}`))
      Object.assign(server, configured(cluster, server));
    if (!world.after(1, `replay ${uid}`)) return;
    while (replaySegment(server, walFor(world, cluster, server)));
    const pod = world.api.get('Pod', `${name}-1`, namespace);
    const next = walName(server.timeline, server.segment);
    if (pod && next === world.faults.download?.segment) logDownload(world, pod);
  } else if (server.process === 'standby') {
    const lookups = server.overrides?.restore_command ? 0 : world.faults.lookupSeconds;
    if (lookups && !world.after(lookups, `promote ${uid}`)) return;
    openTimeline(server, server.segment * SEGMENT_BYTES);
    server.process = 'primary';
  } else if (needsRestart(cluster, server)) {
    server.process = 'restarting';
  }
}

/** Returns why archiving fails, if it does. */
function archiveWal(world: World, cluster: Stored, server: Server): string | undefined {
  if (world.faults.archiving) return world.faults.archiving;
  if (world.refusedArchivers.has(cluster.metadata.uid)) return 'Expected empty archive';
  if (server.unarchived.length === 0 || server.process === 'crashed') return undefined;
  const path = world.writtenPath(cluster);
  if (!path) return undefined;
  if (!mayReachStore(world, cluster)) return 'objectstores.barmancloud.cnpg.io is forbidden';
  const lag = (world.faults.archiveLagSeconds ?? 1.5) * 1000;
  const due = server.unarchived.filter(({ time }) => time + lag <= world.now);
  if (due.length === 0) return undefined;
  server.unarchived = server.unarchived.slice(due.length);
  const archive = world.store.get(path) ?? EMPTY;
  world.store.set(path, {
    ...archive,
    wal: [...archive.wal, ...due.map((segment) => ({ ...segment, time: world.now }))],
    history: server.history ? { timeline: server.timeline, text: server.history } : undefined,
  });
  return undefined;
}

/** A recovered server has the passwords of its backup until the operator gets round to them. */
function applyPasswords(world: World, { metadata, spec }: Stored, server: Server): void {
  if (server.process !== 'primary' || world.faults.stalePasswords) return;
  if (spec.bootstrap.recovery && !world.after(1, `roles ${metadata.uid}`)) return;
  const { owner, secret } = spec.bootstrap.recovery ?? spec.bootstrap.initdb;
  const passwords = { ...server.passwords };
  for (const role of [{ name: owner, passwordSecret: secret }, ...(spec.managed?.roles ?? [])]) {
    const data = world.api.get('Secret', role.passwordSecret?.name, metadata.namespace)?.data;
    if (data) passwords[role.name] = data.password;
  }
  server.passwords = passwords;
}

/** Starts one instance at a time. Returns how many are ready. */
function runInstances(world: World, cluster: Stored, server: Server): number {
  const { api } = world;
  const { metadata, spec } = cluster;
  // A fenced pod stays ready for a good while.
  const stopped = server.process === 'shut down';
  const unready = `unready ${metadata.uid}`;
  if (!stopped) world.timers.delete(unready);
  const ready = stopped
    ? cluster.status?.readyInstances > 0 && !world.after(20, unready)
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
    ensureClaim(world, cluster, name);
    const containers = [{ name: 'postgres', image: spec.imageName }];
    api.create({ ...child('Pod', name, cluster, labels), spec: { containers }, status });
    return ready ? serial : 0;
  }
  return ready ? spec.instances : 0;
}

/** Returns whether it is asleep. The last segment stays behind, unarchived. */
function hibernate(world: World, cluster: Stored, server: Server): boolean {
  const { name, namespace, uid } = cluster.metadata;
  if (server.process === 'crashed') return false;
  if (server.process === 'primary') {
    if (!world.after(SMART_SHUTDOWN_SECONDS, `hibernate ${uid}`)) return false;
    server.process = 'shut down';
  }
  const labels = { 'cnpg.io/cluster': name, 'cnpg.io/podRole': 'instance' };
  for (const pod of world.api.list('Pod', { namespace, labels })) world.api.delete(pod);
  const conditions = [condition('cnpg.io/hibernation', true)];
  world.api.patch(cluster, { status: { readyInstances: 0, conditions } });
  return true;
}

export function reconcileCluster(world: World, cluster: Stored): void {
  const { name, annotations = {} } = cluster.metadata;
  // A claim that is there already is started as it is, whatever `bootstrap` says.
  const server = world.serverOf(cluster);
  if (!server) return bootstrap(world, cluster);
  if (annotations['cnpg.io/hibernation'] === 'on' && hibernate(world, cluster, server)) return;

  const fences: string[] = JSON.parse(annotations['cnpg.io/fencedInstances'] ?? '[]');
  const fenced = fences.includes('*') || fences.includes(`${name}-1`);
  runProcess(world, cluster, server, fenced);
  replicate(world, cluster, server);
  const fault = archiveWal(world, cluster, server);
  applyPasswords(world, cluster, server);
  server.tablespaces = cluster.spec.tablespaces?.map((item: Stored) => item.name);
  const readyInstances = runInstances(world, cluster, server);
  const healthy = fenced || readyInstances === cluster.spec.instances;
  world.api.patch(cluster, {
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
