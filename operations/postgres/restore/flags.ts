import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Fields } from '../../../core/manifest';
import { UserError } from '../../../core/problem';
import { type RestoreFlags, type RestoreRequest, timeOf } from '../../restore-common/flags';

function target({ to, backup, lsn, before, point }: RestoreFlags): unknown {
  if (to !== undefined && timeOf(to) === undefined) return 'latest';
  return [to, backup, lsn, before, point].some((given) => given !== undefined)
    ? { time: to, backup, lsn, before, name: point }
    : undefined;
}

/** Such an entry renames nothing, so it must not be refused as a switch of an adopted Cluster. */
export function asSideEntry(entry: Fields, plan: DatabasePlan): Fields {
  return plan.history[0].generation.adopted ? { ...entry, mode: 'in-place' } : entry;
}

/** The flags as an entry of `restores`, which then passes through the same checks as the file. */
export function requestFrom(options: RestoreFlags, plan: DatabasePlan): RestoreRequest {
  const { id, mode, from, backTo, check: checks, pause, acceptLoss, table } = options;
  const { acceptArchiveEnd, physicalChecks, timeout: timeoutMinutes } = options;
  const snapshots = options.snapshots === false ? false : undefined;
  const settings = { acceptArchiveEnd, acceptLoss, physicalChecks, snapshots, timeoutMinutes };
  if (backTo !== undefined)
    return { entry: { id, backTo }, settings: { acceptLoss, timeoutMinutes } };
  if (options.database !== undefined && table === undefined)
    throw new UserError('--database goes with --table');
  const to = target(options);
  const rehearse = options.rehearse ? undefined : false;
  if (to === undefined) {
    const flags = { id, mode, from, table, check: checks, pause, 'no-rehearse': rehearse };
    const stray = Object.entries(flags).find(([, value]) => value !== undefined);
    if (stray)
      throw new UserError(
        `--${stray[0]} needs a target; add --to TIME, --to latest, --before, --point, --backup or --lsn`,
      );
    return { settings };
  }
  const entry = JSON.parse(
    JSON.stringify({ id, mode, to, from, checks, pause, rehearse }),
  ) as RestoreRequest['entry'];
  const [name, ...others] = new Set(table);
  if (name === undefined) return { entry, settings };
  const database = options.database ?? plan.database;
  const tables = { name, ...(others.length > 0 && { others }), database };
  return { entry: entry && asSideEntry(entry, plan), settings, table: tables };
}
