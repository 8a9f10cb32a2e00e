import type { Command } from 'commander';
import type { DiffOptions } from '../diff';
import { command, formatOption, repeatable } from './parts';

export function addDiff(keelson: Command): void {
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
    .action(async (base: string, head: string | undefined, options: DiffOptions) =>
      (await import('../diff.js')).diff(base, head, options),
    );
}
