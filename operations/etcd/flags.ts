import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { UserError } from '../../core/problem';
import { postgresTime } from '../../core/time';
import { activeRecord, openJournal } from '../journal/journal';
import { type RestoreFlags, type RestoreRequest, timeOf } from '../restore-common/flags';
import type { Session } from '../session/session';
import { backupsCommand, listSnapshots } from './backups';
import { newestWithData } from './same-cluster';

const POSTGRES_ONLY = [
  'lsn',
  'before',
  'point',
  'backTo',
  'from',
  'table',
  'database',
  'check',
  'physicalChecks',
  'pause',
  'continue',
  'acceptArchiveEnd',
] as const;

export function checkFlags(options: RestoreFlags): void {
  const stray =
    POSTGRES_ONLY.find((key) => options[key] !== undefined) ??
    (options.rehearse ? undefined : 'noRehearse') ??
    (options.snapshots === false ? 'noSnapshots' : undefined);
  if (stray || options.mode === 'switch') {
    const flag = stray?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) ?? 'mode switch';
    throw new UserError(
      `--${flag} is for PostgreSQL; etcd is restored in place, to --backup SNAPSHOT or --to TIME`,
    );
  }
  if (options.to !== undefined) timeOf(options.to);
  if (options.id !== undefined && (options.backup ?? options.to) === undefined)
    throw new UserError('--id needs a target; add --backup or --to');
}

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
export async function requestFrom(
  session: Session,
  plan: EtcdPlan,
  { id, backup, to, timeout }: RestoreFlags,
): Promise<RestoreRequest> {
  const snapshot = backup ?? (to === undefined ? undefined : await snapshotAt(session, plan, to));
  const entry = snapshot === undefined ? undefined : { id, to: { snapshot } };
  return { entry, settings: { timeoutMinutes: timeout } };
}
