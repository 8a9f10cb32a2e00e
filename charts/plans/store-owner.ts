import type { Manifest, Namespaced } from '../../core/manifest';

/** Enough of a database to reach its store with its own account and keys. */
export interface StoreOwner extends Namespaced {
  readonly sidecarImage: string;
  /** Its ObjectStore and its Cluster. */
  readonly objects: readonly Manifest[];
}
