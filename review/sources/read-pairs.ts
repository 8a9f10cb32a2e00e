// Pairs each environment of the base with its counterpart in the head.
import * as path from 'node:path';
import type { NamedSide } from '../../charts/environment/clashes';
import type { Side } from '../../charts/environment/side';
import { show, suggest, UserError } from '../../core/problem';
import { STACKS_FOLDER } from '../../project/files/load-environment';
import { findProject, resolveSources } from './diff-source';
import { replaceInvalidBase } from './invalid-base';
import {
  type Context,
  type Entry,
  ofKind,
  type OpenSource,
  sameEnvironment,
  withSource,
} from './read-source';

export interface PairsRequest {
  readonly base: string;
  readonly head?: string;
  readonly env?: readonly string[];
  readonly tree?: string;
}

export interface Pair {
  readonly name: string;
  /** Its name under `stacks/`. */
  readonly stack?: string;
  /** What may be deployed, the most trusted first. None if the environment is new. */
  readonly bases: readonly Side[];
  readonly head?: Side;
  /** Entries of a base that cannot be rendered, which the head no longer has. */
  readonly dropped: readonly string[];
  /** Where the comparison is not quite the one that was asked for. */
  readonly notes: readonly string[];
}

export interface Pairs {
  readonly pairs: readonly Pair[];
  /** Each valid environment of the head, asked for or not. */
  readonly heads: readonly NamedSide[];
}

interface Group {
  readonly name: string;
  readonly base: readonly Entry[];
  readonly head: readonly Entry[];
}

function groups({ base, head }: Context): Group[] {
  const [one] = [base, head].flatMap(({ single, entries }) => (single ? entries : [])).reverse();
  if (one) {
    const matching = ({ single, entries }: OpenSource): readonly Entry[] => {
      const named = single ? entries : entries.filter((entry) => sameEnvironment(entry, one));
      // The same file under a new name is a rename, which must not pass for an addition.
      return named.length > 0 ? named : entries.filter(({ stack }) => stack && stack === one.stack);
    };
    return [{ name: one.name, base: matching(base), head: matching(head) }];
  }
  const all = [...head.entries, ...base.entries];
  const nameOf = (entry: Entry): string =>
    entry.kind === 'tree' || entry.evaluated
      ? entry.name
      : (all.find((other) => other !== entry && sameEnvironment(entry, other)) ?? entry).name;
  return [...new Set(all.map(nameOf))].sort().map((name) => ({
    name,
    base: base.entries.filter((entry) => nameOf(entry) === name),
    head: head.entries.filter((entry) => nameOf(entry) === name),
  }));
}

function narrowed(all: readonly Group[], wanted: readonly string[] = []): Group[] {
  const names = ({ base, head }: Group): string[] =>
    [...base, ...head].flatMap(({ name, stack }) => [name, stack ?? name]);
  const known = [...new Set(all.flatMap(names))];
  for (const name of wanted.filter((word) => !known.includes(word))) {
    throw new UserError(
      `--env: neither the base nor the head has ${show(name)}; ${suggest(name, known)}`,
    );
  }
  return all.filter((group) => !wanted.length || names(group).some((is) => wanted.includes(is)));
}

/** The head is what its author wrote, so a tree is used only where there never was a file. */
function headEntry({ name, ...group }: Group, { base, head }: Context): Entry | undefined {
  const files = group.head.filter(({ kind }) => kind === 'file');
  if (files.length > 1) {
    const both = files.map(({ stack }) => stack ?? 'another file').join(' and ');
    throw new UserError(`${head.label}: ${both} are both named ${show(name)}; rename one`);
  }
  if (files[0] || head.kind === 'folder') return files[0] ?? group.head[0];
  // The working tree may hold a tree that Git ignores, or the very folder that is the base.
  if (head.kind === 'working-tree' && base.kind !== 'commit') return undefined;
  if (ofKind(group.base, 'file')) return undefined;
  const hasFiles = ofKind(head.entries, 'file') !== undefined;
  return group.base.length > 0 || !hasFiles ? group.head[0] : undefined;
}

/** A tree need not record its warnings. Those of its file then stand in. */
function treeSide({ objects, facts }: Side, name: string, file?: Side): Side {
  return { name, objects, facts: facts && { warnings: file?.facts?.warnings, ...facts } };
}

/**
 * One Keelson renders base and head, so only a committed tree shows what an upgrade of Keelson
 * changes. It may be stale, though, so the file is kept as a second base.
 */
async function pair(group: Group, entry: Entry | undefined, context: Context): Promise<Pair> {
  const { label } = context.base;
  const head = entry?.read().state;
  const [tree, file] = [ofKind(group.base, 'tree'), ofKind(group.base, 'file')];
  const [committed, rendered] = [tree?.read(), file?.read()];
  if (committed?.fault && !file) throw new UserError(`${label}: ${committed.fault}`);
  // A folder may have been copied to any name, so its name is no sign of a rename.
  const name = (entry?.kind === 'tree' ? rendered?.state?.name : head?.name) ?? group.name;
  const bases = [
    committed?.state && treeSide(committed.state, name, rendered?.state),
    rendered?.state,
  ].flatMap((state) => state ?? []);
  const notes = committed?.fault ? [`${label}: ${committed.fault}\nIts file is used instead.`] : [];
  const stack = (entry ?? file ?? tree)?.stack;
  const paired = { name, stack, bases, head: head && { ...head, name }, dropped: [], notes };
  if (!file || !rendered?.fault) return paired;
  const { outcome, ...instead } = committed?.state
    ? { outcome: 'Compared instead with its committed tree.' }
    : await replaceInvalidBase(file, entry?.evaluated?.input, context);
  return { ...paired, ...instead, notes: [...notes, `${label}: ${rendered.fault}\n${outcome}`] };
}

async function pairs(context: Context, request: PairsRequest): Promise<Pairs> {
  const { base, head } = context;
  const all = groups(context);
  if (all.length === 0) {
    throw new UserError(
      `neither ${base.label} nor ${head.label} has an environment in ${STACKS_FOLDER}/ or a ` +
        'rendered tree; run this inside the project, or give --tree',
    );
  }
  const hasTree = ofKind([...base.entries, ...head.entries], 'tree') !== undefined;
  if (request.tree && base.kind === 'commit' && !hasTree) {
    throw new UserError(
      `--tree: neither the base nor the head has a rendered environment in ${request.tree}`,
    );
  }
  const chosen = narrowed(all, request.env).map((group) => ({
    group,
    entry: headEntry(group, context),
  }));
  const faults = chosen.flatMap(({ entry }) => entry?.read().fault ?? []);
  const where = head.kind === 'commit' ? `${head.label}: ` : '';
  if (faults.length > 0) throw new UserError(faults.map((fault) => where + fault).join('\n'));
  const result: Pair[] = [];
  for (const { group, entry } of chosen) {
    const elsewhere = base.single || (base.kind === 'folder' && !group.base[0]?.stack);
    if (!entry && group.base.length > 0 && elsewhere && head.kind === 'working-tree') {
      throw new UserError(
        `${base.label}: ${STACKS_FOLDER}/ has no environment named ${show(group.name)}; give ` +
          `its file as the second argument${base.single ? '' : ', or choose others with --env'}`,
      );
    }
    if (entry || group.base.length > 0) result.push(await pair(group, entry, context));
  }
  const heads = all.flatMap((group) => {
    const own = chosen.find((one) => one.group === group);
    const entry = own ? own.entry : (ofKind(group.head, 'file') ?? group.head[0]);
    const side = entry?.read().state;
    if (!entry || !side) return [];
    const file = entry.evaluated
      ? path.join(
          path.basename(path.dirname(entry.evaluated.file)),
          path.basename(entry.evaluated.file),
        )
      : `${STACKS_FOLDER}/${entry.stack ?? entry.name}`;
    return [{ file, side }];
  });
  return { pairs: result, heads };
}

/** Reads base and head of each environment that is asked for. Writes only to a temporary folder. */
export async function readPairs(request: PairsRequest, cwd: string): Promise<Pairs> {
  const project = findProject(cwd);
  const [base, head] = resolveSources(request.base, request.head, project);
  const inRepository = (place: string): boolean =>
    (place + path.sep).startsWith(`${project.git.top}${path.sep}`);
  const tree = request.tree
    ? path.resolve(cwd, request.tree)
    : path.join(project.root, 'manifests');
  if (request.tree && !inRepository(tree)) {
    throw new UserError(`--tree: ${request.tree} is outside the repository; give it as the base`);
  }
  const [file] = [head, base].flatMap((source) => (source.kind === 'file' ? source.path : []));
  const places = { tree, file: file && inRepository(file) ? file : undefined };
  // Against the working tree, a file outside stacks/ would only be compared with itself.
  const headPlaces = head.kind === 'working-tree' ? { tree } : places;
  return withSource(head, project, headPlaces, (heads) =>
    withSource(base, project, places, (bases) =>
      pairs({ project, places, base: { ...base, ...bases }, head: { ...head, ...heads } }, request),
    ),
  );
}
