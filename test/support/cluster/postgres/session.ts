// The world behind the interfaces of a `Session`.
import type { DatabasePlan } from '../../../../charts/rendering';
import type { Archive } from '../../../../constructs/cluster-manifest';
import { withoutWalOfOldMajor } from '../../../../operations/archive/before-upgrade';
import { ApiError, type ClusterApi, type PodRef } from '../../../../operations/cluster/api';
import { Failure } from '../../../../operations/failure';
import { plannedStore } from '../../../../operations/plan';
import type { LoginAttempt, Postgres } from '../../../../operations/postgres/postgres';
import type { Session } from '../../../../operations/session';
import { analytics } from './analytics';
import type { Stored } from '../api-server';
import { listingOf } from './archive';
import { catalogs } from './catalogs';
import { isGuarded } from './controllers';
import { needsRestart, upstreamOf } from './operator';
import { commit, lsnText, rowsOf, SEGMENT_BYTES, type Server, switchSegment } from './server';
import { tables } from './tables';
import { witness } from './recorder';
import type { World } from './cloudnative-pg';

/** The only query that the simulated server understands. */
export const HAS_ROWS = 'SELECT count(*) > 0 FROM orders';

export interface Call {
  /** Such as `delete Cluster orders`, `seal orders-1` or `sleep`. */
  readonly name: string;
  readonly writes: boolean;
}

/** Stands between a process and the world: it may delay a call, fail it, or never return. */
export type Wire = <T>(call: Call, effect: () => T) => Promise<T>;

export const directly: Wire = async (_call, effect) => effect();

export type Caller = <T>(name: string, writes: boolean, effect: () => T) => Promise<T>;

const CALL_MILLISECONDS = 100;
const fence = (object?: Stored): unknown =>
  object?.metadata.annotations?.['cnpg.io/fencedInstances'];

function clusterApi(world: World, call: Caller): ClusterApi {
  const { api } = world;
  const named = (verb: string, { kind, metadata }: Stored) => `${verb} ${kind} ${metadata.name}`;
  return {
    get: (object) => call(named('get', object), false, () => api.find(object)),
    list: ({ kind, apiVersion }, selection) =>
      call(`list ${kind}`, false, () =>
        api.list(kind, selection).map((item) => (item.apiVersion ? item : { ...item, apiVersion })),
      ),
    create: (object, { dryRun } = { dryRun: false }) =>
      call(named(dryRun ? 'try' : 'create', object), !dryRun, () => {
        const live = api.create(JSON.parse(JSON.stringify(object)), dryRun);
        if (live.kind === 'Cluster' && !dryRun) witness(world, 'created', live);
        return live;
      }),
    patch: (object, fields) =>
      call(named('patch', object), true, () => {
        const before = api.find(object);
        const live = api.patch(object, fields);
        // Two copies of a replica may serve, as long as one is frozen.
        if (live.kind !== 'Cluster' || live.metadata.labels?.['keelson.dev/replica']) return live;
        if (fence(live) && !fence(before)) witness(world, 'fenced', live);
        if (world.serving(live.metadata.namespace).length > 1) world.violate('two Clusters serve');
        return live;
      }),
    delete: (object, options) =>
      call(named('delete', object), true, () => {
        const deleted = api.delete(object, options?.unchanged, isGuarded);
        if (deleted && object.kind === 'Cluster') witness(world, 'deleted', object);
      }),
    logs: ({ name, namespace }) =>
      call(`logs ${name}`, false, () => {
        const pod = api.get('Pod', name, namespace);
        if (!pod) throw new ApiError(404, `pods "${name}" not found`);
        return pod.log ?? '';
      }),
    exec: () => Promise.reject(new Error('the simulator runs no commands')),
  };
}

function onDisk(world: World, { name, namespace }: PodRef): [Server, Stored] {
  const pod = world.api.get('Pod', name, namespace);
  const cluster = pod && world.cluster(pod.metadata.labels['cnpg.io/cluster'], namespace);
  const server = cluster && world.serverOf(cluster);
  if (server && server.process !== 'crashed') return [server, cluster];
  throw new ApiError(0, `cannot run a command in ${namespace}/${name}`);
}

const answers = (server?: Server): boolean =>
  server?.process === 'primary' || server?.process === 'standby';

function running(world: World, pod: PodRef): Server {
  const [server] = onDisk(world, pod);
  if (answers(server)) return server;
  throw new ApiError(0, `PostgreSQL in ${pod.name} does not answer`);
}

function login(world: World, pod: PodRef, attempt: LoginAttempt) {
  const [, own] = onDisk(world, pod);
  const [service = ''] = attempt.host.split('.');
  const behind = world.behindService(service, pod.namespace);
  const cluster = attempt.direct ? own : behind[Math.floor(world.now / 1000) % behind.length];
  const server = cluster && world.serverOf(cluster);
  if (!answers(server)) return { refusal: 'Connection refused' };
  const encoded = (text: string): string => Buffer.from(text).toString('base64');
  const { serverCASecret, serverAltDNSNames = [] } = cluster.spec.certificates ?? {};
  const ca = world.api.get('Secret', serverCASecret, pod.namespace)?.data['ca.crt'];
  if (ca !== encoded(attempt.ca) || !serverAltDNSNames.includes(attempt.host))
    return { refusal: 'certificate verify failed' };
  if (server.passwords[attempt.username] !== encoded(attempt.password))
    return { refusal: `password authentication failed for user "${attempt.username}"` };
  return { cluster: cluster.metadata.name as string };
}

const oneServerPerCluster = () =>
  Promise.reject(new Error('this world has one server per Cluster; see instances.ts'));

function postgres(world: World, call: Caller): Postgres {
  const primary = (pod: PodRef): Server => {
    const server = running(world, pod);
    if (server.process === 'primary') return server;
    throw new Failure('SqlFailed', `in pod ${pod.name}: recovery is in progress`);
  };
  return {
    seal: (pod, marker) =>
      call(`seal ${pod.name}`, true, () => {
        const server = primary(pod);
        commit(server, { marker }, world.now);
        return { marker, systemId: server.systemId, segment: switchSegment(server, world.now) };
      }),
    hasMarker: (pod, wanted) =>
      call(`hasMarker ${pod.name}`, false, () =>
        running(world, pod).log.some(({ marker }) => marker === wanted),
      ),
    state: (pod) =>
      call(`state ${pod.name}`, false, () => {
        const [server, cluster] = [running(world, pod), onDisk(world, pod)[1]];
        const { process, archiveMode, systemId, segment, history, workers } = server;
        const common = {
          archiveMode,
          systemId,
          subscriptionWorkers: workers!,
          pendingRestart: needsRestart(cluster, server),
          streaming: process === 'standby' && upstreamOf(world, cluster) !== undefined,
        };
        return process === 'standby'
          ? { ...common, inRecovery: true, replayedLsn: lsnText(segment * SEGMENT_BYTES) }
          : { ...common, inRecovery: false, history: history || undefined };
      }),
    alterSystem: (pod, settings) =>
      call(`alterSystem ${pod.name}`, true, () => {
        const server = running(world, pod);
        const { postgresql, replica } = onDisk(world, pod)[1].spec;
        if (!replica?.enabled && Object.values(settings).some(Boolean)) return;
        if (!postgresql.enableAlterSystem)
          throw new Failure('SqlFailed', 'ALTER SYSTEM is not allowed in this environment');
        const all = Object.entries({ ...server.overrides, ...settings });
        server.overrides = Object.fromEntries(all.flatMap(([k, v]) => (v ? [[k, v]] : [])));
      }),
    checkpoint: (pod) => call(`checkpoint ${pod.name}`, false, () => void running(world, pod)),
    disk: (pod) =>
      call(`disk ${pod.name}`, false, () => {
        const [{ process, segment, timeline, unarchived }] = onDisk(world, pod);
        return {
          shutDown: process === 'shut down',
          running: process !== 'killed' && (process !== 'shut down' || unarchived.length > 0),
          checkpointLsn: lsnText(segment * SEGMENT_BYTES + 40),
          timeline,
          segmentBytes: SEGMENT_BYTES,
          unarchived: unarchived.length,
        };
      }),
    unapplied: (pod) => call(`unapplied ${pod.name}`, false, () => []),
    standbys: oneServerPerCluster,
    followsShutdown: oneServerPerCluster,
    check: (pod, { sql }) =>
      call(`check ${pod.name}`, false, () => {
        const { log } = running(world, pod);
        if (sql !== HAS_ROWS) return 'ERROR:  syntax error';
        return rowsOf(log).length > 0 ? undefined : 'it returned false';
      }),
    login: (pod, attempt) => call(`login ${pod.name}`, false, () => login(world, pod, attempt)),
    ...tables(world, call, (pod) => running(world, pod), primary),
  };
}

export interface SimulatedSession extends Session {
  /** Its progress so far. */
  readonly lines: string[];
}

/** Time passes, and the application commits, between any two calls. */
export function sessionOn(world: World, wire: Wire = directly): SimulatedSession {
  const send = async <T>(sent: Call, effect: () => T, milliseconds: number): Promise<T> => {
    world.pass(milliseconds);
    return wire(sent, effect);
  };
  const call: Caller = (name, writes, effect) => send({ name, writes }, effect, CALL_MILLISECONDS);
  const folderOf = (plan: DatabasePlan, { objectStore }: Archive): string =>
    `${plannedStore(plan, objectStore).spec.configuration.destinationPath}/`;
  const list = (plan: DatabasePlan, archive: Archive) => {
    const folder = folderOf(plan, archive);
    const paths = [...world.store.keys()].filter((path) => path.startsWith(folder));
    const neighbours = paths.map((path) => path.slice(folder.length));
    const { listing: fault, backupBytes } = world.faults;
    if (fault) throw new Failure('ArchiveUnreadable', fault);
    const { serverName } = archive;
    const stored = world.archive(folder + serverName);
    return withoutWalOfOldMajor(listingOf(stored, serverName, neighbours, backupBytes));
  };
  const lines: string[] = [];
  return {
    api: clusterApi(world, call),
    postgres: postgres(world, call),
    catalogs: catalogs(call, (pod) => running(world, pod)),
    analytics: analytics(world, call, (pod) => running(world, pod)),
    archives: {
      list: (plan, archives) =>
        call('list archives', false, () => archives.map((archive) => list(plan, archive))),
      erase: (plan, archive) =>
        call(`erase ${archive.serverName}`, true, () => {
          world.store.delete(folderOf(plan, archive) + archive.serverName);
        }),
      discard: (plan, archive) =>
        call(`discard ${archive.serverName}`, true, () => {
          const path = folderOf(plan, archive) + archive.serverName;
          if (world.archive(path).backups.length === 0) world.store.delete(path);
        }),
      keep: (plan, archive, kept) =>
        call(`keep ${archive.serverName}`, true, () => {
          if (world.faults.listing) throw new Failure('ArchiveUnreadable', world.faults.listing);
          const path = folderOf(plan, archive) + archive.serverName;
          world.store.set(path, { ...world.archive(path), kept });
        }),
      complete: (plan, archive, from) =>
        call(`complete ${archive.serverName}`, true, () => {
          const folder = folderOf(plan, archive);
          const path = folder + archive.serverName;
          const old = world.archive(path);
          const systemId = old.backups.at(-1)?.server.systemId;
          const strays = world
            .archive(folder + from)
            .wal.filter((item) => item.systemId === systemId && !old.wal.includes(item));
          world.store.set(path, { ...old, wal: [...old.wal, ...strays] });
        }),
    },
    clock: {
      now: () => new Date(world.now),
      // Oversleeping keeps a wait down to a few polls.
      sleep: (seconds) =>
        send({ name: 'sleep', writes: false }, () => undefined, Math.max(seconds, 1) * 1000),
    },
    progress: (line) => lines.push(line),
    lines,
  };
}
