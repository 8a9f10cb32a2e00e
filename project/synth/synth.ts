import * as path from 'node:path';
import { type Clash, clashesOf } from '../../charts/environment/clashes';
import { gitopsTree } from '../../charts/environment/gitops-tree';
import { sideOf } from '../../charts/environment/side';
import { UserError } from '../../core/problem';
import {
  listEnvironments,
  type LoadedEnvironment,
  loadEnvironment,
  STACKS_FOLDER,
  whereToRun,
} from '../files/load-environment';
import { mirroredText, upstreamSource } from '../files/upstream-files';
import { saveWorklist } from '../files/worklist-files';
import { stackFolders, type Tree, writeTrees } from './write-tree';

export interface RenderedTree extends Tree, LoadedEnvironment {
  readonly source: string;
}

export interface Synthesis {
  readonly trees: readonly RenderedTree[];
  readonly removed: readonly string[];
  /** The worklists' lock files that changed. */
  readonly locks: readonly string[];
  /** What two environments share, without harm for now. */
  readonly shared: readonly string[];
}

async function renderTree(source: string, root: string): Promise<RenderedTree> {
  const loaded = await loadEnvironment(source, root);
  const upstream = upstreamSource(loaded);
  const files = gitopsTree(
    loaded.rendering,
    upstream.mirror ? (bundle) => mirroredText(upstream, bundle) : undefined,
  );
  const [stack] = [...listEnvironments(root)].find(([, file]) => file === loaded.file) ?? [];
  return { ...loaded, source, folder: loaded.rendering.environment.name, stack, files };
}

/** Also with the environments that were not asked for, as far as those are valid. */
async function clashesWith(trees: readonly RenderedTree[], root: string): Promise<Clash[]> {
  const names = trees.map(({ folder }) => folder);
  const all: LoadedEnvironment[] = [...trees];
  for (const file of listEnvironments(root).values()) {
    if (all.some((one) => one.file === file)) continue;
    try {
      const other = await loadEnvironment(file, root);
      if (!names.includes(other.rendering.environment.name)) all.push(other);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  if (all.length < 2) return [];
  const sides = all.map(({ file, rendering }) => ({
    file: path.relative(root, file),
    side: sideOf(rendering),
  }));
  return clashesOf(sides).filter(({ environments }) =>
    environments.some((name) => names.includes(name)),
  );
}

const describe = ({ message, advice }: Clash): string => `${message}; ${advice}`;

/** Renders the named environments, or all of `stacks/`. Writes nothing unless all are valid. */
export async function synthesize(
  names: readonly string[],
  root: string,
  out: string,
): Promise<Synthesis> {
  const sources = [...new Set(names.length > 0 ? names : listEnvironments(root).keys())];
  if (sources.length === 0) {
    throw new UserError(
      `no environment in ${STACKS_FOLDER}/; ${whereToRun(root)}, or give the path of a file`,
    );
  }
  const trees: RenderedTree[] = [];
  const faults: string[] = [];
  for (const source of sources) {
    try {
      const tree = await renderTree(source, root);
      const namesake = trees.find(({ folder }) => folder === tree.folder);
      if (namesake) {
        const shared = `${namesake.source} and ${source} are both named "${tree.folder}"`;
        faults.push(`${shared}, so they would share a folder and archives; rename one`);
      }
      trees.push(tree);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      faults.push(error.message);
    }
  }
  const clashes = faults.length > 0 ? [] : await clashesWith(trees, root);
  faults.push(...clashes.filter(({ warning }) => !warning).map(describe));
  if (faults.length > 0) throw new UserError(`${faults.join('\n')}\nNothing was written.`);
  const removed = writeTrees(out, trees, names.length > 0 ? [] : stackFolders(out));
  // Last, so that a run that fails warns again of the entries that leave.
  const locks = trees.flatMap(({ worklistFiles, rendering: { worklist } }) =>
    worklistFiles && worklist ? saveWorklist(worklistFiles, worklist.lock) : [],
  );
  return { trees, removed, locks, shared: clashes.map(describe) };
}
