import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import type { Files } from '../../charts/environment/gitops-tree';
import { UserError } from '../../core/problem';
import { asJson } from '../files/replace-files';
import { readStored } from '../files/stored-file';

/** Lists what we wrote in an environment's folder, which is all that we may replace or remove. */
export const INDEX = '.keelson-files.json';
export const indexFormat = z.object({
  version: z.literal(1),
  stack: z.string().optional(),
  files: z.array(z.string().regex(/^\w[-\w.]*(\/\w[-\w.]*)*$/)),
});

export interface Tree {
  readonly folder: string;
  /** Its name under `stacks/`, if it came from there. */
  readonly stack?: string;
  readonly files: Files;
}

function ownedFiles(out: string, folder: string): string[] {
  const index = readStored(path.join(out, folder, INDEX), indexFormat);
  return index ? [...index.files, INDEX].map((file) => path.join(out, folder, file)) : [];
}

/** Folders that we rendered from a file under `stacks/`. */
export function stackFolders(out: string): string[] {
  const folders = fs.existsSync(out) && fs.statSync(out).isDirectory() ? fs.readdirSync(out) : [];
  return folders.filter((folder) => readStored(path.join(out, folder, INDEX), indexFormat)?.stack);
}

function wantedFiles(out: string, trees: readonly Tree[]): Files {
  const wanted: Files = new Map();
  for (const { folder, stack, files } of trees) {
    for (const [file, text] of files) wanted.set(path.join(out, folder, file), text);
    const index = { version: 1, stack, files: [...files.keys()].sort() };
    wanted.set(path.join(out, folder, INDEX), asJson(index));
  }
  return wanted;
}

/** Everything is written aside first and then renamed, and a failed rename undoes the others. */
function swapIn(out: string, changed: Files, stale: readonly string[]): void {
  fs.mkdirSync(out, { recursive: true });
  const staging = fs.mkdtempSync(path.join(out, '.keelson-'));
  const undo: (() => void)[] = [];
  const move = (from: string, to: string): void => {
    fs.renameSync(from, to);
    undo.unshift(() => fs.renameSync(to, from));
  };
  try {
    [...changed.values()].forEach((text, at) =>
      fs.writeFileSync(path.join(staging, `new-${at}`), text),
    );
    [...changed.keys(), ...stale].forEach((file, at) => {
      if (fs.existsSync(file)) move(file, path.join(staging, `old-${at}`));
      if (!changed.has(file)) return;
      const made = fs.mkdirSync(path.dirname(file), { recursive: true });
      if (made) undo.unshift(() => removeEmptyFolders(path.dirname(made), path.dirname(file)));
      move(path.join(staging, `new-${at}`), file);
    });
  } catch (error) {
    for (const step of undo) step();
    fs.rmSync(staging, { recursive: true });
    throw error;
  }
  fs.rmSync(staging, { recursive: true });
}

function removeEmptyFolders(out: string, folder: string): void {
  if (folder === out || !fs.existsSync(folder) || fs.readdirSync(folder).length > 0) return;
  fs.rmdirSync(folder);
  removeEmptyFolders(out, path.dirname(folder));
}

/** Makes `out` hold these trees, and no longer those in `gone`. Returns the files removed. */
export function writeTrees(
  folder: string,
  trees: readonly Tree[],
  gone: readonly string[] = [],
): string[] {
  const out = path.resolve(folder);
  const wanted = wantedFiles(out, trees);
  const folders = [...trees.map((tree) => tree.folder), ...gone];
  const owned = new Set(folders.flatMap((name) => ownedFiles(out, name)));
  try {
    const changed: Files = new Map();
    for (const [file, text] of wanted) {
      const exists = fs.existsSync(file);
      if (exists && fs.readFileSync(file, 'utf8') === text) continue;
      if (exists && !owned.has(file)) throw new Error(`${file} was not written by Keelson`);
      changed.set(file, text);
    }
    const isFile = (file: string): boolean => fs.existsSync(file) && fs.statSync(file).isFile();
    const stale = [...owned].filter((file) => !wanted.has(file) && isFile(file));
    swapIn(out, changed, stale);
    for (const file of stale) removeEmptyFolders(out, path.dirname(file));
    return stale;
  } catch (error) {
    throw new UserError(
      `cannot write to ${folder}: ${(error as Error).message}; fix that, ` +
        'or choose another --out',
    );
  }
}
