// Each command is loaded only when it runs, which keeps `--help` quick.
import { Command, Option } from 'commander';
import { UserError } from '../charts/problem';
import type { BackupsOptions } from './backups';
import type { DiffOptions } from './diff';
import type { Format } from './output';
import type { RestoreOptions } from './restore-request';
import type { SyncOptions } from './sync';
import { command, ENV, formatOption, onDatabase, repeatable } from './usage/parts';
import { addStatus } from './usage/status';
import { addDoctor } from './usage/doctor';
import { addRollout } from './usage/rollout';
import { addRepair } from './usage/repair';
import { addImport } from './usage/import';

function addDiff(keelson: Command): void {
  command(
    keelson,
    'diff',
    'say what a change will do to the data; needs no cluster',
    'main',
    'origin/main...HEAD --format markdown',
    'manifests --fail-on safe',
    'old/prod.ts prod',
    'main --env k3s --pulumi-preview preview.json',
  )
    .argument('<base>', 'a Git ref, A...B, an environment or its file, or a rendered folder')
    .argument('[head]', 'the same (default: the working tree)')
    .option('--env <name>', 'only this environment; repeatable', repeatable)
    .option('--tree <dir>', 'where a ref keeps its rendered tree (default: manifests)')
    .option(
      '--fail-on <risk>',
      'exit 2 on this risk or a worse one, on exactly those of a comma list, or "never"',
      'refused',
    )
    .option(
      '--pulumi-preview <file>',
      'merge the output of "pulumi preview --json"; - is standard input; repeatable',
      repeatable,
    )
    .addOption(formatOption('markdown'))
    .action(async (base: string, head: string | undefined, options: DiffOptions) =>
      (await import('./diff.js')).diff(base, head, options),
    );
}

function addRestore(keelson: Command): void {
  const option = (flags: string, job: string, ...excludes: string[]): Option =>
    new Option(flags, job).conflicts(excludes);
  const targets = ['to', 'backup', 'lsn', 'point'];
  const shaping = ['mode', 'pause', 'check', 'rehearse'];
  onDatabase(
    keelson,
    'restore',
    'run or resume the restore that is due, or start one without editing the file',
    'k3s orders --to 2026-12-24T18:04:00Z',
    'k3s orders --to 2026-12-24T18:04:00Z --table public.invoices',
    'k3s orders --abort',
  )
    .addOption(option('--to <time>', 'a time with its zone, or "latest"', 'backup', 'lsn', 'point'))
    .option('--backup <id>', 'the end of this backup, or this etcd snapshot')
    .option('--lsn <lsn>', 'this position in the WAL')
    .option('--point <name>', 'a named restore point, with the --backup before it')
    .addOption(
      option(
        '--back-to <cluster>',
        'a Cluster that a switch left hibernated',
        ...targets,
        ...shaping,
        'table',
        'from',
      ),
    )
    .option('--from <archive>', 'read an earlier archive')
    .addOption(option('--mode <mode>', 'default: switch').choices(['switch', 'in-place']))
    .addOption(option('--table <table>', 'load only this table into a side schema', ...shaping))
    .option('--database <name>', "that holds the table (default: the application's)")
    .option('--id <id>', 'for the new entry (default: from the time)')
    .option('--check <sql>', 'must return true on the restored data; repeatable', repeatable)
    .option('--no-rehearse', 'in place: skip the trial recovery')
    .option('--pause', 'stop before clients are touched, for a look at the data')
    .option('--continue', "go on past a pause, or move an adopted database's backups to the plugin")
    .option('--accept-archive-end <wal>', 'with a dead source, accept losing what came after')
    .option('--dry-run', 'say what would happen, and check the store')
    .option('--yes', 'do not ask')
    .addOption(
      option('--abort', 'end the restore under way', ...targets, 'backTo', 'dryRun', 'continue'),
    )
    .option('--gitops-repo <dir>', 'the clone in which to look for the merged tree', '.')
    .option('--merged', 'resume Flux or Argo CD on your word that the tree is merged')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: RestoreOptions) =>
      (await import('./restore.js')).restore(env, name, options),
    );
}

function program(): Command {
  const keelson = new Command('keelson')
    .description('PostgreSQL and etcd on Kubernetes, from one typed file per environment')
    .addHelpText('after', '\nExit codes: 0 success, 1 error, 2 it ran and the answer is no.');

  command(
    keelson,
    'synth',
    'check and render environments, one folder each',
    '',
    'k3s --out ../gitops',
  )
    .argument('[env...]', `${ENV} (default: all of stacks/)`)
    .option('--out <dir>', 'where to write', process.env.CDK8S_OUTDIR ?? 'manifests')
    .addOption(formatOption())
    .action(async (names: string[], options: { out: string; format: Format }) =>
      (await import('./synth.js')).synth(names, options),
    );

  addDiff(keelson);

  command(keelson, 'secrets', 'create missing Secrets and renew certificates', 'k3s')
    .argument('<env>', ENV)
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('./secrets.js')).secrets(env, options),
    );

  onDatabase(
    keelson,
    'psql',
    'open a prompt on the primary',
    'k3d orders',
    "k3d orders -- -c 'select 1'",
  )
    .argument('[psql-arguments...]', 'passed to psql; put -- before them')
    .option('--superuser', 'as postgres instead of the owner')
    .option('--cluster <name>', 'a Cluster other than the one in service')
    .action(async (env: string, name: string, psqlArguments: string[], options: object) =>
      (await import('./psql.js')).psql(env, name, { ...options, psqlArguments }),
    );

  onDatabase(keelson, 'backup', 'take a backup, and return once it can be restored', 'k3s orders')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: { format: Format }) =>
      (await import('./backups.js')).backup(env, name, options),
    );

  onDatabase(
    keelson,
    'backups',
    'list backups, recoverable windows and restores',
    'k3s orders',
    'k3s orders --prune orders',
  )
    .option('--prune <archive>', 'delete a superseded archive')
    .option('--yes', 'do not ask')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: BackupsOptions) =>
      (await import('./backups.js')).backups(env, name, options),
    );

  addRestore(keelson);
  addStatus(keelson);
  addDoctor(keelson);
  addRollout(keelson);
  addRepair(keelson);
  addImport(keelson);

  command(
    keelson,
    'sync',
    'restore, verify, refresh and report replicas',
    'k3s',
    'k3s drill --now',
    'k3s --watch',
  )
    .argument('<env>', ENV)
    .argument('[replica...]', 'default: all, and the worklist')
    .addOption(
      new Option('--now', 'ignore the schedule, the lifetime and the backoff').conflicts('watch'),
    )
    .option('--watch', 'keep going')
    .addOption(formatOption())
    .action(async (env: string, names: string[], options: SyncOptions) =>
      (await import('./sync.js')).sync(env, names, options),
    );

  // What our own pods and CronJobs run.
  keelson
    .command('agent', { hidden: true })
    .argument('<task>')
    .argument('<json>')
    .action(async (task: string, json: string) => (await import('./agent.js')).agent(task, json));

  return keelson;
}

export async function main(argv: readonly string[]): Promise<void> {
  try {
    await program().parseAsync(argv);
  } catch (error) {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = 1;
  }
}
