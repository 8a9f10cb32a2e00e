// The record of a drill. An error may quote a log or a row, so the record has only its reason.
import { notChecked } from '../postgres/cluster/check-pages';
import { describeStart } from '../postgres/backup/snapshots/choose';
import type { DrillRecord } from '../records/format';
import { type Check, check, outcomeOf } from '../session/checks';
import type { Context } from './observe';
import type { Ended } from './state';

const REASONS: Readonly<Record<string, string>> = {
  ArchiveUnreadable: 'the store could not be read',
  BadCredentials: 'the store refused the keys',
  DamagedBackup: 'it is damaged, or lacks a file',
  DamagedWal: 'WAL that it needs is damaged',
  MissingWal: 'the archive lacks WAL that it needs',
  NoCapacity: 'the copy had no room',
  TimedOut: 'time ran out',
  VerifyFailed: 'the copy does not hold what it should',
};

function failedRecovery({ backup, snapshot, restoreSeconds }: Ended, error: string): Check {
  const [, reason = 'RecoveryFailed'] = /^([A-Z][A-Za-z]+):/.exec(error) ?? [];
  const segment = /Wal$/.test(reason) ? /\b[0-9A-F]{24}\b/.exec(error)?.[0] : undefined;
  const what = backup ? describeStart({ backup, snapshot }) : 'a backup';
  const how = restoreSeconds === undefined ? 'restored' : 'verified';
  const why = Object.hasOwn(REASONS, reason) ? `: ${REASONS[reason]}` : '';
  const detail = `${what} could not be ${how}${why} (${[reason, segment].filter(Boolean).join(' ')})`;
  return check('recovery', 'failed', detail);
}

export function drillRecord({ plan, now }: Context, attempt: Ended, error?: string): DrillRecord {
  const { results = [], backup, snapshot, lsn, isOlder } = attempt;
  const target = lsn ? 'random' : isOlder || plan.backup ? 'backup' : 'latest';
  const checks = results.some(({ name }) => name === 'recovery')
    ? results
    : [
        failedRecovery(attempt, error ?? ''),
        ...notChecked('there was no copy to check'),
        ...results,
      ];
  return {
    version: 1,
    kind: 'drill',
    id: attempt.runId,
    startedAt: attempt.startedAt ?? now.toISOString(),
    endedAt: now.toISOString(),
    outcome: error === undefined ? outcomeOf(checks) : 'failed',
    replica: plan.key,
    archive: plan.source.serverName,
    ...(snapshot ? { volumeSnapshot: snapshot.name } : { backup }),
    ...{ target, checks },
    reached: attempt.reachedLsn
      ? { lsn: attempt.reachedLsn, time: attempt.hasCommitsUpTo }
      : undefined,
    bytes: attempt.bytes,
    restoreSeconds: attempt.restoreSeconds,
    checkSeconds: attempt.checkSeconds,
    recoveryPointSeconds: attempt.recoveryPointSeconds,
    objectives: plan.objectives,
  };
}
