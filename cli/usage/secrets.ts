import type { Command } from 'commander';
import type { Format } from '../output';
import { command, ENV, formatOption } from './parts';

export function addSecrets(keelson: Command): void {
  command(keelson, 'secrets', 'create missing Secrets and renew certificates', 'k3s')
    .argument('<env>', ENV)
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../secrets.js')).secrets(env, options),
    );
}
