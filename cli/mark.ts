import { shellWord } from '../core/shell-word';
import { checkLabel, markRestorePoint } from '../operations/postgres/backup/restore-points';
import { connectToDatabase } from './connect';
import { type Format, report } from './output';

export async function mark(
  env: string,
  name: string,
  label: string,
  { format }: { format: Format },
): Promise<void> {
  checkLabel(label);
  const [session, plan] = await connectToDatabase(env, name, 'mark');
  const point = await markRestorePoint(session, plan, label);
  report(format, { version: 1, point }, [
    `Restore point ${label} of ${name} is at ${point.time} (LSN ${point.lsn}), and in the store.`,
    'To rewind everything to it:',
    `  keelson restore ${shellWord(env)} ${name} --point ${label}`,
  ]);
}
