import { type Command, Option } from 'commander';
import type { InitOptions } from '../init';
import { command, formatOption } from './parts';

export function addInit(keelson: Command): void {
  command(
    keelson,
    'init',
    'start a repository of your own, or add an environment; overwrites nothing',
    '',
    'databases --name prod --target k3s --context prod',
    '--name staging --target gke --context gke_my-project_europe-west1_main',
  )
    .argument('[dir]', 'made if it is missing', '.')
    .option('--name <env>', "the environment's name (default: dev, if there is none yet)")
    .addOption(
      new Option('--target <kind>', 'the kind of cluster (default: k3d)').choices([
        'k3d',
        'k3s',
        'gke',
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
    .action(async (dir: string, options: InitOptions) =>
      (await import('../init.js')).init(dir, options),
    );
}
