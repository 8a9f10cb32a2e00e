// What the words after `keelson diff` stand for.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { nearest, show, UserError } from '../../core/problem';
import { GitRepository } from '../../project/files/git-repository';
import { listEnvironments, STACKS_FOLDER } from '../../project/files/load-environment';

export type Source = { readonly label: string } & (
  | { readonly kind: 'commit'; readonly commit: string }
  | { readonly kind: 'file' | 'folder'; readonly path: string }
  | { readonly kind: 'working-tree' }
);

export interface Project {
  readonly cwd: string;
  /** The nearest folder upwards that has `stacks/`. */
  readonly root: string;
  readonly git: GitRepository;
}

const WORKING_TREE: Source = { kind: 'working-tree', label: 'the working tree' };

export function findProject(cwd: string): Project {
  const git = new GitRepository(cwd);
  for (let root = cwd; ; root = path.dirname(root)) {
    if (fs.existsSync(path.join(root, STACKS_FOLDER))) return { cwd, root, git };
    if (root === git.top || root === path.dirname(root)) return { cwd, root: cwd, git };
  }
}

function meanings(label: string, { cwd, root, git }: Project): [Source, howToSay: string][] {
  const found: [Source, string][] = [];
  if (!label) return found;
  const commit = git.commit(label);
  if (commit) found.push([{ kind: 'commit', label, commit }, `"${label}^0" for the Git ref`]);
  const stack = listEnvironments(root).get(label);
  if (stack) {
    const howToSay = `"${path.relative(cwd, stack)}" for the environment`;
    found.push([{ kind: 'file', label, path: stack }, howToSay]);
  }
  const place = path.resolve(cwd, label);
  if (fs.existsSync(place)) {
    const kind = fs.statSync(place).isDirectory() ? 'folder' : 'file';
    found.push([{ kind, label, path: place }, `"./${label}" for the ${kind}`]);
  }
  return found;
}

function resolve(word: string, project: Project): Source {
  const found = meanings(word, project);
  if (found.length > 1) {
    const ways = found.map(([, howToSay]) => howToSay).join(' or ');
    throw new UserError(`${show(word)} has more than one meaning; write ${ways}`);
  }
  if (found[0]) return found[0][0];
  const meant = nearest(word, [...listEnvironments(project.root).keys()]);
  const hints = [meant && `did you mean "${meant}"?`, project.git.whyMissing(word)];
  throw new UserError(
    `${show(word)} is no Git ref, file, folder or name under ${STACKS_FOLDER}/; ` +
      (hints.filter(Boolean).join(' Otherwise, ') || 'check the spelling, or run "git fetch"'),
  );
}

function commitOf(label: string, { git }: Project): Source & { kind: 'commit' } {
  const commit = git.commit(label);
  if (commit) return { kind: 'commit', label, commit };
  const hint = git.whyMissing(label) ?? 'check the spelling, or run "git fetch"';
  throw new UserError(`${show(label)} is no Git ref; ${hint}`);
}

/** `A..B` is `A B`, and `A...B` starts where B left A. Without B, HEAD is the working tree. */
export function resolveSources(
  base: string,
  head: string | undefined,
  project: Project,
): [base: Source, head: Source] {
  // No ref holds two dots, and a path has them only beside a slash.
  const [, from, dots, to] = /^(.*[^./\\])(\.{2,3})([^./\\].*)?$/.exec(base) ?? [];
  if (!from || fs.existsSync(path.resolve(project.cwd, base))) {
    return [resolve(base, project), head === undefined ? WORKING_TREE : resolve(head, project)];
  }
  if (head !== undefined) {
    throw new UserError(`${show(base)} names both base and head already; leave out ${show(head)}`);
  }
  const [start, end] = [commitOf(from, project), commitOf(to ?? 'HEAD', project)];
  const commit = dots === '..' ? start.commit : project.git.mergeBase(start.commit, end.commit);
  if (!commit) {
    const hint = project.git.whyMissing() ?? 'give them as two arguments';
    throw new UserError(`${from} and ${end.label} have no common ancestor here; ${hint}`);
  }
  const label = commit === start.commit ? from : `the merge base with ${from}`;
  return [{ kind: 'commit', label, commit }, to ? end : WORKING_TREE];
}
