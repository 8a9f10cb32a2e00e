// Finds the environments of one source. A fault stays with its environment, which may not matter.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { type Side, sideOf } from '../../charts/environment/side';
import { valueAt } from '../../core/path';
import { UserError } from '../../core/problem';
import {
  type EvaluatedFile,
  evaluateEnvironment,
  listEnvironments,
  renderEnvironment,
} from '../../project/files/load-environment';
import type { Project, Source } from './diff-source';
import { isTree, readTree, stackOfTree, treesBelow } from './read-tree';

export interface Entry {
  readonly kind: 'file' | 'tree';
  readonly name: string;
  /** Its name under `stacks/`. */
  readonly stack?: string;
  readonly evaluated?: EvaluatedFile;
  /** Works only while the source is open. */
  readonly read: () => Reading;
}

type Reading = { state: Side; fault?: never } | { state?: never; fault: string };

export interface OpenSource {
  /** It is one environment, and says nothing of the others. */
  readonly single: boolean;
  readonly entries: readonly Entry[];
}

interface Places {
  /** The parent of the committed trees. */
  readonly tree: string;
  /** An environment file outside `stacks/` to look for as well. */
  readonly file?: string;
}

/** Where the base and the head were looked for, and what was found there. */
export interface Context {
  readonly project: Project;
  readonly places: Places;
  readonly base: Source & OpenSource;
  readonly head: Source & OpenSource;
}

export const ofKind = (entries: readonly Entry[], kind: Entry['kind']): Entry | undefined =>
  entries.find((entry) => entry.kind === kind);

/** A file that cannot be run tells only its name under `stacks/`. */
export function sameEnvironment(one: Entry, other: Entry): boolean {
  const nameless = [one, other].some(({ kind, evaluated }) => kind === 'file' && !evaluated);
  return nameless && one.stack && other.stack ? one.stack === other.stack : one.name === other.name;
}

function faultOf(error: unknown, root: string): string {
  if (!(error instanceof UserError)) throw error;
  return error.message.replaceAll(root + path.sep, '');
}

function lazily(root: string, read: () => Side): () => Reading {
  let reading: Reading | undefined;
  return () => {
    try {
      return (reading ??= { state: read() });
    } catch (error) {
      return (reading = { fault: faultOf(error, root) });
    }
  };
}

function treeEntry(folder: string, root: string): Entry {
  const read = lazily(root, () => readTree(folder));
  return { kind: 'tree', name: path.basename(folder), stack: stackOfTree(folder), read };
}

async function fileEntry(file: string, root: string, temporary = false): Promise<Entry> {
  const [stack] = [...listEnvironments(root)].find(([, other]) => other === file) ?? [];
  const entry = { kind: 'file', stack, name: stack ?? path.parse(file).name } as const;
  const cwd = process.cwd();
  try {
    // A file that reads others by a relative path must get those of its own commit.
    process.chdir(root);
    const evaluated = await evaluateEnvironment(stack ?? file, root, { temporary });
    const name = valueAt(evaluated.input, ['name']);
    const read = lazily(root, () => sideOf(renderEnvironment(evaluated, root).rendering));
    return { ...entry, ...(typeof name === 'string' && { name }), evaluated, read };
  } catch (error) {
    const fault = faultOf(error, root);
    return { ...entry, read: () => ({ fault }) };
  } finally {
    process.chdir(cwd);
  }
}

async function checkout(root: string, project: Project, places: Places): Promise<OpenSource> {
  const here = (place: string): string => path.join(root, path.relative(project.root, place));
  const files = new Set(listEnvironments(root).values());
  if (places.file && fs.existsSync(here(places.file))) files.add(here(places.file));
  const entries = treesBelow(here(places.tree)).map((folder) => treeEntry(folder, root));
  for (const file of files) entries.push(await fileEntry(file, root, root !== project.root));
  return { single: false, entries };
}

export async function withSource<T>(
  source: Source,
  project: Project,
  places: Places,
  use: (open: OpenSource) => Promise<T>,
): Promise<T> {
  const { root, git } = project;
  if (source.kind === 'working-tree') return use(await checkout(root, project, places));
  if (source.kind === 'commit') {
    return git.withCopy(source.commit, root, async (copy) =>
      use(await checkout(copy, project, places)),
    );
  }
  if (source.kind === 'file') {
    return use({ single: true, entries: [await fileEntry(source.path, root)] });
  }
  const single = isTree(source.path);
  const folders = single ? [source.path] : treesBelow(source.path);
  if (folders.length === 0) {
    throw new UserError(
      `${source.label} holds no rendered environment; give a folder that "keelson synth" wrote, ` +
        'or one environment in it',
    );
  }
  return use({ single, entries: folders.map((folder) => treeEntry(folder, root)) });
}
