import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { FACTS_FILE, factsFormat, type Side } from '../../charts/environment/side';
import type { Manifest } from '../../core/manifest';
import { UserError } from '../../core/problem';
import { decode } from '../../project/files/decode';
import { YamlError, yamlReader } from '../../project/files/read-yaml';
import { parseStored } from '../../project/files/stored-file';
import { INDEX, indexFormat } from '../../project/synth/write-tree';

const KUSTOMIZATION = 'kustomization.yaml';
/** Upstream's bundles, by address or as a mirrored copy. The facts describe them. */
const UPSTREAM = /^(\w+:\/\/|upstream\/)/;
/** Flux's or Argo CD's objects, which the environment's kustomization does not list. */
const RECONCILER_FOLDERS = ['gitops-root', 'gitops'];
const kustomization = z.looseObject({ resources: z.array(z.string()) });
const manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

function damaged(file: string, fault: string): UserError {
  return new UserError(`${file} cannot be read: ${fault}; render it again with "keelson synth"`);
}

function readText(file: string): string {
  if (!fs.existsSync(file)) throw damaged(file, 'it is missing');
  try {
    return decode(fs.readFileSync(file));
  } catch (error) {
    throw damaged(file, (error as Error).message);
  }
}

function readJsonFile<T>(file: string, format: z.ZodType<T>): T {
  return parseStored(readText(file), format, file);
}

function readYaml<T>(file: string, format: z.ZodType<T>, lacking: string): T[] {
  let documents: readonly unknown[];
  try {
    ({ documents } = yamlReader({ refusesRepeatedKeys: true })(readText(file)));
  } catch (error) {
    throw error instanceof YamlError ? damaged(file, error.message) : error;
  }
  const items = documents.filter((document) => document !== null);
  if (items.length === 0) throw damaged(file, 'it is empty');
  const faulty = items.findIndex((item) => !format.safeParse(item).success);
  if (faulty >= 0) throw damaged(file, `document ${faulty + 1} has no ${lacking}`);
  return items as T[];
}

/** Follows the kustomizations, since what they do not list is not applied. */
function objectsIn(folder: string): Manifest[] {
  const file = path.join(folder, KUSTOMIZATION);
  return readYaml(file, kustomization, 'list of resources')
    .flatMap(({ resources }) => resources.filter((resource) => !UPSTREAM.test(resource)))
    .flatMap((resource) => {
      const place = path.join(folder, resource);
      if (!place.startsWith(folder + path.sep)) throw damaged(file, 'it lists a path outside');
      return fs.statSync(place, { throwIfNoEntry: false })?.isDirectory()
        ? objectsIn(place)
        : readYaml(place, manifest, 'apiVersion, kind or name');
    });
}

/** By either file, since a copy may lose the hidden one. */
export function isTree(folder: string): boolean {
  const has = (file: string): boolean => fs.existsSync(path.join(folder, file));
  return has(INDEX) || (has(KUSTOMIZATION) && has(FACTS_FILE));
}

export function treesBelow(parent: string): string[] {
  if (!fs.statSync(parent, { throwIfNoEntry: false })?.isDirectory()) return [];
  const names = fs.readdirSync(parent).sort();
  return names.map((name) => path.join(parent, name)).filter(isTree);
}

/** Its name under `stacks/`, if it was rendered from there. */
export function stackOfTree(folder: string): string | undefined {
  try {
    return readJsonFile(path.join(folder, INDEX), indexFormat).stack;
  } catch {
    // It only helps to pair base and head, which the folder's name does as well.
    return undefined;
  }
}

export function readTree(folder: string): Side {
  const facts = readJsonFile(path.join(folder, FACTS_FILE), factsFormat);
  const unlisted = RECONCILER_FOLDERS.map((name) => path.join(folder, name)).filter(fs.existsSync);
  return { name: path.basename(folder), objects: [folder, ...unlisted].flatMap(objectsIn), facts };
}
