// A replica's SQL, and a client that keeps writing to the schema `dbt` of replicas/dbt.
import { ApiError, type PodRef } from '../../../../operations/kubernetes/api';
import { dumpOn } from '../../../../operations/replicas/dumps';
import type { Analytics, CopiedSchemas } from '../../../../operations/session/analytics';
import { Failure } from '../../../../operations/session/failure';
import type { Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import type { Server } from './server';

/** Never changed in place. A set of rows has bit N set for the Nth write, which keeps it cheap. */
export interface Confined {
  readonly schemas: readonly string[];
  readonly carried: CopiedSchemas;
  readonly rows: bigint;
  /** The latest attempts that froze and thawed it. */
  readonly frozen: number;
  readonly thawed: number;
}

export interface Analyst {
  readonly writes: number;
  /** The acknowledged rows, but for those that went with a copy that someone else deleted. */
  readonly owed: bigint;
  /** The UID of the copy that took its last write. That connection outlives a change of route. */
  readonly connected?: string;
  /** The Service has led to a copy that was put into service. */
  readonly served?: boolean;
}

const CARRIED_BYTES = 2 ** 20;

export function analytics(
  k8s: FakeCluster,
  call: Caller,
  running: (pod: PodRef) => Server,
): Analytics {
  const raise = (pod: PodRef, fence: 'frozen' | 'thawed', attempt: number): void => {
    const server = running(pod);
    if (server.confined && server.confined[fence] < attempt)
      server.confined = { ...server.confined, [fence]: attempt };
  };
  const isFrozen = (pod: PodRef, attempt: number) =>
    (running(pod).confined?.thawed ?? -1) < attempt;
  const claimAt = ({ name, namespace }: PodRef): Stored => {
    const claim = k8s.api.get('PersistentVolumeClaim', name, namespace);
    if (claim && k8s.api.get('Pod', name, namespace)) return claim;
    throw new ApiError(0, `cannot run a command in ${namespace}/${name}`);
  };
  return {
    schemaSizes: (pod, _database, schemas) =>
      call(`schemaSizes ${pod.name}`, false, () => {
        running(pod);
        return Object.fromEntries(schemas.map((schema) => [schema, CARRIED_BYTES]));
      }),
    dump: (file, { from, schemas }) =>
      call(`dump ${from.pod.name}`, true, () => {
        if (k8s.faults.carry) throw new Failure('SqlFailed', k8s.faults.carry);
        const rows = schemas.includes('dbt') ? running(from.pod).confined!.rows : 0n;
        k8s.api.patch(claimAt(file.pod), { contents: { schemas, rows } });
        return 'done' as const;
      }),
    databaseSizes: (pod) =>
      call(`databaseSizes ${pod.name}`, false, () => {
        running(pod);
        return k8s.faults.databases ?? { postgres: 2 ** 23, app: 2 ** 30 };
      }),
    prepare: (pod, { schemas, attempt, from, dump }) =>
      call(`prepare ${pod.name}`, true, () => {
        const server = running(pod);
        if (server.confined) return server.confined.carried;
        if (k8s.faults.carry) throw new Failure('SqlFailed', k8s.faults.carry);
        const old = dump ? claimAt(dump.pod).contents : from && running(from.pod).confined;
        const found = schemas.filter((schema) => old?.schemas.includes(schema));
        const tables = found.length;
        const carried = { schemas: found, tables, bytes: tables * CARRIED_BYTES, errors: [] };
        const rows = old && found.includes('dbt') ? old.rows : 0n;
        server.confined = { schemas, carried, rows, frozen: attempt, thawed: -1 };
        return carried;
      }),
    freeze: (pod, _access, attempt) =>
      call(`freeze ${pod.name}`, true, () => {
        raise(pod, 'frozen', attempt);
        return isFrozen(pod, attempt);
      }),
    keepFrozen: (pod, _access, attempt) =>
      call(`keepFrozen ${pod.name}`, true, () => isFrozen(pod, attempt)),
    thaw: (pod, _access, attempt) =>
      call(`thaw ${pod.name}`, true, () => raise(pod, 'thawed', attempt)),
  };
}

export const takesWrites = (server?: Server): boolean =>
  server?.process === 'primary' &&
  server.confined !== undefined &&
  server.confined.schemas.includes('dbt') &&
  server.confined.thawed >= server.confined.frozen;

const wasInService = ({ metadata }: Stored): boolean =>
  metadata.annotations?.['keelson.dev/copy'] !== undefined;

const copiesIn = ({ api }: FakeCluster): Stored[] =>
  api.list('Cluster', { namespace: 'replicas', labels: { 'keelson.dev/replica': 'dbt' } });

function rowsKept(k8s: FakeCluster): bigint {
  const dumped = k8s.api
    .list('PersistentVolumeClaim', { labels: { 'keelson.dev/dump-of': 'dbt' } })
    .findLast(dumpOn)?.contents.rows;
  return copiesIn(k8s)
    .filter(wasInService)
    .reduce((rows, copy) => rows | (k8s.pg.serverOf(copy)?.confined?.rows ?? 0n), dumped ?? 0n);
}

/** Notes what must never be seen, and writes one row if it can. */
export function runAnalyst(k8s: FakeCluster, analyst: Analyst): Analyst {
  const { writes, owed, connected } = analyst;
  for (const pod of k8s.api.list('Pod', { labels: { 'keelson.dev/task': 'dump' } }))
    k8s.api.patch(pod, { status: { phase: 'Running' } });
  const behind = k8s.pg.behindService('dbt', 'replicas');
  const writable = copiesIn(k8s).filter((copy) => takesWrites(k8s.pg.serverOf(copy)));
  if (writable.length > 1) k8s.recorder.violate('two copies take writes');
  if (!writable.every(wasInService)) k8s.recorder.violate('a candidate takes writes');
  if (behind.some((copy) => !k8s.pg.serverOf(copy)?.confined))
    k8s.recorder.violate('the Service leads to a copy whose user is not confined');
  if (analyst.served && behind.length === 0) k8s.recorder.violate('no copy is in service');
  if (owed & ~rowsKept(k8s)) k8s.recorder.violate('an acknowledged write is in no copy');

  const served = analyst.served || behind.some(wasInService);
  const copy = writable.find((item) => item.metadata.uid === connected || behind.includes(item));
  if (!copy) return { ...analyst, served };
  const server = k8s.pg.serverOf(copy)!;
  const confined = server.confined!;
  if (owed & ~confined.rows)
    k8s.recorder.violate('the copy in service lacks an acknowledged write');
  const row = 1n << BigInt(writes);
  server.confined = { ...confined, rows: confined.rows | row };
  return { writes: writes + 1, owed: owed | row, connected: copy.metadata.uid, served };
}

/** Someone other than Keelson deletes a Cluster, and answers for what only it held. */
export function deleteByHand(k8s: FakeCluster, cluster: Stored): void {
  k8s.api.delete(cluster);
  if (!k8s.pg.analyst) return;
  const served = k8s.pg.analyst.served && !wasInService(cluster);
  k8s.pg.analyst = { ...k8s.pg.analyst, owed: k8s.pg.analyst.owed & rowsKept(k8s), served };
}
