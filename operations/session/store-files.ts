// Small files beside a database's archives, or beside an etcd cluster's snapshots.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { StoreOwner } from '../../charts/plans/store-owner';
import type { Labels } from '../../core/manifest';

export const FILES_PER_CALL = 500;

/** Files by name, or the first `FILES_PER_CALL` whose names sort between these two. */
export type FileSelection = readonly string[] | { readonly after: string; readonly before: string };

/** Writes, and then returns those of `read` that exist. A store that cannot be read throws. */
export type StoreFiles = (
  plan: StoreOwner | EtcdPlan,
  read: FileSelection,
  write: Labels,
) => Promise<Labels>;

export function selected(read: FileSelection, names: Iterable<string>): string[] {
  const isWanted = (name: string): boolean =>
    'after' in read ? read.after < name && name < read.before : read.includes(name);
  const found = [...names].filter(isWanted).sort();
  return 'after' in read ? found.slice(0, FILES_PER_CALL) : found;
}
