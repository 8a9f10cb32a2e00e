// When a copy starts from a volume snapshot in place of the newest backup. Pure.
import { quantity } from '../../core/quantity';
import { chooseSnapshot, startOf } from '../postgres/backup/snapshots/choose';
import type { Snapshot, Snapshots } from '../postgres/backup/snapshots/list';
import type { Listing, StoredBackup } from '../session/listing';
import { plannedCluster } from '../session/plan';
import { inGibibytes, withVolumes } from './copies';
import { isUnchecked, type Situation } from './decide';
import type { Attempt } from './state';

type Start = Pick<Attempt, 'size' | 'snapshot'>;

/** A drill's first job is the store, so it takes no snapshot while the newest backup is unproved. */
function mayUseOne(situation: Situation, listing: Listing, backup: StoredBackup): boolean {
  const { plan, state } = situation;
  const isProved = state.proved.includes(`${listing.serverName}/${backup.id}`);
  return !plan.ephemeral || (isProved && !isUnchecked(situation));
}

/** `size` is what a copy of the backup would get. A snapshot needs its volume's whole size. */
export function snapshotStartOf(
  situation: Situation,
  snapshots: Snapshots,
  listing: Listing,
  backup: StoredBackup,
  size: string,
): Start | undefined {
  const { plan, state } = situation;
  if (!mayUseOne(situation, listing, backup)) return undefined;
  const startWith = (snapshot: Snapshot): Start => {
    const needed = Math.max(...snapshot.volumes.map(({ bytes }) => bytes));
    const isRaised =
      needed > (quantity(size) ?? 0) && needed <= (quantity(plan.storageMaximum) ?? 0);
    return { size: isRaised ? inGibibytes(needed) : size, snapshot: startOf(snapshot, backup) };
  };
  const { tablespaces } = backup;
  const { snapshot } = chooseSnapshot(listing, snapshots, {
    to: 'latest',
    backup,
    specFor: (it) => withVolumes(plannedCluster(plan), { ...startWith(it), tablespaces }).spec,
  });
  const hasFailed = state.snapshot?.name === snapshot?.id && !state.snapshot?.hasPassed;
  return snapshot && !hasFailed ? startWith(snapshot) : undefined;
}
