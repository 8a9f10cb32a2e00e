// What an import reads: a live cluster, or manifests. No Secret is ever kept.
import { CORE_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { manifest } from '../../../charts/fields/kubernetes';
import { type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { BARMAN_PLUGIN } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { UserError } from '../../../core/problem';
import { decode } from '../../../project/files/decode';
import { APP_NAME, PLUGIN_LABEL } from '../../../upstream/cnpg/names';
import { ApiError, type ClusterApi } from '../../kubernetes/api';

export interface Source {
  readonly objects: readonly Manifest[];
  /** Settings for the operator, the plugin and cert-manager, where the cluster showed them. */
  readonly platform?: Fields;
  readonly warnings?: readonly string[];
}

export const IMPORTED = [
  KINDS.cluster,
  KINDS.objectStore,
  KINDS.scheduledBackup,
  KINDS.pooler,
  KINDS.database,
];

const MERGE_KEY = new Type('tag:yaml.org,2002:merge', {
  kind: 'scalar',
  resolve: (text) => text === '<<',
});
/** The default schema has these too, but turns times into Dates. */
const WITH_MERGE_KEYS = CORE_SCHEMA.extend({ implicit: [MERGE_KEY] });

function objectsOf(document: unknown, where: string): Manifest[] {
  if (document === null || document === undefined) return [];
  const items = Array.isArray(document) ? document : valueAt(document, ['items']);
  if (Array.isArray(items)) return items.flatMap((item) => objectsOf(item, where));
  if (valueAt(document, ['kind']) === 'Kustomization') return [];
  if (manifest.safeParse(document).success) return [document as Manifest];
  throw new UserError(
    `${where} has no apiVersion, kind or name; give manifests, such as "helm template" prints`,
  );
}

export function parseManifests(bytes: Buffer, name: string): Manifest[] {
  let documents: unknown[];
  try {
    documents = loadAll(decode(bytes), null, { schema: WITH_MERGE_KEYS });
  } catch (error) {
    // The parser's own message would quote the file, which may hold a secret.
    const fault =
      error instanceof YAMLException
        ? `line ${error.mark.line + 1} is not valid YAML`
        : (error as Error).message;
    throw new UserError(`${name} cannot be read: ${fault}`);
  }
  return documents
    .flatMap((document, index) => objectsOf(document, `${name}: document ${index + 1}`))
    .filter((object) => !isKind(object, KINDS.secret));
}

export async function readManifests(from: string): Promise<Source> {
  if (from === '-') {
    const bytes = Buffer.concat((await process.stdin.toArray()) as Buffer[]);
    return { objects: parseManifests(bytes, 'standard input') };
  }
  const found = fs.statSync(from, { throwIfNoEntry: false });
  if (!found) throw new UserError(`--from: ${from} does not exist; give a file, a folder or -`);
  const files = found.isDirectory()
    ? fs
        .readdirSync(from, { recursive: true, encoding: 'utf8' })
        .filter((file) => /\.(ya?ml|json)$/i.test(file) && !/(^|[\\/])\./.test(file))
        .map((file) => path.join(from, file))
        .sort()
    : [from];
  return { objects: files.flatMap((file) => parseManifests(fs.readFileSync(file), file)) };
}

function versionOf(deployment?: Manifest): string | undefined {
  const image = valueAt(deployment, ['spec', 'template', 'spec', 'containers', 0, 'image']);
  return /:v?(\d+\.\d+\.\d+)(@|$)/.exec(String(image))?.[1];
}

async function platformOf(api: ClusterApi): Promise<Fields> {
  const named = async (name: string): Promise<Manifest | undefined> =>
    (await api.list(KINDS.deployment, { labels: { [APP_NAME]: name } }))[0];
  const deployment = await named('cloudnative-pg');
  const namespace = deployment?.metadata.namespace;
  const operator = { external: true, namespace, version: versionOf(deployment) };
  const plugins = await api.list(KINDS.service, {
    labels: { [PLUGIN_LABEL]: BARMAN_PLUGIN },
  });
  if (plugins.length > 0) return { operator, plugin: { external: true } };
  return (await named('cert-manager'))
    ? { operator, plugin: {}, certManager: { external: true } }
    : { operator, plugin: { certificates: 'self-signed' } };
}

export async function readLive(api: ClusterApi, namespaces: readonly string[]): Promise<Source> {
  const scopes = namespaces.length > 0 ? [...new Set(namespaces)] : [undefined];
  const lists = scopes.flatMap((namespace) =>
    IMPORTED.map((type) => api.list(type, { namespace })),
  );
  const objects = (await Promise.all(lists)).flat();
  try {
    return { objects, platform: await platformOf(api) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    const warning = `the operator and the plugin are assumed to be installed: ${error.message}`;
    return { objects, warnings: [warning] };
  }
}
