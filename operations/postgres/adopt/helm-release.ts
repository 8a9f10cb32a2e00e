// `helm uninstall` deletes what the stored manifest lists, whatever the live object says. An
// object that no revision lists is safe from that and from a rollback, and an upgrade whose chart
// still holds it is refused for lack of Helm's marks.
import { CORE_SCHEMA, dump, load } from 'js-yaml';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describeObject, KINDS, type Manifest } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import { valueAt } from '../../../core/path';
import { UserError } from '../../../core/problem';
import type { Secret } from '../../../upstream/kubernetes/objects';
import type { ClusterApi, Live } from '../../kubernetes/api';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

export interface Release {
  readonly name: string;
  readonly namespace: string;
  readonly version: number;
  readonly manifest?: string;
  readonly hooks?: readonly { readonly manifest: string; readonly events?: readonly string[] }[];
  readonly info?: { readonly status?: string };
}

export function readRelease(secret: Secret): Release {
  try {
    const encoded = Buffer.from(secret.data?.release ?? '', 'base64').toString();
    return JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString()) as Release;
  } catch {
    throw new UserError(
      `${describeObject(secret)} cannot be read as a Helm release; check "helm history"`,
    );
  }
}

export function encodeRelease(release: Release): string {
  return Buffer.from(gzipSync(JSON.stringify(release)).toString('base64')).toString('base64');
}

const documentsOf = ({ manifest = '' }: Release): string[] => manifest.split(/^(?=---)/m);

function declares(release: Release, document: string, { kind, metadata }: Manifest): boolean {
  const isIt = (item: unknown): boolean =>
    valueAt(item, ['kind']) === kind &&
    valueAt(item, ['metadata', 'name']) === metadata.name &&
    (metadata.namespace === undefined ||
      (valueAt(item, ['metadata', 'namespace']) || release.namespace) === metadata.namespace);
  if (!document.includes(metadata.name)) return false;
  const refuse = (fault: string): never => {
    throw new UserError(
      `Helm release ${release.name} names ${metadata.name} ${fault}; give ${kind} ` +
        `${metadata.name} a document of its own in the chart, and upgrade the release`,
    );
  };
  let parsed: unknown;
  try {
    // Helm lets a repeated key pass.
    parsed = load(document, { schema: CORE_SCHEMA, json: true });
  } catch {
    refuse('in a document that is not valid YAML');
  }
  const items = valueAt(parsed, ['items']);
  return Array.isArray(items) && items.some(isIt) ? refuse('inside a List') : isIt(parsed);
}

export function lists(release: Release, object: Manifest): boolean {
  const hooks = release.hooks?.map(({ manifest }) => manifest) ?? [];
  return [...documentsOf(release), ...hooks].some((text) => declares(release, text, object));
}

const STORAGE = /^kind: *["']?(StatefulSet|PersistentVolume(?:Claim)?)\b/m;
const POLICY = 'helm.sh/resource-policy';

/** Such as `StatefulSet minio`, which may well be the store that holds the archive. */
export function storageIn(release: Release): string[] {
  return documentsOf(release).flatMap((document) => {
    const kind = STORAGE.exec(document)?.[1];
    const name = /^metadata:[^]*?^ {1,4}name: *["']?([^\s"']+)/m.exec(document)?.[1];
    return kind ? `${kind} ${name}` : [];
  });
}

/** Has `helm uninstall` leave a document's object alone, if that is storage. */
function keepingStorage(document: string): string {
  if (!STORAGE.test(document)) return document;
  const object = load(document, { schema: CORE_SCHEMA, json: true }) as Manifest;
  return `---\n${dump(merge(object, { metadata: { annotations: { [POLICY]: 'keep' } } }))}`;
}

/** Hooks go too: Helm deletes a hook's object before it runs that hook again. */
export function without(release: Release, objects: readonly Manifest[]): Release {
  const stays = (text: string): boolean => !objects.some((item) => declares(release, text, item));
  return {
    ...release,
    manifest: documentsOf(release).filter(stays).map(keepingStorage).join(''),
    hooks: release.hooks?.filter(({ manifest }) => stays(manifest)),
  };
}

/** Every stored revision of the release that installed an object. */
export async function revisionsOf(
  api: ClusterApi,
  object: Manifest,
  storageNamespace?: string,
): Promise<Live<Secret>[]> {
  const { annotations = {} } = object.metadata;
  const name = annotations[RELEASE_NAME];
  if (!name && !annotations['helm.sh/hook']) return [];
  const namespace = storageNamespace ?? annotations[RELEASE_NAMESPACE] ?? object.metadata.namespace;
  const labels = { owner: 'helm', ...(name && { name }) };
  const secrets = await api.list<Secret>(KINDS.secret, { namespace, labels });
  // A hook's object does not name its release.
  return name ? secrets : secrets.filter((secret) => lists(readRelease(secret), object));
}
