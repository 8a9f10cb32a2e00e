// The commands for credentials, and for logging in.
import type { Command } from 'commander';
import { formatOption, lazy, onEnvironment, repeatable } from './parts';

export function addAccessCommands(keelson: Command): void {
  onEnvironment(keelson, 'secrets', 'create and renew Secrets, and let new databases start', 'k3s')
    .option(
      '--replace-lost <name>',
      'generate the Secrets that a database or etcd cluster has lost, instead of recovering them from its store',
      repeatable,
    )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../secrets.js')).secrets));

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
    .action(lazy(async () => (await import('../rotate.js')).rotate));

  onEnvironment(
    keelson,
    'psql',
    'open psql on the primary',
    'k3d orders',
    "k3d orders -- -c 'select 1'",
    'k3d orders -- -f schema.sql',
  )
    .argument('<name>', 'a database')
    .argument('[psql-arguments...]', 'passed to psql; put -- before them')
    .option('--superuser', 'connect as postgres instead of the owner')
    .option('--cluster <name>', 'a Cluster other than the one in service; read-only')
    .action(async (env: string, name: string, psqlArguments: string[], options: object) =>
      (await import('../psql.js')).psql(env, name, { ...options, psqlArguments }),
    );
}
