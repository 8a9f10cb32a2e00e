import type { Fields, Labels } from '../../core/manifest';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';
import type { ImagePull, Placement, Resources } from '../../upstream/kubernetes/pod-settings';
import type { Bootstrap, RemoteServer } from './cluster-bootstrap';
import type { DatabaseIdentity } from './database-identity';
import type { Synchronous } from './synchronous';

export interface ImageCatalogReference {
  readonly kind: 'ImageCatalog' | 'ClusterImageCatalog';
  readonly name: string;
  readonly major: number;
}

export interface Volume {
  readonly size: string;
  readonly storageClass?: string;
  /** Labels that a static volume must have. */
  readonly selector?: Labels;
}

export interface InstancePlacement extends Placement {
  /** Whether two instances may share a node when no other is free. @default 'preferred' */
  readonly spread?: 'preferred' | 'required' | 'none';
  /** Also balances instances over zones. @default false */
  readonly zones?: boolean;
}

export interface Role {
  readonly name: string;
  readonly login?: boolean;
  readonly superuser?: boolean;
  readonly createdb?: boolean;
  readonly createrole?: boolean;
  readonly replication?: boolean;
  readonly bypassrls?: boolean;
  readonly inherit?: boolean;
  readonly inRoles?: readonly string[];
  readonly connectionLimit?: number;
  readonly comment?: string;
  readonly ensure?: 'present' | 'absent';
}

export interface PostgresClusterProps {
  readonly identity: DatabaseIdentity;
  /** @default the identity's name */
  readonly name?: string;
  readonly image: string | ImageCatalogReference;
  readonly imagePull?: ImagePull;
  /** The uid and gid of `postgres` in the image. @default 26 */
  readonly postgresUser?: number;
  /** @default 1 */
  readonly instances?: number;
  readonly storage: Volume;
  /** @default WAL shares the data volume */
  readonly walStorage?: Volume;
  readonly resources?: Resources;
  readonly placement?: InstancePlacement;
  readonly parameters?: Labels;
  readonly preloadLibraries?: readonly string[];
  readonly pgHba?: readonly string[];
  readonly pgIdent?: readonly string[];
  /** CloudNativePG's `postgresql.ldap` section. */
  readonly ldap?: Fields;
  /** @default true, which waits for one replica; false for a standby or an adopted Cluster */
  readonly synchronous?: Synchronous | boolean;
  /** Passwords come from the identity. */
  readonly roles?: readonly Role[];
  /** @default unsupervised, by switchover where there is a replica */
  readonly update?: {
    readonly strategy?: 'unsupervised' | 'supervised';
    readonly method?: 'switchover' | 'restart';
  };
  /** Stops the pods and keeps the volumes. @default false */
  readonly hibernate?: boolean;
  /** @default an empty database */
  readonly bootstrap?: Bootstrap;
  /** Servers that Subscriptions connect to, by their name in `externalClusters`. @default none */
  readonly publishers?: Readonly<Record<string, RemoteServer>>;
  /** @default nothing is archived */
  readonly archive?: Archive;
  /** The restore that creates this Cluster, and that alone may put it into service. */
  readonly restoreId?: string;
  /** It exists already, with these fields of its own, and gets none of our defaults. */
  readonly adopted?: Fields;
  readonly env?: Labels;
  readonly podLabels?: Labels;
  readonly podAnnotations?: Labels;
  readonly logLevel?: 'error' | 'warning' | 'info' | 'debug' | 'trace';
  /** ConfigMaps that hold metric queries under the key `queries`. */
  readonly queryConfigMaps?: readonly string[];
}

export type InstanceSettings = Omit<PostgresClusterProps, 'identity'>;
