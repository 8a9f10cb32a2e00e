import { archivesOf } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { show, suggest, UserError } from '../../../core/problem';
import { isHistory, openJournal } from '../../journal/journal';
import type { RestoreFlags } from '../../restore-common/flags';
import type { Session } from '../../session/session';
import { usablePoints } from '../backup/restore-points';
import { listHistory } from './lost-database';

/** Adds the backup, and the archive if it is an earlier one, to a `--point` that has neither. */
export async function withBackupOfPoint(
  session: Session,
  plan: DatabasePlan,
  flags: RestoreFlags,
): Promise<RestoreFlags> {
  const { point: label, backup, from } = flags;
  if (label === undefined || backup !== undefined) return flags;
  const { restores } = (await openJournal(session.api, plan)).journal;
  // The file may lack the last restore.
  const begun = restores.filter((record) => isHistory(record) && record.state === 'finished');
  const names = [...archivesOf(plan.history), ...begun.flatMap(({ archive }) => archive ?? [])];
  const known = [...new Set(names)];
  const listings = await listHistory(session, plan, from && known.includes(from) ? [from] : known);
  const points = listings.flatMap((listing) =>
    usablePoints(listing).map((point) => ({ ...point, archive: listing.serverName })),
  );
  const found = points.findLast(({ name }) => name === label);
  if (found) {
    const isEarlier = found.archive !== known.at(-1);
    return {
      ...flags,
      backup: found.backup,
      from: from ?? (isEarlier ? found.archive : undefined),
    };
  }
  const labels = points.map(({ name }) => name);
  throw new UserError(
    `--point: no backup leads to a marked point ${show(label)}; ` +
      `${labels.length > 0 ? `${suggest(label, labels)} ` : ''}If SQL made it, add the --backup before it`,
  );
}
