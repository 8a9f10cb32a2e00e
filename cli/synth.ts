import * as path from 'node:path';
import { formatProblem, plural } from '../charts/problem';
import { synthesize } from '../operations/files/synth';
import { type Format, progress, report } from './output';

export async function synth(
  names: string[],
  { out, format }: { out: string; format: Format },
): Promise<void> {
  const { trees, removed, locks } = await synthesize(names, process.cwd(), out);
  const environments = trees.map(({ source, folder, files, rendering }) => ({
    source,
    name: folder,
    folder: path.join(out, folder),
    files: files.size,
    objects: rendering.units.reduce((sum, { objects }) => sum + objects.length, 0),
    units: rendering.units.map(({ name, dependsOn }) => ({ name, dependsOn })),
    warnings: rendering.warnings.map(formatProblem),
  }));
  for (const { name, warnings } of environments) {
    for (const warning of warnings) progress(`warning: ${name}: ${warning}`);
  }
  const example = trees.find(({ stack }) => stack === 'k3d') ?? trees[0];
  report(format, { environments, removed, locks }, [
    ...environments.flatMap(({ folder, files, objects, units }) => [
      `Wrote ${folder}: ${plural(objects, 'object')} in ${plural(files, 'file')}, ` +
        'to apply in this order:',
      `  ${units.map(({ name }) => name).join(', ')}`,
    ]),
    ...removed.map((file) => `Removed ${path.relative('', file)}`),
    ...locks.map((file) => `Wrote ${path.relative('', file)}: commit it with its worklist`),
    '',
    `Next: deploy with "pulumi up -s ${example?.stack ?? example?.folder}", ` +
      'or commit a folder to your',
    `GitOps repository and run "npx keelson secrets ${example?.source}", ` +
      'since no Secret is ever rendered.',
  ]);
}
