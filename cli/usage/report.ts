import { type Command, Option } from 'commander';
import { lazy, onEnvironment } from './parts';

export function addReport(keelson: Command): void {
  onEnvironment(
    keelson,
    'report',
    'give the evidence that the backups restore, and how fast',
    'k3s --since 90d --out evidence.html',
    'k3s orders --format json',
  )
    .argument('[names...]', 'only these databases and etcd clusters')
    .option('--since <time>', 'a time ago such as 30d, or a time with its zone', '90d')
    .option('--out <file>', 'write this file (default: standard output)')
    .addOption(
      new Option(
        '--format <format>',
        'default: by the extension of --out, or markdown without it',
      ).choices(['html', 'markdown', 'json']),
    )
    .action(lazy(async () => (await import('../report.js')).report));
}
