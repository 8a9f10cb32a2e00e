// The parts of a `Session` that reach PostgreSQL and its archives.
import type { DatabasePlan } from '../../../../charts/plans/rendering';
import { ApiError, type PodRef } from '../../../../operations/kubernetes/api';
import { withoutWalOfOldMajor } from '../../../../operations/postgres/archive/before-upgrade';
import { ownStore } from '../../../../operations/secrets/store-location';
import { Failure } from '../../../../operations/session/failure';
import { type ArchiveReader } from '../../../../operations/session/listing';
import { plannedStore } from '../../../../operations/session/plan';
import type { LoginAttempt, Postgres } from '../../../../operations/session/postgres';
import type { Session } from '../../../../operations/session/session';
import { selected } from '../../../../operations/session/store-files';
import type { Archive } from '../../../../upstream/cnpg/cluster-manifest';
import type { Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import { activity } from './activity';
import { analytics } from './analytics';
import { listingOf } from './archive';
import { catalogs } from './catalogs';
import { needsRestart, upstreamOf } from './operator';
import { physical } from './physical';
import {
  commit,
  lsnText,
  rowsOf,
  SEGMENT_BYTES,
  type Server,
  switchSegment,
  walName,
} from './server';
import { tables } from './tables';
import { undoing } from './undo';

/** The only query that the simulated server understands. */
export const HAS_ROWS = 'SELECT count(*) > 0 FROM orders';

function onDisk(k8s: FakeCluster, { name, namespace }: PodRef): [Server, Stored] {
  const pod = k8s.api.get('Pod', name, namespace);
  const cluster = pod && k8s.pg.cluster(pod.metadata.labels['cnpg.io/cluster'], namespace);
  const server = cluster && k8s.pg.serverOf(cluster);
  if (server && server.process !== 'crashed') return [server, cluster];
  throw new ApiError(0, `cannot run a command in ${namespace}/${name}`);
}

const answers = (server?: Server): boolean =>
  server?.process === 'primary' || server?.process === 'standby';

function running(k8s: FakeCluster, pod: PodRef): Server {
  const [server] = onDisk(k8s, pod);
  if (answers(server)) return server;
  throw new ApiError(0, `PostgreSQL in ${pod.name} does not answer`);
}

function login(k8s: FakeCluster, pod: PodRef, attempt: LoginAttempt) {
  const [, own] = onDisk(k8s, pod);
  const [service = ''] = attempt.host.split('.');
  const behind = k8s.pg.behindService(service, pod.namespace);
  const cluster = attempt.direct ? own : behind[Math.floor(k8s.now / 1000) % behind.length];
  const server = cluster && k8s.pg.serverOf(cluster);
  if (!answers(server)) return { refusal: 'Connection refused' };
  const encoded = (text: string): string => Buffer.from(text).toString('base64');
  const { serverCASecret, serverAltDNSNames = [] } = cluster.spec.certificates ?? {};
  const ca = k8s.api.get('Secret', serverCASecret, pod.namespace)?.data['ca.crt'];
  if (ca !== encoded(attempt.ca) || !serverAltDNSNames.includes(attempt.host))
    return { refusal: 'certificate verify failed' };
  if (server.passwords[attempt.username] !== encoded(attempt.password))
    return { refusal: `password authentication failed for user "${attempt.username}"` };
  return { cluster: cluster.metadata.name as string };
}

const oneServerPerCluster = () =>
  Promise.reject(new Error('each Cluster has one server here; see ../rollout/instances.ts'));

function postgres(k8s: FakeCluster, call: Caller): Postgres {
  const primary = (pod: PodRef): Server => {
    const server = running(k8s, pod);
    if (server.process === 'primary') return server;
    throw new Failure('SqlFailed', `in pod ${pod.name}: recovery is in progress`);
  };
  return {
    flushWal: (pod, marker) =>
      call(`seal ${pod.name}`, true, () => {
        const server = primary(pod);
        commit(server, { marker }, k8s.now);
        return { marker, systemId: server.systemId, segment: switchSegment(server, k8s.now) };
      }),
    hasMarker: (pod, wanted) =>
      call(`hasMarker ${pod.name}`, false, () =>
        running(k8s, pod).log.some(({ marker }) => marker === wanted),
      ),
    createRestorePoint: (pod, name) =>
      call(`createRestorePoint ${pod.name}`, true, () => {
        const server = primary(pod);
        const { lsn, time } = commit(server, { restorePoint: name }, k8s.now);
        const segment = walName(server.timeline, server.segment);
        return { name, lsn: lsnText(lsn), segment, time: new Date(time).toISOString() };
      }),
    hasCommitted: (pod, xid) =>
      call(`hasCommitted ${pod.name}`, false, () =>
        running(k8s, pod).log.some(({ lsn }) => lsn === xid),
      ),
    rollBackPrepared: () => Promise.reject(new Error('no transaction is prepared here')),
    state: (pod) =>
      call(`state ${pod.name}`, false, () => {
        const [server, cluster] = [running(k8s, pod), onDisk(k8s, pod)[1]];
        const { process, archiveMode, systemId, segment, history, workers } = server;
        const common = {
          archiveMode,
          systemId,
          subscriptionWorkers: workers!,
          pendingRestart: needsRestart(cluster, server),
          streaming: process === 'standby' && upstreamOf(k8s, cluster) !== undefined,
        };
        return process === 'standby'
          ? { ...common, inRecovery: true, replayedLsn: lsnText(segment * SEGMENT_BYTES) }
          : { ...common, inRecovery: false, history: history || undefined };
      }),
    alterSystem: (pod, settings) =>
      call(`alterSystem ${pod.name}`, true, () => {
        const server = running(k8s, pod);
        const { postgresql, replica } = onDisk(k8s, pod)[1].spec;
        if (!replica?.enabled && Object.values(settings).some(Boolean)) return;
        if (!postgresql.enableAlterSystem)
          throw new Failure('SqlFailed', 'ALTER SYSTEM is not allowed in this environment');
        const all = Object.entries({ ...server.overrides, ...settings });
        server.overrides = Object.fromEntries(all.flatMap(([k, v]) => (v ? [[k, v]] : [])));
      }),
    checkpoint: (pod) => call(`checkpoint ${pod.name}`, false, () => void running(k8s, pod)),
    disk: (pod) =>
      call(`disk ${pod.name}`, false, () => {
        const [{ process, segment, timeline, unarchived }] = onDisk(k8s, pod);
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
        const { log } = running(k8s, pod);
        if (sql !== HAS_ROWS) return 'ERROR:  syntax error';
        return rowsOf(log).length > 0 ? undefined : 'it returned false';
      }),
    login: (pod, attempt) => call(`login ${pod.name}`, false, () => login(k8s, pod, attempt)),
    ...tables(k8s, call, (pod) => running(k8s, pod), primary),
  };
}

export function postgresSession(k8s: FakeCluster, call: Caller): Partial<Session> {
  const folderOf = (plan: ArchiveReader, { objectStore }: Archive): string =>
    `${plannedStore(plan, objectStore).spec.configuration.destinationPath}/`;
  const list = (plan: ArchiveReader, archive: Archive) => {
    const folder = folderOf(plan, archive);
    const paths = [...k8s.pg.store.keys()].filter((path) => path.startsWith(folder));
    const neighbours = paths.map((path) => path.slice(folder.length));
    const { listing: fault, backupBytes } = k8s.faults;
    if (fault) throw new Failure('ArchiveUnreadable', fault);
    const { serverName } = archive;
    const stored = k8s.pg.archive(folder + serverName);
    return withoutWalOfOldMajor(listingOf(stored, serverName, neighbours, backupBytes));
  };
  return {
    postgres: postgres(k8s, call),
    catalogs: catalogs(call, (pod) => running(k8s, pod)),
    analytics: analytics(k8s, call, (pod) => running(k8s, pod)),
    activity: activity(k8s, call),
    physical: physical(k8s, call, (pod) => running(k8s, pod)),
    ...undoing(
      k8s,
      call,
      (pod) => running(k8s, pod),
      ({ plan, archive }) => k8s.pg.archive(folderOf(plan, archive) + archive.serverName),
    ),
    storeFiles: (plan, read, write) =>
      call('store files', Object.keys(write).length > 0, () => {
        if (k8s.faults.listing) throw new Failure('ArchiveUnreadable', k8s.faults.listing);
        const folder = `${ownStore(plan as DatabasePlan).spec.configuration.destinationPath}/`;
        const { files } = k8s.pg;
        for (const [name, text] of Object.entries(write)) files.set(folder + name, text);
        const paths = [...files.keys()].filter((path) => path.startsWith(folder));
        const names = selected(
          read,
          paths.map((path) => path.slice(folder.length)),
        );
        return Object.fromEntries(names.map((name) => [name, files.get(folder + name)!]));
      }),
    archives: {
      mark: (plan, archive, point) =>
        call(`mark ${archive.serverName}`, true, () => {
          const path = folderOf(plan, archive) + archive.serverName;
          const stored = k8s.pg.archive(path);
          k8s.pg.store.set(path, { ...stored, points: [...(stored.points ?? []), point] });
        }),
      list: (plan, archives) =>
        call('list archives', false, () => archives.map((archive) => list(plan, archive))),
      erase: (plan, archive) =>
        call(`erase ${archive.serverName}`, true, () => {
          k8s.pg.store.delete(folderOf(plan, archive) + archive.serverName);
        }),
      discard: (plan, archive) =>
        call(`discard ${archive.serverName}`, true, () => {
          const path = folderOf(plan, archive) + archive.serverName;
          if (k8s.pg.archive(path).backups.length === 0) k8s.pg.store.delete(path);
        }),
      keep: (plan, archive, kept) =>
        call(`keep ${archive.serverName}`, true, () => {
          if (k8s.faults.listing) throw new Failure('ArchiveUnreadable', k8s.faults.listing);
          const path = folderOf(plan, archive) + archive.serverName;
          k8s.pg.store.set(path, { ...k8s.pg.archive(path), kept });
        }),
      complete: (plan, archive, from) =>
        call(`complete ${archive.serverName}`, true, () => {
          const folder = folderOf(plan, archive);
          const path = folder + archive.serverName;
          const old = k8s.pg.archive(path);
          const systemId = old.backups.at(-1)?.server.systemId;
          const strays = k8s.pg
            .archive(folder + from)
            .wal.filter((item) => item.systemId === systemId && !old.wal.includes(item));
          k8s.pg.store.set(path, { ...old, wal: [...old.wal, ...strays] });
        }),
    },
  };
}
