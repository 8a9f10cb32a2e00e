// What was read of a cluster, by namespace. A list is undefined when it could not be read.
import type { Rendering } from '../../charts/plans/rendering';
import { needsCertManager } from '../../charts/platform/operators';
import { CERT_MANAGER_NAMESPACE } from '../../constructs/operators/cert-manager';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { PLUGIN_LABEL } from '../../upstream/cnpg/names';
import type * as seen from '../../upstream/kubernetes/objects';
import { ApiError, type Live } from '../kubernetes/api';
import { type Listed, namespacesOf, takeInventory, type Unread } from '../runtime/inventory';
import type { Session } from '../session/session';

interface Contents {
  pods: seen.Pod;
  claims: seen.Claim;
  events: seen.Event;
  secrets: seen.Secret;
  deployments: seen.Deployment;
  clusters: seen.Cluster;
  etcd: seen.EtcdCluster;
  stores: Manifest;
  certificates: seen.Certificate;
  plugins: seen.Service;
  journals: seen.ConfigMap;
  etcdJournals: seen.ConfigMap;
  namespaces: Manifest;
  nodes: seen.Node;
  classes: seen.StorageClass;
  snapshotClasses: seen.VolumeSnapshotClass;
  drivers: Manifest;
  volumes: seen.Volume;
  validating: seen.WebhookConfiguration;
  mutating: seen.WebhookConfiguration;
}

export type Part = keyof Contents;
export type NamespaceObjects = { readonly [Key in Part]?: readonly Live<Contents[Key]>[] };

const NAMESPACED = {
  pods: KINDS.pod,
  claims: KINDS.claim,
  events: KINDS.event,
  secrets: KINDS.secret,
  deployments: KINDS.deployment,
  clusters: KINDS.cluster,
  etcd: KINDS.etcdCluster,
  stores: KINDS.objectStore,
  certificates: KINDS.certificate,
  plugins: { ...KINDS.service, labels: PLUGIN_LABEL },
  journals: { ...KINDS.configMap, labels: LABELS.journal },
  etcdJournals: { ...KINDS.configMap, labels: LABELS.etcd },
};

const TYPES: Record<Part, Listed> = {
  ...NAMESPACED,
  namespaces: KINDS.namespace,
  nodes: KINDS.node,
  classes: KINDS.storageClass,
  snapshotClasses: KINDS.volumeSnapshotClass,
  drivers: KINDS.csiDriver,
  volumes: KINDS.volume,
  validating: KINDS.validatingWebhooks,
  mutating: KINDS.mutatingWebhooks,
};

/** What it takes to say why a pod does not start. */
export const POD_PARTS: readonly Part[] = [
  'pods',
  'claims',
  'events',
  'secrets',
  'nodes',
  'classes',
  'volumes',
];
export const EVERY_PART = Object.keys(TYPES) as Part[];

export interface ObjectsByNamespace {
  /** One namespace, and all that belongs to none. */
  at(namespace: string): NamespaceObjects;
  /** Every namespace that may be read. It holds no Secrets. */
  readonly everywhere: NamespaceObjects;
  readonly unread: readonly Unread[];
}

/** Only what this environment has a use for, so that no other permission is missed. */
function isUsed(part: Part, rendering: Rendering): boolean {
  if (part === 'etcd' || part === 'etcdJournals') return rendering.etcd.length > 0;
  if (part === 'snapshotClasses') return rendering.databases.some((it) => it.volumeSnapshots);
  if (part === 'drivers') return rendering.environment.target.kind === 'eks';
  return part !== 'certificates' || needsCertManager(rendering.environment);
}

export async function readNamespaces(
  session: Pick<Session, 'api'>,
  rendering: Rendering,
  wanted: readonly Part[],
): Promise<ObjectsByNamespace> {
  const sources = rendering.units
    .flatMap(({ secrets }) => secrets)
    .flatMap(({ namespace, recipe }) =>
      recipe.kind === 'copy' ? [namespace, recipe.from.namespace] : [],
    );
  const certManager = needsCertManager(rendering.environment) ? [CERT_MANAGER_NAMESPACE] : [];
  const namespaces = [...new Set([...namespacesOf(rendering), ...sources, ...certManager])];
  const parts = wanted.filter((part) => part !== 'secrets' && isUsed(part, rendering));
  // Secrets are read only in the environment's own namespaces.
  const withSecrets = wanted.includes('secrets') ? namespaces : [];
  const secretsOf = (namespace: string): Listed => ({ ...KINDS.secret, namespace });
  const types = [...parts.map((part) => TYPES[part]), ...withSecrets.map(secretsOf)];
  const inventory = await takeInventory(session, rendering, types, namespaces);

  const gather = (read: (part: Part) => Live[] | undefined): NamespaceObjects =>
    Object.fromEntries(parts.map((part) => [part, read(part)]));
  const everywhere = gather((part) => inventory.all(TYPES[part]));
  const byNamespace = new Map<string, NamespaceObjects>();
  const at = (namespace: string): NamespaceObjects => {
    const inNamespace = byNamespace.get(namespace) ?? {
      ...gather((part) =>
        part in NAMESPACED ? inventory.within(TYPES[part], namespace) : inventory.all(TYPES[part]),
      ),
      secrets: withSecrets.includes(namespace) ? inventory.all(secretsOf(namespace)) : undefined,
    };
    byNamespace.set(namespace, inNamespace);
    return inNamespace;
  };
  return { at, everywhere, unread: inventory.unread };
}

/** For a step, which knows its own namespace and nothing of the rest of the environment. */
export async function readNamespace(
  { api }: Pick<Session, 'api'>,
  namespace: string,
  parts: readonly Part[],
): Promise<NamespaceObjects> {
  const read = async (part: Part): Promise<[Part, Live[] | undefined]> => {
    const { labels, ...type } = TYPES[part];
    const selection = { labels, namespace: part in NAMESPACED ? namespace : undefined };
    const objects = await api.list(type, selection).catch((error: unknown) => {
      if (error instanceof ApiError) return undefined;
      throw error;
    });
    return [part, objects];
  };
  return Object.fromEntries(await Promise.all(parts.map(read)));
}

/** Oldest first. By UID, since an earlier pod or claim may have had the same name. */
export function eventsOf(
  { events = [] }: NamespaceObjects,
  ...objects: readonly Live[]
): Live<seen.Event>[] {
  const time = (event: Live<seen.Event>): string =>
    event.lastTimestamp ?? event.metadata.creationTimestamp ?? '';
  return events
    .filter((event) => objects.some(({ metadata }) => metadata.uid === event.involvedObject.uid))
    .sort((one, other) => time(one).localeCompare(time(other)));
}

export function describeEvent({ involvedObject, reason, message }: seen.Event): string {
  return `${involvedObject.kind} ${involvedObject.name}: ${reason}: ${message}`;
}
