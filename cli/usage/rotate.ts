import type { Command } from 'commander';
import type { RotateOptions } from '../rotate';
import { formatOption, onEnvironment } from './parts';

export function addRotate(keelson: Command): void {
  onEnvironment(
    keelson,
    'rotate',
    'change the password of a role, in PostgreSQL and in its Secrets',
    'k3s orders',
    'k3s orders --role reports --yes',
  )
    .argument('<name>', 'a database')
    .option('--role <role>', 'the role to change (default: the owner)')
    .option('--yes', 'do not ask for confirmation')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: RotateOptions) =>
      (await import('../rotate.js')).rotate(env, name, options),
    );
}
