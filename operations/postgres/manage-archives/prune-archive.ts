import { archivesOf } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { concurrent } from '../../journal/history-check';
import { activeRecord } from '../../journal/journal';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { ownStoreName } from '../restore/lost-database';
import { type ArchiveReport, reportArchives } from './report-archives';

/** Why an archive may not be deleted, if it may not. */
function reasonToKeep(
  plan: DatabasePlan,
  archives: readonly ArchiveReport[],
  name: string,
): string | undefined {
  const state = archives.find((archive) => archive.name === name)?.state;
  const serving = archives.find((archive) => archive.state === 'in service');
  if (!state)
    return `there is no archive "${name}"; use one of ${archives.map((item) => item.name).join(', ')}`;
  if (state === 'in service') return `${name} is the archive in service`;
  if (state === 'kept')
    return `a Cluster that is out of service still has ${name}; retire that first`;
  if (state === 'unknown')
    return `no history names ${name}, so it may hold the newest data; if not, delete it in the store`;
  if (serving?.name !== archivesOf(plan.history).at(-1))
    return 'the file and the cluster name different archives; finish and commit the restore first';
  if (serving?.windows.some(({ hole }) => !hole)) return undefined;
  return `the archive in service has no restorable backup; run "keelson backup ${plan.environment} ${plan.name}" first`;
}

/** Deletes a superseded archive, once `confirm` has seen what that loses. */
export async function pruneArchive(
  session: Session,
  plan: DatabasePlan,
  name: string,
  confirm: (archive: ArchiveReport) => Promise<void>,
): Promise<void> {
  const prunable = async (): Promise<ArchiveReport> => {
    const { archives, restores } = await reportArchives(session, plan);
    const active = activeRecord({ restores });
    if (active) throw concurrent(plan, active);
    const reason = reasonToKeep(plan, archives, name);
    const archive = archives.find((item) => item.name === name);
    if (reason || !archive) throw new Failure('NothingToDo', `${reason}. Nothing was deleted`);
    return archive;
  };
  await confirm(await prunable());
  // A restore may have begun while the question stood.
  await prunable();
  await session.archives.erase(plan, { objectStore: ownStoreName(plan), serverName: name });
}
