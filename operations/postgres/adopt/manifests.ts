// Manifests from a file, a folder or standard input. No Secret is ever kept.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { fieldsAt, valueAt } from '../../../core/path';
import { list, UserError } from '../../../core/problem';
import { decode } from '../../../project/files/decode';
import { AliasError, type YamlFile, yamlReader } from '../../../project/files/read-yaml';
import { nameAt } from './fields';
import { fewOf, isImported, type Source } from './source';

const MAX_MEBIBYTES = 16;
const FROM_CLUSTER = 'or import from the cluster with --context alone';

export interface ManifestFile {
  readonly name: string;
  readonly bytes: Buffer;
}

/** The items of a typed list, such as a ClusterList, need not say what they are. */
function itemsOf(document: unknown): unknown[] {
  if (Array.isArray(document)) return document.flatMap(itemsOf);
  if (!isFields(document)) return document === null || document === undefined ? [] : [document];
  const { apiVersion, kind, items } = document;
  const [isList, each] = /^(.*)List$/.exec(String(kind)) ?? [];
  if (!Array.isArray(items)) return isList && !items ? [] : [document];
  return items.flatMap((item: unknown) =>
    itemsOf(each && isFields(item) ? { apiVersion, kind: each, ...item } : item),
  );
}

/** The keys with which Kustomize or Flux changes the manifests that it lists. */
const TRANSFORMS =
  /^(namespace|targetNamespace|name(Prefix|Suffix)|patches.*|images|labels|common[A-Z]\w+|components|replacements|transformers|postBuild)$/;

function transformsOf(kustomization: Fields): string[] {
  const keys = Object.keys({ ...kustomization, ...fieldsAt(kustomization, 'spec') });
  return keys.filter((key) => TRANSFORMS.test(key));
}

/** Undefined for what is no Kubernetes object, unless it was meant as one that is imported. */
function manifestOf(item: unknown, where: string): Manifest | undefined {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((key) => nameAt(item, key));
  if (!apiVersion || !kind) return undefined;
  const { name, namespace } = fieldsAt(item, 'metadata');
  const metadata = { ...fieldsAt(item, 'metadata'), namespace: namespace || undefined };
  const object = { ...fieldsAt(item, []), apiVersion, kind, metadata } as Manifest;
  const isNamed = typeof name === 'string' && name !== '';
  if (!isImported(object)) return isNamed ? object : undefined;
  const [fault] = [
    !isNamed && 'name; give one, in quotes',
    typeof (namespace ?? '') !== 'string' && 'namespace; put it in quotes',
    ...['labels', 'annotations'].map(
      (key) => !isFields(valueAt(metadata, key) ?? {}) && `${key}; use a map`,
    ),
  ].filter(Boolean);
  if (fault) throw new UserError(`${where}: the ${kind} has no valid metadata.${fault}`);
  return object;
}

/** Whether a file that cannot be parsed may hold something to import. It may be UTF-16. */
const concernsUs = (text: string): boolean =>
  /apiVersion\W+(postgresql|barmancloud)\.cnpg\.io/.test(text);

/** Throws, unless the file is only a neighbour of the manifests. */
function faultOf({ name, bytes }: ManifestFile, error: Error, isAlone: boolean): string {
  const text = bytes.toString('latin1').replaceAll('\0', '');
  const fault = `${name} cannot be read: ${error.message}`;
  if (error instanceof AliasError)
    throw new UserError(`${fault}; use fewer aliases, ${FROM_CLUSTER}`);
  if (!isAlone && !concernsUs(text)) return `${name} (${error.message})`;
  const fix = '; if it is a template, pass what "helm template" prints to --from -';
  throw new UserError(text.includes('{{') ? fault + fix : fault);
}

export function parseManifests(files: readonly ManifestFile[]): Source {
  const readYaml = yamlReader();
  const objects: Manifest[] = [];
  const skipped = new Set<string>();
  const warnings: string[] = [];
  for (const file of files) {
    let yaml: YamlFile;
    try {
      yaml = readYaml(decode(file.bytes));
    } catch (error) {
      skipped.add(faultOf(file, error as Error, files.length === 1));
      continue;
    }
    const before = objects.length;
    for (const [index, document] of yaml.documents.entries()) {
      const where = yaml.documents.length > 1 ? `${file.name}: document ${index + 1}` : file.name;
      for (const item of itemsOf(document)) {
        if (
          valueAt(item, ['kind']) === 'Kustomization' ||
          /(^|[\\/])kustomization\.ya?ml$/.test(file.name)
        ) {
          const transforms = transformsOf(fieldsAt(item, []));
          if (transforms.length > 0)
            warnings.push(
              `${where} changes manifests with ${list(transforms)}, which import does not apply; ` +
                `pass the built manifests to --from -, ${FROM_CLUSTER}`,
            );
          continue;
        }
        const object = manifestOf(item, where);
        if (!object) skipped.add(where);
        else if (!isKind(object, KINDS.secret)) objects.push(object);
      }
    }
    if (yaml.replacedKeys.length > 0 && objects.slice(before).some(isImported))
      warnings.push(
        `${file.name}: a "<<" replaces ${list(yaml.replacedKeys)} above it, as with kubectl and Helm; ` +
          'if Flux or Kustomize applies the file, move "<<" to the top of its map and import again',
      );
  }
  if (skipped.size > 0)
    warnings.push(`these are not Kubernetes objects, and were skipped: ${fewOf([...skipped])}`);
  return { objects, warnings };
}

function filesBelow(folder: string): string[] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const place = path.join(folder, entry.name);
    if (/^(\.|node_modules$)/.test(entry.name)) return [];
    if (entry.isDirectory()) return filesBelow(place);
    const isManifest = /\.(ya?ml|json)$/i.test(entry.name);
    return isManifest && fs.statSync(place, { throwIfNoEntry: false })?.isFile() ? [place] : [];
  });
}

async function readFiles(from: string): Promise<ManifestFile[]> {
  let left = MAX_MEBIBYTES * 2 ** 20;
  const read = async (name: string, stream: AsyncIterable<Buffer>): Promise<ManifestFile> => {
    const chunks = [];
    for await (const chunk of stream) {
      left -= chunk.length;
      if (left < 0)
        throw new UserError(
          `--from: ${name} takes the source over the limit of ${MAX_MEBIBYTES} MiB; ` +
            'give only the Clusters and the objects that go with them',
        );
      chunks.push(chunk);
    }
    return { name, bytes: Buffer.concat(chunks) };
  };
  if (from === '-') return [await read('standard input', process.stdin)];
  const found = fs.statSync(from, { throwIfNoEntry: false });
  if (!found) throw new UserError(`--from: ${from} does not exist; give a file, a folder or -`);
  const files = [];
  for (const name of found.isDirectory() ? filesBelow(from).sort() : [from])
    files.push(await read(name, fs.createReadStream(name)));
  return files;
}

export async function readManifests(from: string): Promise<Source> {
  const files = await readFiles(from).catch((error: Error) => {
    throw error instanceof UserError ? error : new UserError(`--from: ${error.message}`);
  });
  return parseManifests(files);
}
