import * as path from 'node:path';
import { shellWord } from '../core/shell-word';
import { initialize, type Initialized } from '../project/init/initialize';
import type { StarterRequest } from '../project/init/starter';
import { type Format, progress, report, table } from './output';

export interface InitOptions extends StarterRequest {
  readonly format: Format;
}

function nextSteps({ folder, environment }: Initialized): string[] {
  const moved = folder !== process.cwd();
  // Without --no, npx would fetch whatever has this name in the registry if Keelson were missing.
  const steps = [...(moved ? [`cd ${shellWord(folder)}`] : []), 'npm install'];
  const synth = 'npx --no -- keelson synth';
  if (!environment) return [...steps, synth];
  const { name, file, toCheck, cloudPackage } = environment;
  return [
    ...steps,
    `Edit ${file}: check ${toCheck.join(', ')}.`,
    synth,
    ...(cloudPackage ? [`npm install ${cloudPackage}`] : []),
    `pulumi stack init ${name}`,
    `pulumi up -s ${name}`,
  ];
}

export function init(dir: string, { format, ...request }: InitOptions): void {
  const result = initialize(path.resolve(dir), request);
  const { folder, files, warnings } = result;
  const next = nextSteps(result);
  for (const warning of warnings) progress(`warning: ${warning}`);
  report(format, { version: 1, folder, files, warnings, next }, [
    ...table(files.map(({ action, file, note }) => [action, file, note ?? ''])),
    '',
    'Next:',
    ...next.map((step, index) => `  ${index + 1}. ${step}`),
    '',
    'The manual starts at node_modules/keelson/docs/first-environment.md.',
  ]);
}
