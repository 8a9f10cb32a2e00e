import type { Command } from 'commander';
import { onEnvironment } from './parts';

export function addPsql(keelson: Command): void {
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
