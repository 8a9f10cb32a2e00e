import type { Fields, Labels, Manifest } from '../../core/manifest';
import { BARMAN_PLUGIN } from '../../core/names';
import type { Resources } from '../kubernetes/pod-settings';

export interface RecoveryTarget {
  readonly backupID?: string;
  readonly targetTLI?: string;
  readonly targetTime?: string;
  readonly targetLSN?: string;
  readonly targetName?: string;
  readonly targetXID?: string;
  readonly targetImmediate?: boolean;
}

export interface PluginUse {
  readonly name: string;
  readonly enabled?: boolean;
  readonly isWALArchiver?: boolean;
  readonly parameters?: { readonly barmanObjectName?: string; readonly serverName?: string };
}

export interface StorageSpec {
  readonly size?: string;
  readonly storageClass?: string;
  readonly resizeInUseVolumes?: boolean;
  readonly pvcTemplate?: {
    readonly storageClassName?: string;
    readonly selector?: { readonly matchLabels?: Labels };
    readonly resources?: { readonly requests?: { readonly storage?: string } };
  };
}

export interface ApplicationBootstrap {
  readonly database?: string;
  readonly owner?: string;
  readonly secret?: { readonly name: string };
}

export interface ManagedRole {
  readonly name: string;
  readonly ensure?: string;
  readonly login?: boolean;
  readonly passwordSecret?: { readonly name: string };
  readonly disablePassword?: boolean;
}

/** The fields of a Cluster that we read back, to check them or to act on them. */
export interface ClusterSpec {
  readonly instances: number;
  readonly imageName?: string;
  readonly imageCatalogRef?: {
    readonly kind: string;
    readonly name: string;
    readonly major: number;
  };
  readonly imagePullPolicy?: string;
  readonly imagePullSecrets?: readonly Fields[];
  readonly serviceAccountName?: string;
  readonly serviceAccountTemplate?: Fields;
  readonly inheritedMetadata?: { readonly labels?: Labels; readonly annotations?: Labels };
  readonly storage?: StorageSpec;
  readonly walStorage?: StorageSpec;
  readonly tablespaces?: readonly { readonly name: string; readonly storage?: StorageSpec }[];
  readonly resources?: Resources;
  readonly affinity?: {
    readonly nodeSelector?: Labels;
    readonly tolerations?: readonly Fields[];
    readonly nodeAffinity?: Fields;
    readonly podAntiAffinityType?: string;
  };
  readonly postgresql?: {
    readonly parameters?: Labels;
    readonly enableAlterSystem?: boolean;
    readonly shared_preload_libraries?: readonly string[];
    readonly synchronous?: {
      readonly number: number;
      readonly dataDurability?: string;
      readonly failoverQuorum?: boolean;
      readonly standbyNamesPre?: readonly string[];
      readonly standbyNamesPost?: readonly string[];
    };
  };
  readonly replicationSlots?: { readonly highAvailability?: { readonly slotPrefix?: string } };
  readonly minSyncReplicas?: number;
  readonly maxSyncReplicas?: number;
  readonly primaryUpdateStrategy?: string;
  readonly bootstrap?: {
    readonly initdb?: ApplicationBootstrap;
    readonly pg_basebackup?: ApplicationBootstrap & { readonly source: string };
    readonly recovery?: ApplicationBootstrap & {
      readonly source?: string;
      readonly backup?: Fields;
      readonly recoveryTarget?: RecoveryTarget;
    };
  };
  readonly replica?: { readonly enabled?: boolean; readonly source: string };
  readonly externalClusters?: readonly { readonly name: string; readonly plugin?: PluginUse }[];
  readonly plugins?: readonly PluginUse[];
  readonly backup?: { readonly barmanObjectStore?: Fields; readonly retentionPolicy?: string };
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
  readonly managed?: { readonly roles?: readonly ManagedRole[] };
  readonly enableSuperuserAccess?: boolean;
  readonly superuserSecret?: { readonly name: string };
  readonly certificates?: {
    readonly serverCASecret?: string;
    readonly clientCASecret?: string;
    readonly serverTLSSecret?: string;
    readonly serverAltDNSNames?: readonly string[];
  };
}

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

/** Where a store keeps its files, to show and to compare. A trailing slash means nothing. */
export function describePlace(path: unknown, endpoint: unknown): string {
  return [path, endpoint]
    .flatMap((part) => (part ? String(part).replace(/\/+$/, '') : []))
    .join(' at ');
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
