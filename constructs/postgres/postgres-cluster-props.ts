import type { Fields, Labels, Namespaced } from '../../core/manifest';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';
import type { ImagePull, Placement, Resources } from '../../upstream/kubernetes/pod-settings';
import type { Bootstrap, RemoteServer } from './cluster-bootstrap';
import type { DatabaseIdentity } from './database-identity';
import type { Synchronous } from './synchronous';

/** A `PostgresCluster`, or the name of a Cluster that is made elsewhere. */
export interface ClusterReference extends Namespaced {
  /** For the objects that depend on it. @default none */
  readonly labels?: Labels;
  /** The restore that created it, if one did. @default none */
  readonly restoreId?: string;
}

/** The image that one of CloudNativePG's catalogs lists for a major version. */
export interface ImageCatalogReference {
  readonly kind: 'ImageCatalog' | 'ClusterImageCatalog';
  readonly name: string;
  readonly major: number;
}

/** The claim that each instance gets. */
export interface Volume {
  readonly size: string;
  /** @default the cluster's default class */
  readonly storageClass?: string;
  /** Labels that a static volume must have. @default any volume */
  readonly selector?: Labels;
}

/** Where instances may run, and how they are kept apart. */
export interface InstancePlacement extends Placement {
  /** Whether two instances may share a node when no other is free. @default 'preferred' */
  readonly spread?: 'preferred' | 'required' | 'none';
  /** Also balances instances over zones. @default false */
  readonly zones?: boolean;
}

/** A PostgreSQL role that the operator manages. Its flags are those of `CREATE ROLE`. */
export interface Role {
  readonly name: string;
  /** @default false */
  readonly login?: boolean;
  /** @default false */
  readonly superuser?: boolean;
  /** @default false */
  readonly createdb?: boolean;
  /** @default false */
  readonly createrole?: boolean;
  /** @default false */
  readonly replication?: boolean;
  /** @default false */
  readonly bypassrls?: boolean;
  /** @default true */
  readonly inherit?: boolean;
  /** @default none */
  readonly inRoles?: readonly string[];
  /** @default -1, which is no limit */
  readonly connectionLimit?: number;
  /** @default none */
  readonly comment?: string;
  /** `absent` drops the role. @default 'present' */
  readonly ensure?: 'present' | 'absent';
}

/** A Cluster's instances, server settings, first data and archive. */
export interface PostgresClusterProps {
  readonly identity: DatabaseIdentity;
  /** @default the identity's name */
  readonly name?: string;
  readonly image: string | ImageCatalogReference;
  /** @default if not present, with no Secrets */
  readonly imagePull?: ImagePull;
  /** The uid and gid of `postgres` in the image. @default 26 */
  readonly postgresUser?: number;
  /** @default 1 */
  readonly instances?: number;
  readonly storage: Volume;
  /** @default WAL shares the data volume */
  readonly walStorage?: Volume;
  /** @default none */
  readonly resources?: Resources;
  /** @default any node, and apart where possible */
  readonly placement?: InstancePlacement;
  /** Of `postgresql.conf`. @default the operator's */
  readonly parameters?: Labels;
  /** @default none */
  readonly preloadLibraries?: readonly string[];
  /** Lines of `pg_hba.conf`. @default only the operator's */
  readonly pgHba?: readonly string[];
  /** Lines of `pg_ident.conf`. @default only the operator's */
  readonly pgIdent?: readonly string[];
  /** CloudNativePG's `postgresql.ldap` section. @default none */
  readonly ldap?: Fields;
  /** @default true, which waits for one replica; false for a standby or an adopted Cluster */
  readonly synchronous?: Synchronous | boolean;
  /** Passwords come from the identity. @default none */
  readonly roles?: readonly Role[];
  /** @default unsupervised, by switchover where there is a replica */
  readonly update?: {
    /** @default 'unsupervised' */
    readonly strategy?: 'unsupervised' | 'supervised';
    /** @default 'switchover' where there is a replica, else 'restart' */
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
  /** The VolumeSnapshotClass of its snapshots. @default none can be taken */
  readonly snapshotClass?: string;
  /** The restore that creates this Cluster, and that alone may put it into service. @default none */
  readonly restoreId?: string;
  /** It exists already, with these fields of its own, and gets none of our defaults. @default it is new */
  readonly adopted?: Fields;
  /** @default none */
  readonly env?: Labels;
  /** @default none */
  readonly podLabels?: Labels;
  /** @default none */
  readonly podAnnotations?: Labels;
  /** Of the operator's instance manager. @default 'info' */
  readonly logLevel?: 'error' | 'warning' | 'info' | 'debug' | 'trace';
  /** ConfigMaps that hold metric queries under the key `queries`. @default none */
  readonly queryConfigMaps?: readonly string[];
}

/** A Cluster's props, without the database that it serves. */
export type InstanceSettings = Omit<PostgresClusterProps, 'identity'>;
