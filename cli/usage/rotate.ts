import type { Command } from 'commander';
import type { RotateOptions } from '../rotate';
import { formatOption, onEnvironment } from './parts';

export function addRotate(keelson: Command): void {
  onEnvironment(
    keelson,
    'rotate',
    'give a role a new password, everywhere',
    'k3s orders',
    'k3s orders --role reports --yes',
  )
    .argument('<name>', 'a database')
    .option('--role <role>', 'whose password (default: the owner)')
    .option('--yes', 'do not ask')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: RotateOptions) =>
      (await import('../rotate.js')).rotate(env, name, options),
    );
}
