// The commands that work on the user's files, and need no cluster.
import { type Command, Option } from 'commander';
import { command, ENV, formatOption, lazy, repeatable } from './parts';

export function addProjectCommands(keelson: Command): void {
  command(
    keelson,
    'init',
    'start a repository of your own, or add an environment; overwrites nothing',
    '',
    'databases --name prod --target k3s --context prod',
    '--name staging --target gke --context gke_my-project_europe-west1_main',
    '--name prod --target eks --context arn:aws:eks:eu-west-1:111122223333:cluster/main',
  )
    .argument('[dir]', 'made if it is missing', '.')
    .option('--name <env>', "the environment's name (default: dev, if there is none yet)")
    .addOption(
      new Option('--target <kind>', 'the kind of cluster (default: k3d)').choices([
        'k3d',
        'k3s',
        'gke',
        'eks',
        'kubernetes',
      ]),
    )
    .option('--context <name>', 'the kubeconfig context (default: <env>, or k3d-<env>)')
    .addOption(
      new Option(
        '--store <kind>',
        'where backups go (default: in-cluster on k3d, gcs on GKE, otherwise s3)',
      ).choices(['s3', 'gcs', 'azure', 'in-cluster']),
    )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../init.js')).init));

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
    .action(lazy(async () => (await import('../synth.js')).synth));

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
    .argument('[head]', 'in the same forms as <base> (default: the working tree)')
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
    .action(lazy(async () => (await import('../diff.js')).diff));
}
