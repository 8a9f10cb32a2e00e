// Whether the live Cluster has room for the tables that are about to be loaded into it.
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { Table } from '../../session/tables';
import { outputOf, sqlName } from './psql';

export interface Size {
  readonly rows: number;
  readonly bytes: number;
}

/** Measures the values, since a table's files also hold dead rows, and lack columns added later. */
export function sizeQuery({ qualified, rowsIn = qualified, columns }: Table): string {
  const values = columns.map(({ name }) => `coalesce(sum(pg_column_size(${sqlName(name)})), 0)`);
  const headers = `count(*) * ${32 + 2 * columns.length}`;
  // A quarter more, for pages that are not full.
  return `SELECT json_build_object('rows', count(*),
    'bytes', ceil(1.25 * (${[headers, ...values].join(' + ')}))) FROM ${rowsIn}`;
}

/** Where a load writes, and who else reads its WAL. */
export interface Destination {
  readonly dataPath: string;
  readonly tablespacePath: string;
  /** A publication covers every table, however new. */
  readonly published: boolean;
  /** A slot will decode the new tables: they are published, or its plugin ignores publications. */
  readonly decoded: boolean;
  readonly logicalSlots: number;
  /** The logical slot that `max_slot_wal_keep_size` would give up first, and after how much WAL. */
  readonly tightestSlot?: { readonly name: string; readonly bytes: number };
}

export const DESTINATION_QUERY = `SELECT json_strip_nulls(json_build_object(
    'dataPath', data,
    'tablespacePath', coalesce(nullif(pg_tablespace_location(dattablespace), ''), data),
    'published', published,
    'decoded', published OR 'pgoutput' <> ANY (plugins),
    'logicalSlots', cardinality(plugins),
    'tightestSlot', (
      SELECT json_build_object('name', slot_name, 'bytes', safe_wal_size) FROM pg_replication_slots
      WHERE slot_type = 'logical' AND safe_wal_size IS NOT NULL ORDER BY safe_wal_size LIMIT 1)))
  FROM pg_database, (SELECT current_setting('data_directory') AS data,
    EXISTS (SELECT FROM pg_publication WHERE puballtables) AS published,
    ARRAY(SELECT plugin FROM pg_replication_slots WHERE database = current_database()) AS plugins) here
  WHERE datname = current_database()`;

/** What each row adds when it has a WAL record of its own, and in a slot's spill file. */
const RECORD_BYTES = 64;
const SPILL_BYTES = 128;
/** A tenth of each volume stays free for the database's own work, up to this. */
const MOST_KEPT_FREE = 2 ** 30;

const mebibytes = (bytes: number): string => `${Math.ceil(Math.max(0, bytes) / 2 ** 20)}Mi`;

interface Need {
  readonly path: string;
  readonly bytes: number;
}

async function requireRoomIn(api: ClusterApi, pod: PodRef, needs: readonly Need[]): Promise<void> {
  const df = ['df', '-Pk', ...needs.map(({ path }) => path)];
  const report = outputOf(await api.exec(pod, POSTGRES_CONTAINER, df), pod);
  const volumes = [...report.matchAll(/^(.*?) +(\d+) +\d+ +(\d+) +\d+% +(.*)$/gm)];
  if (volumes.length !== needs.length)
    throw new Failure('NoCapacity', `df in pod ${pod.name} does not say what is free: ${report}`);
  for (const [, device, blocks, available, mount] of volumes) {
    const needed = needs
      .filter((_need, index) => volumes[index]?.[1] === device)
      .reduce((sum, { bytes }) => sum + bytes, 0);
    const spare = Number(available) * 1024 - Math.min((Number(blocks) * 1024) / 10, MOST_KEPT_FREE);
    if (needed <= spare) continue;
    throw new Failure(
      'NoCapacity',
      `the load may take ${mebibytes(needed)} of ${mount} in pod ${pod.name}, which can spare ` +
        `${mebibytes(spare)}. Nothing was loaded; grow that volume, or name fewer tables`,
    );
  }
}

/** Counts all of the load's WAL, since a slot or a slow store may hold on to it. */
export async function requireRoom(
  api: ClusterApi,
  pods: readonly PodRef[],
  { dataPath, tablespacePath, decoded, logicalSlots, tightestSlot }: Destination,
  sizes: readonly Size[],
): Promise<void> {
  const rows = sizes.reduce((sum, size) => sum + size.rows, 0);
  const bytes = sizes.reduce((sum, size) => sum + size.bytes, 0);
  const wal = bytes + (decoded ? rows * RECORD_BYTES : 0);
  if (tightestSlot && wal > tightestSlot.bytes) {
    throw new Failure(
      'NoCapacity',
      `the load may write ${mebibytes(wal)} of WAL, and slot ${tightestSlot.name} is lost after ` +
        `${mebibytes(tightestSlot.bytes)}. Nothing was loaded; raise max_slot_wal_keep_size, or ` +
        'name fewer tables',
    );
  }
  const needs = [
    // Making a table logged writes it a second time.
    { path: tablespacePath, bytes: decoded ? 2 * bytes : bytes },
    { path: `${dataPath}/pg_wal/`, bytes: wal },
    // Each slot spills a large transaction to disk, whether or not it then sends it.
    { path: dataPath, bytes: logicalSlots * (bytes + rows * SPILL_BYTES) },
  ];
  for (const pod of pods) await requireRoomIn(api, pod, needs);
}
