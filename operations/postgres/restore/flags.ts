import type { EtcdPlan } from '../../../charts/plans/etcd-plan';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { UserError } from '../../../core/problem';
import { parseTime, postgresTime } from '../../../core/time';
import { backupsCommand, listSnapshots } from '../../etcd/backups';
import { newestWithData } from '../../etcd/same-cluster';
import { activeRecord, openJournal } from '../../journal/journal';
import type { RestoreRequest } from '../../restore-common/command-line-restore';
import type { Session } from '../../session/session';

export interface RestoreOptions {
  readonly format: 'text' | 'json';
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
function timeOf(to: string): string | undefined {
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
  const { id, mode, from, backTo, check: checks, pause, acceptLoss, table } = options;
  const settings = { acceptArchiveEnd: options.acceptArchiveEnd, acceptLoss };
  if (backTo !== undefined) return { entry: { id, backTo }, settings: { acceptLoss } };
  if (options.database !== undefined && table === undefined)
    throw new UserError('--database goes with --table');
  const to = target(options);
  const rehearse = options.rehearse ? undefined : false;
  if (to === undefined) {
    const flags = { id, mode, from, table, check: checks, pause, 'no-rehearse': rehearse };
    const stray = Object.entries(flags).find(([, value]) => value !== undefined);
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

const POSTGRES_ONLY = [
  'lsn',
  'point',
  'backTo',
  'from',
  'table',
  'database',
  'check',
  'pause',
  'continue',
  'acceptArchiveEnd',
] as const;

/** The newest snapshot up to a time. The entry names it, so that it means the same for good. */
async function snapshotAt(session: Session, plan: EtcdPlan, to: string): Promise<string> {
  const time = timeOf(to);
  // The same command after a kill must not pick the safety snapshot that the first run took.
  const active = activeRecord((await openJournal(session.api, plan)).journal);
  const limits = [time, active && postgresTime(new Date(active.startedAt))];
  const { records } = await listSnapshots(session, plan);
  const found = newestWithData(
    records.filter(({ takenAt }) =>
      limits.every((limit) => !limit || postgresTime(new Date(takenAt)) <= limit),
    ),
  );
  if (found) return found.name;
  throw new UserError(
    `--to: ${plan.name} has no snapshot as early as ${to}; ${backupsCommand(plan)} lists them`,
  );
}

/** The flags of `keelson restore`, as an entry of `restores`. */
export async function etcdRequestFrom(
  session: Session,
  plan: EtcdPlan,
  options: RestoreOptions,
): Promise<RestoreRequest> {
  const stray =
    POSTGRES_ONLY.find((key) => options[key] !== undefined) ??
    (options.rehearse ? undefined : 'noRehearse');
  if (stray || options.mode === 'switch') {
    const flag = stray?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) ?? 'mode switch';
    throw new UserError(
      `--${flag} is for PostgreSQL; etcd is restored in place, to --backup SNAPSHOT or --to TIME`,
    );
  }
  const name =
    options.backup ??
    (options.to === undefined ? undefined : await snapshotAt(session, plan, options.to));
  if (name === undefined && options.id !== undefined)
    throw new UserError('--id needs a target; add --backup or --to');
  return { entry: name === undefined ? undefined : { id: options.id, to: { snapshot: name } } };
}
