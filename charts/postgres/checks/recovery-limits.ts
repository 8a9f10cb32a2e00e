import type { Problem } from '../../../core/problem';
import type { ServerParameters } from '../../../upstream/cnpg/parameters';
import { warnIf } from '../../checks/problems';

/** PostgreSQL replays no WAL that was written with a higher value of one of these than its own. */
export const RECOVERY_LIMITS = [
  'max_connections',
  'max_locks_per_transaction',
  'max_prepared_transactions',
  'max_wal_senders',
  'max_worker_processes',
];

/** `path` is that of the copy's settings. */
export function limitsBelowSource(
  path: string,
  copy: ServerParameters,
  source: ServerParameters,
  sourceName: string,
): Problem[] {
  return RECOVERY_LIMITS.flatMap((name) =>
    warnIf(
      copy.amount(name) < source.amount(name),
      `${path}.parameters.${name}`,
      `${copy.amount(name)} is below the ${source.amount(name)} of ${sourceName}, ` +
        'which can stall the recovery; set it to at least that',
    ),
  );
}
