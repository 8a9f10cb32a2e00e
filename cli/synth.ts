import * as path from 'node:path';
import { GITOPS_FOLDERS } from '../charts/gitops/reconcilers';
import { formatProblem, plural } from '../core/problem';
import { type RenderedTree, synthesize } from '../project/synth/synth';
import { type Format, progress, report } from './output';

function nextSteps({ source, stack, folder, rendering }: RenderedTree, out: string): string[] {
  const secrets = `run "npx keelson secrets ${source}", which makes the Secrets and starts what is new.`;
  if (!rendering.environment.gitops) {
    return [
      `Next: deploy with "pulumi up -s ${stack ?? folder}", or commit a folder to your`,
      `GitOps repository and ${secrets}`,
    ];
  }
  const root = path.join(out, folder, GITOPS_FOLDERS.root);
  return [
    `Next: commit and push. The first time, run "kubectl apply --server-side -k ${root}".`,
    `Once the namespaces exist, ${secrets}`,
  ];
}

export async function synth(
  names: string[],
  { out, format }: { out: string; format: Format },
): Promise<void> {
  const { trees, removed, locks, shared } = await synthesize(names, process.cwd(), out);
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
  for (const warning of shared) progress(`warning: ${warning}`);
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
    ...(example ? nextSteps(example, out) : []),
  ]);
}
