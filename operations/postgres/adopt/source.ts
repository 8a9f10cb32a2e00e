// What an import reads, and how it reads a live cluster. No Secret is ever read.
import { type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { BARMAN_PLUGIN } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { APP_NAME, PLUGIN_LABEL } from '../../../upstream/cnpg/names';
import { ApiError, type ClusterApi } from '../../kubernetes/api';

export interface Source {
  readonly objects: readonly Manifest[];
  /** Settings for the operator, the plugin and cert-manager, where the cluster showed them. */
  readonly platform?: Fields;
  readonly warnings?: readonly string[];
}

const IMPORTED = [
  KINDS.cluster,
  KINDS.objectStore,
  KINDS.scheduledBackup,
  KINDS.pooler,
  KINDS.database,
];

export const isImported = (object: Manifest): boolean =>
  IMPORTED.some((type) => isKind(object, type));

const MOST_NAMED = 50;

export function fewOf(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  return names.slice(0, MOST_NAMED).join(', ') + more;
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
