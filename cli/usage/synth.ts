import type { Command } from 'commander';
import type { Format } from '../output';
import { command, ENV, formatOption } from './parts';

export function addSynth(keelson: Command): void {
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
      (await import('../synth.js')).synth(names, options),
    );
}
