// Each command is loaded only when it runs, which keeps `--help` quick.
import { Command, Option } from 'commander';
import { UserError } from '../charts/problem';
import type { Format } from './output';

const ENV = 'a name under stacks/, or the path of an environment file';

function command(parent: Command, name: string, job: string, ...examples: string[]): Command {
  const text = examples.map((example) => `  keelson ${name} ${example}`).join('\n');
  return parent.command(name).description(job).addHelpText('after', `\nExamples:\n${text}`);
}

function onDatabase(parent: Command, name: string, job: string, ...examples: string[]): Command {
  return command(parent, name, job, ...examples)
    .argument('<env>', ENV)
    .argument('<name>', 'a database');
}

function formatOption(): Option {
  return new Option('--format <format>', 'how to print the result')
    .choices(['text', 'json'])
    .default('text');
}

function program(): Command {
  const keelson = new Command('keelson')
    .description('PostgreSQL on Kubernetes, from one typed file per environment')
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
