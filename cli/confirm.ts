import { createInterface } from 'node:readline/promises';
import { UserError } from '../core/problem';

export function requireTerminal(yes?: boolean): void {
  if (!yes && !process.stdin.isTTY)
    throw new UserError('there is no terminal to confirm on; pass --yes. Nothing was changed');
}

/** Asks for a name to be typed, which a reflex cannot answer. */
export async function confirm(name: string, yes?: boolean): Promise<void> {
  requireTerminal(yes);
  if (yes) return;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`Type "${name}" to go ahead: `).catch(() => '');
  terminal.close();
  if (answer.trim() !== name) throw new UserError('not confirmed. Nothing was changed');
}
