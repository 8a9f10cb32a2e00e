import { isAmazonS3 } from '../../core/amazon';
import type { Immutable, Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { BARMAN_PLUGIN } from '../../core/names';
import { listAt } from '../../core/path';
import type * as crds from '../generated/crds';

export type ClusterSpec = Immutable<crds.ClusterSpec>;
type Bootstrap = NonNullable<ClusterSpec['bootstrap']>;

/** Where a recovery stops, as CloudNativePG's `recoveryTarget` has it. */
export type RecoveryTarget = NonNullable<NonNullable<Bootstrap['recovery']>['recoveryTarget']>;
export type ApplicationBootstrap = Pick<
  NonNullable<Bootstrap['initdb']>,
  'database' | 'owner' | 'secret'
>;
export type PluginUse = NonNullable<ClusterSpec['plugins']>[number];
export type StorageSpec = NonNullable<ClusterSpec['storage']>;

export interface ClusterManifest extends Manifest {
  readonly spec: ClusterSpec;
}

/** One history of base backups and WAL: the folder `serverName` of an ObjectStore. */
export interface Archive {
  readonly objectStore: string;
  readonly serverName: string;
}

/** Both are always spelt out: the plugin's default is this Cluster's name, even for reading. */
export function archivePlugin({ objectStore, serverName }: Archive): PluginUse {
  return { name: BARMAN_PLUGIN, parameters: { barmanObjectName: objectStore, serverName } };
}

export function writtenArchive({ metadata, spec }: ClusterManifest): Archive | undefined {
  const plugin = spec.plugins?.find(
    ({ name, isWALArchiver, enabled }) =>
      name === BARMAN_PLUGIN && isWALArchiver && enabled !== false,
  );
  if (!plugin) return undefined;
  const { barmanObjectName = metadata.name, serverName = metadata.name } = plugin.parameters ?? {};
  return { objectStore: barmanObjectName, serverName };
}

/** The same for a Cluster that may be any YAML. */
export function archiveOf(cluster: Manifest | undefined): Archive | undefined {
  const spec = { plugins: listAt(cluster, 'spec.plugins').filter(isFields) };
  return cluster && writtenArchive({ ...cluster, spec } as unknown as ClusterManifest);
}

/** Where a store keeps its files, to show and to compare. A trailing slash means nothing. */
export function describePlace(path: unknown, endpoint: unknown): string {
  return [path, endpoint]
    .flatMap((part) => (part ? String(part).replace(/\/+$/, '') : []))
    .join(' at ');
}

/** The `id` tells one folder of a store from another, however either is spelt. */
export function archivePlace(
  { destinationPath, endpointURL = '' }: { destinationPath: string; endpointURL?: string },
  serverName: string,
): { id: string; url: string } {
  const url = `${destinationPath}/${serverName}`.replace(/(?<![:/])\/+/g, '/');
  const host = URL.parse(endpointURL)?.host;
  // A bucket's name is the same at each of Amazon's endpoints.
  return { id: `${isAmazonS3(endpointURL) ? undefined : host} ${url}`, url };
}

/** However it began: whose password the operator keeps, and where. */
export function applicationOf({ spec: { bootstrap } }: ClusterManifest): ApplicationBootstrap {
  const { database, owner, secret } =
    bootstrap?.recovery ?? bootstrap?.pg_basebackup ?? bootstrap?.initdb ?? {};
  return { database: database || undefined, owner: owner || database || undefined, secret };
}

interface ClusterImage {
  readonly imageName?: string;
  readonly imageCatalogRef?: { readonly major: number };
}

export function imageTag(image = ''): string {
  return /^[^@]*:([^:/@]*)(@|$)/.exec(image)?.[1] ?? '';
}

/** What the catalog reference or else the image's tag asks for, and NaN when neither says. */
export function requestedMajor({ spec }: { readonly spec: ClusterImage }): number {
  return spec.imageCatalogRef?.major ?? parseInt(imageTag(spec.imageName), 10);
}

export function volumeSize(storage?: StorageSpec): string | undefined {
  return storage?.size ?? storage?.pvcTemplate?.resources?.requests?.storage;
}
