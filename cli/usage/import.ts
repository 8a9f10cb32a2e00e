import { type Command, Option } from 'commander';
import { command, lazy, onEnvironment, repeatable } from './parts';

export function addImport(keelson: Command): void {
  command(
    keelson,
    'import',
    'write an environment file for Clusters that exist; changes nothing',
    '--context prod --namespace shop --name prod --out stacks/prod.ts',
    '--from manifests/ --context prod --name prod',
  )
    .option('--context <name>', 'the kubeconfig context; with --from, only written into the file')
    .option('--from <path>', 'read manifests instead: a file, a folder, or - for standard input')
    .option(
      '--namespace <name>',
      'only this namespace, also assumed for manifests that name none; repeatable',
      repeatable,
    )
    .option('--cluster <name>', 'only this Cluster; repeatable', repeatable)
    .option('--name <env>', "the environment's name (default: that of --out, or imported)")
    .option('--out <file>', 'a new .ts or .json file (default: standard output)')
    .option('--draft', 'write the file even if a check refuses it, and list what to correct')
    .addOption(
      new Option('--target <kind>', 'the kind of cluster')
        .choices(['kubernetes', 'k3s', 'k3d', 'gke'])
        .default('kubernetes'),
    )
    .action(lazy(async () => (await import('../import.js')).importClusters));

  onEnvironment(
    keelson,
    'handover',
    'detach adopted databases from Helm, Flux or Argo CD, so that those cannot delete them',
    'prod --dry-run',
    'prod orders --yes',
  )
    .argument('[database]', 'default: every adopted database')
    .option('--dry-run', 'only show the plan')
    .option('--yes', 'do not ask for confirmation')
    .action(lazy(async () => (await import('../handover.js')).handover));
}
