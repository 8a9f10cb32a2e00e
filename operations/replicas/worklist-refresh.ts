import * as path from 'node:path';
import { renderWithWorklist } from '../../charts/environment/worklist-rendering';
import { resolveWorklist } from '../../charts/worklist/worklist';
import { formatProblem, UserError } from '../../core/problem';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { readWorklist, saveWorklist } from '../../project/files/worklist-files';
import type { Session } from '../session/session';
import { advertiseAndDownload } from './worklist-download';

/**
 * Brings the saved list and its lock up to date, or throws and leaves both as they were. Without
 * a URL it only writes the lock. After a change, load the environment again.
 */
export async function refreshWorklist(
  session: Pick<Session, 'api' | 'progress'>,
  { file, input, rendering, worklistFiles: files }: LoadedEnvironment,
): Promise<{ changed: boolean }> {
  if (!files) return { changed: false };
  const { environment } = rendering;
  try {
    const fetched = await advertiseAndDownload(session, environment);
    if (fetched?.notice) session.progress(`warning: ${fetched.notice}`);
    // Read now, since a process that keeps watching loaded them long ago.
    const saved = readWorklist(files);
    const entries = fetched ? fetched.entries : saved.entries;
    const changed = JSON.stringify(entries) !== JSON.stringify(saved.entries);
    // The lock may be missing or out of date, so the saved list shows what could be lost.
    let isValid = true;
    const current = resolveWorklist(environment, saved, ({ warning }) => {
      if (!warning) isValid = false;
    });
    const lock = changed && isValid ? current?.lock : saved.lock;
    const source = `${path.basename(file)}${changed ? ', with the new worklist,' : ''}`;
    const next = renderWithWorklist(input, source, { entries, lock });
    if (next.worklist) saveWorklist(files, next.worklist.lock, changed ? entries : undefined);

    // The lock now forgets the entries that left, so no later run can warn of them.
    const known = new Set(rendering.warnings.map(formatProblem));
    for (const warning of next.warnings.map(formatProblem)) {
      if (changed && !known.has(warning)) session.progress(`warning: ${warning}`);
    }
    return { changed };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`${error.message}\nThe saved worklist was not changed.`);
  }
}
