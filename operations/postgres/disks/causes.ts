// What makes WAL pile up. A larger volume only buys time against these.
import * as z from 'zod';
import { asSize } from '../../../core/quantity';
import { archivingFailure } from '../../../upstream/cnpg/state';
import { ApiError, type ClusterApi, type LiveCluster } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { primaryOf } from '../cluster/pods';
import { outputOf, runSql } from '../sql/psql';

/** A slot or an archiver that keeps up still trails by some segments. */
const LEAST_SEGMENTS = 4;
/** One that holds less of the WAL than this is not why there is so much of it. */
const LEAST_SHARE = 0.25;

export const HELD_WAL_QUERY = `SELECT json_build_object(
    'segment', pg_size_bytes(current_setting('wal_segment_size')),
    'bytes', (SELECT coalesce(sum(size), 0) FROM pg_ls_waldir()),
    'unarchived', (SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'),
    'slots', ARRAY(
      SELECT json_build_object('name', slot_name, 'active', active, 'bytes',
        CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
          - restart_lsn)
      FROM pg_replication_slots WHERE restart_lsn IS NOT NULL ORDER BY restart_lsn))`;

const heldWal = z.object({
  segment: z.number(),
  bytes: z.number(),
  unarchived: z.number(),
  slots: z.array(z.object({ name: z.string(), active: z.boolean(), bytes: z.number() })),
});

export interface Causes {
  readonly causes: readonly string[];
  /** Why the primary could not be asked for its slots. */
  readonly unasked?: string;
}

function slotCause(
  { spec }: LiveCluster,
  { name, active, bytes }: z.output<typeof heldWal>['slots'][number],
): string {
  const holds = `holds back ${asSize(bytes)} of WAL`;
  if (active) return `the consumer of slot ${name} lags, and ${holds}; see why it is slow`;
  const prefix = spec.replicationSlots?.highAvailability?.slotPrefix ?? '_cnpg_';
  const fix = name.startsWith(prefix)
    ? 'bring back the standby that it is for'
    : `start its consumer or, if that is gone for good, run "SELECT pg_drop_replication_slot('${name}')"`;
  return `slot ${name} is idle, and ${holds}; ${fix}`;
}

export async function causesOf(api: ClusterApi, cluster: LiveCluster): Promise<Causes> {
  // Not its message, which may quote a store's address with its key.
  const failing = archivingFailure(cluster);
  const archiver = (fault: string): string => `${fault}; check the store and its credentials`;
  const causes = failing
    ? [archiver(`archiving has failed since ${failing.lastTransitionTime}, so no WAL is removed`)]
    : [];
  const primary = primaryOf(cluster);
  if (!primary.name) return { causes };
  try {
    const answer = outputOf(await runSql(api, primary, 'postgres', HELD_WAL_QUERY), primary);
    const { segment, bytes, unarchived, slots } = heldWal.parse(JSON.parse(answer));
    const least = Math.max(LEAST_SEGMENTS * segment, LEAST_SHARE * bytes);
    if (!failing && unarchived * segment >= least)
      causes.push(archiver(`${asSize(unarchived * segment)} of WAL wait to be archived`));
    const holding = slots.filter((slot) => slot.bytes >= least);
    return { causes: [...causes, ...holding.map((slot) => slotCause(cluster, slot))] };
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof Failure)) throw error;
    return { causes, unasked: error.message };
  }
}
