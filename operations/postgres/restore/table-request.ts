// The tables that `--table` names: what is wrong with them, and the command that puts it right.
import type { Recovery } from '../../../charts/plans/history';
import type { Target } from '../../../charts/schema/restore';
import { textAt } from '../../../core/path';
import { shellWord } from '../../../core/shell-word';
import { readableTime } from '../../../core/time';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import type { Lookup, Table } from '../../session/tables';
import { primaryOf, primaryRuns } from '../cluster/pods';
import { clustersOf, isServing } from '../cluster/serving';
import { tableNames } from './requests';
import type { Restore } from './restore';

function targetFlags(to: Target): string[] {
  if (to === 'latest') return ['--to', to];
  if ('time' in to) return ['--to', readableTime(to.time)];
  if ('before' in to) return ['--before', to.before];
  if ('lsn' in to) return ['--lsn', to.lsn];
  return ['--backup', to.backup, ...('name' in to ? ['--point', to.name] : [])];
}

/** The command for this restore of tables, or for one that differs in them or in its archive. */
export function tableCommand(
  { plan, change, table }: Restore,
  differences: { readonly names?: readonly string[]; readonly from?: string },
): string {
  if (!table || 'undo' in table || change.mode === 'back')
    throw new Error('this restore loads no table');
  const { id, to, source, sourceIsNamed, acceptArchiveEnd } = change;
  const { names = tableNames(table), from = sourceIsNamed && source.serverName } = differences;
  return [
    ...['keelson', 'restore', plan.environment, plan.name, '--id', id, ...targetFlags(to)],
    ...(from ? ['--from', from] : []),
    ...(typeof acceptArchiveEnd === 'string' ? ['--accept-archive-end', acceptArchiveEnd] : []),
    ...(table.database === plan.database ? [] : ['--database', table.database]),
    ...names.flatMap((name) => ['--table', name]),
  ]
    .map(shellWord)
    .join(' ');
}

function faultOf({ given, table, near }: Lookup): string | undefined {
  if (!table) {
    const offer = near.length > 0 ? ` (did you mean ${near.join(' or ')}?)` : '';
    return `there is no table ${given}${offer}`;
  }
  if (!table.notBackedUp) return undefined;
  const { qualified, is } = table.notBackedUp;
  return qualified === table.qualified
    ? `${qualified} is ${is}, so no backup has its rows`
    : `${qualified} is ${is}, so no backup has that part of ${table.qualified} ` +
        '(name its other partitions instead)';
}

/** With the likeliest name for each that is unknown, and without those that cannot be loaded. */
function correction(restore: Restore, lookups: readonly Lookup[]): string {
  const names = lookups.flatMap(({ given, table, near }) => {
    if (!table) return near.slice(0, 1);
    return table.notBackedUp ? [] : [given];
  });
  return names.length > 0 ? ` For example:\n  ${tableCommand(restore, { names })}` : '';
}

/** Each table once, however often it was named. Throws if one cannot be loaded. */
export function requireTables(restore: Restore, lookups: readonly Lookup[]): Table[] {
  const faults = lookups.flatMap((lookup) => faultOf(lookup) ?? []);
  const tables = lookups.flatMap(({ table }) => table ?? []);
  if (faults.length === 0)
    return [...new Map(tables.map((table) => [table.qualified, table])).values()];
  throw new Failure(
    'TargetUnreachable',
    `at that point in database ${textAt(restore.table, 'database')}, ${faults.join(', and ')}. ` +
      'Nothing was loaded. For an earlier time, abort first. The recovered copy is kept, and ' +
      `the same command with other --table names uses it again.${correction(restore, lookups)}`,
  );
}

function readsLiveData({ to, sourceIsNamed }: Recovery): boolean {
  return to === 'latest' && !sourceIsNamed;
}

/**
 * What the live database says of the names, before anything is recovered. A table may have been
 * dropped or made unlogged since the target, so this refuses only for `latest`.
 */
export async function doubtsAboutTables(session: Session, restore: Restore): Promise<string[]> {
  const { plan, change, table } = restore;
  if (!table || 'undo' in table || change.mode === 'back') return [];
  const lookups = await retrying(session, async () => {
    const live = (await clustersOf(session, plan)).find(isServing);
    if (!live || !(await primaryRuns(session, live))) return [];
    return session.postgres.findTables(primaryOf(live), table.database, tableNames(table));
  });
  const isFinal = readsLiveData(change);
  // A table that is gone, with no name like it, is the usual reason for this restore.
  const isGone = (lookup: Lookup): boolean => !lookup.table && lookup.near.length === 0;
  const faults = lookups.flatMap((lookup) =>
    !isFinal && isGone(lookup) ? [] : (faultOf(lookup) ?? []),
  );
  if (faults.length === 0) return [];
  const found = `in the live database ${table.database}, ${faults.join(', and ')}.`;
  if (!isFinal) return [`Note: ${found} That may have been different at the target.`];
  throw new Failure(
    'TargetUnreachable',
    `${found} Nothing was changed. Name other tables, or an earlier time.` +
      correction(restore, lookups),
  );
}
