import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { UserError } from '../../core/problem';

export function announce(step: string): void {
  console.error(`\n== ${step}`);
}

/** A program's standard output, or nothing if it is missing or fails. */
export function outputOf(program: string, args: readonly string[]): string | undefined {
  const env = { ...process.env, PULUMI_SKIP_UPDATE_CHECK: 'true' };
  const { status, stdout } = spawnSync(program, args, { env, encoding: 'utf8', timeout: 60_000 });
  return status === 0 ? stdout : undefined;
}

/** Runs a program with all its output on standard error, as progress. Returns what `stdio` pipes instead. */
export function runShown(
  program: string,
  args: readonly string[],
  fix: string,
  options: Pick<SpawnSyncOptions, 'cwd' | 'env' | 'stdio'> = {},
): string {
  const { status, stdout } = spawnSync(program, args, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) throw new UserError(`"${program} ${args.join(' ')}" failed; ${fix}`);
  return String(stdout ?? '');
}
