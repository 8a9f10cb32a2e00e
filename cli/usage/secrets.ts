import type { Command } from 'commander';
import type { Format } from '../output';
import { formatOption, onEnvironment, repeatable } from './parts';

export function addSecrets(keelson: Command): void {
  onEnvironment(keelson, 'secrets', 'create and renew Secrets, and let new databases start', 'k3s')
    .option(
      '--replace-lost <name>',
      'generate the Secrets that a database or etcd cluster has lost, instead of recovering them from its store',
      repeatable,
    )
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format; replaceLost?: string[] }) =>
      (await import('../secrets.js')).secrets(env, options),
    );
}
