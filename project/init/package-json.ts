// Creates or extends package.json. Keelson is not in npm's registry, where its name may be a
// stranger's, so the dependency on it is always a file or a URL.
import { parseTree } from 'jsonc-parser';
import * as path from 'node:path';
import type { Fields } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { valueAt } from '../../core/path';
import { show } from '../../core/problem';
import { type Edit, existingText, extensibleBytes, refusal } from './edits';
import { withEntry } from './json-text';
import { ownManifest, packSelf } from './own-package';

const FILE = 'package.json';
const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies'] as const;
const TOOLS = ['@types/node', 'cdk8s-cli', 'typescript'];
/** A path, a URL or an alias has one of these, and a version, a range or a tag has none. */
const NOT_BY_NAME = /^(?!npm:keelson(@|$)).*([:/\\]|\.(tgz|tar|tar\.gz)$)/;

export interface UserPackage {
  readonly bytes?: Buffer;
  readonly fields: Fields;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    // The parser's message quotes the file, which may hold a token.
    return undefined;
  }
}

function dependency({ fields }: UserPackage, name: string): unknown {
  return SECTIONS.map((key) => valueAt(fields, [key, name])).find((spec) => spec !== undefined);
}

export function readPackage(folder: string): UserPackage {
  const bytes = extensibleBytes(folder, FILE);
  if (!bytes) return { fields: {} };
  const [fields, place] = [parse(bytes.toString()), path.join(folder, FILE)];
  if (!isFields(fields))
    throw refusal(
      `${place} is not a JSON object; fix it (JSON has no comments or trailing commas)`,
    );
  for (const key of SECTIONS.filter((key) => key in fields && !isFields(fields[key]))) {
    throw refusal(`${place}: ${key} is ${show(fields[key])}; make it a map, or remove it`);
  }
  // npm reads the last of two equal keys, and `withEntry` would add to the first.
  const keys =
    parseTree(bytes.toString())?.children?.map(({ children }): unknown => children?.[0]?.value) ??
    [];
  const repeated = SECTIONS.find((key) => keys.indexOf(key) !== keys.lastIndexOf(key));
  if (repeated) throw refusal(`${place}: ${repeated} is given twice; merge the two`);
  if (fields.name === 'keelson') {
    throw refusal(
      `${place} is named "keelson". In a clone, add a file to stacks/ or give another folder; ` +
        'otherwise rename the package',
    );
  }
  const spec = dependency({ fields }, 'keelson');
  if (spec !== undefined && !NOT_BY_NAME.test(String(spec))) {
    throw refusal(
      `${place}: the dependency keelson is ${show(spec)}, which npm would look up in its ` +
        "registry, where that name is not ours; remove it, or give a tarball's path or a Git URL",
    );
  }
  return { bytes, fields };
}

/** The file or folder that the repository takes Keelson from, if that is not a URL. */
function localKeelson(user: UserPackage): string | undefined {
  return /^(?:git\+)?file:(?:\/\/)?(.*)/.exec(String(dependency(user, 'keelson')))?.[1];
}

function isInside(folder: string, file: string): boolean {
  return path.resolve(folder, file).startsWith(folder + path.sep);
}

/** The tarball that the repository holds already, if it does. */
export function vendored(folder: string, user: UserPackage): string[] {
  const local = localKeelson(user);
  return local && isInside(folder, local) ? [local] : [];
}

export function dependencyWarnings(folder: string, user: UserPackage): string[] {
  const [spec, local] = [dependency(user, 'keelson'), localKeelson(user)];
  if (!local || isInside(folder, local)) return [];
  return [
    `${FILE} takes keelson from ${show(spec)}, which a colleague or a workflow will not have; ` +
      'put its tarball into vendor/ and run "npm install ./vendor/<tarball>"',
  ];
}

function extended({ bytes: before }: UserPackage, additions: Record<string, Fields>): Edit {
  const names = Object.values(additions).flatMap(Object.keys);
  if (names.length === 0) return { file: FILE, action: 'unchanged' };
  // Latin-1 gives every byte back as it was.
  let text = before?.toString('latin1') ?? '{\n  "private": true\n}\n';
  for (const [key, added] of Object.entries(additions)) {
    for (const [name, spec] of Object.entries(added)) text = withEntry(text, [key, name], spec);
  }
  const content = Buffer.from(text, 'latin1');
  if (!before) return { file: FILE, action: 'created', content };
  return { file: FILE, action: 'extended', note: `added ${names.join(', ')}`, content, before };
}

/** Changes nothing that is set. A repository that lacks Keelson gets a tarball of this one. */
export function packageEdits(folder: string, user: UserPackage): Edit[] {
  const own = ownManifest();
  const lacks = (name: string): boolean => dependency(user, name) === undefined;
  const devDependencies = Object.fromEntries(
    TOOLS.filter(lacks).map((name) => [name, own.devDependencies[name]]),
  );
  if (!lacks('keelson')) return [extended(user, { devDependencies })];

  const file = `vendor/keelson-${own.version}.tgz`;
  const tarball: Edit =
    existingText(folder, file) === undefined
      ? { file, action: 'created', note: 'commit it', content: packSelf() }
      : { file, action: 'kept' };
  return [tarball, extended(user, { dependencies: { keelson: `file:${file}` }, devDependencies })];
}
