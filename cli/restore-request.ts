import type { DatabasePlan } from '../charts/plans/rendering';
import { UserError } from '../core/problem';
import { parseTime } from '../core/time';
import type { RestoreRequest } from '../operations/restore-common/command-line-restore';
import type { Format } from './output';

export interface RestoreOptions {
  readonly format: Format;
  readonly to?: string;
  readonly backup?: string;
  readonly lsn?: string;
  readonly point?: string;
  readonly backTo?: string;
  readonly from?: string;
  readonly mode?: string;
  readonly id?: string;
  readonly table?: readonly string[];
  readonly database?: string;
  readonly check?: readonly string[];
  readonly rehearse: boolean;
  readonly pause?: boolean;
  readonly acceptArchiveEnd?: string;
  readonly acceptLoss?: readonly string[];
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly continue?: boolean;
  readonly abort?: boolean;
  readonly merged?: boolean;
  readonly gitopsRepo: string;
}

/** The time that `--to` gives, as PostgreSQL writes it. `latest` gives none. */
export function timeOf(to: string): string | undefined {
  if (to === 'latest') return undefined;
  const parsed = parseTime(to);
  if ('fault' in parsed) throw new UserError(`--to: "${to}" ${parsed.fault}`);
  return parsed.time;
}

function target({ to, backup, lsn, point }: RestoreOptions): unknown {
  if (to !== undefined && timeOf(to) === undefined) return 'latest';
  return [to, backup, lsn, point].some((given) => given !== undefined)
    ? { time: to, backup, lsn, name: point }
    : undefined;
}

/** The flags as an entry of `restores`, which then passes through the same checks as the file. */
export function requestFrom(options: RestoreOptions, plan: DatabasePlan): RestoreRequest {
  const { id, mode, from, backTo, check: checks, pause, acceptArchiveEnd, table } = options;
  const { acceptLoss } = options;
  const settings = { acceptArchiveEnd, acceptLoss };
  if (backTo !== undefined) return { entry: { id, backTo }, settings: { acceptLoss } };
  if (options.database !== undefined && table === undefined)
    throw new UserError('--database goes with --table');
  const to = target(options);
  const rehearse = options.rehearse ? undefined : false;
  if (to === undefined) {
    const stray = Object.entries({
      id,
      mode,
      from,
      table,
      check: checks,
      pause,
      'no-rehearse': rehearse,
    }).find(([, value]) => value !== undefined);
    if (stray)
      throw new UserError(
        `--${stray[0]} needs a target; add --to TIME, --to latest, --backup or --lsn`,
      );
    return { settings };
  }
  const entry = JSON.parse(
    JSON.stringify({ id, mode, to, from, checks, pause, rehearse }),
  ) as RestoreRequest['entry'];
  const [name, ...others] = new Set(table);
  if (name === undefined) return { entry, settings };
  const database = options.database ?? plan.database;
  return { entry, settings, table: { name, ...(others.length > 0 && { others }), database } };
}
