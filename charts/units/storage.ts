import { InClusterStore, SEAWEEDFS_IMAGE } from '../../constructs/in-cluster-store';
import { StaticVolumes } from '../../constructs/static-volumes';
import type { ResolvedEtcd } from '../etcd-history';
import { imagePull, replaceImage } from '../images';
import type { DeclaredReplica } from '../replicas/declared';
import type { Environment } from '../schema/environment';
import { storeUsers } from '../store-identities';
import { addStorePolicy } from './network-policies';
import { UNIT_NAMES, type UnitBuilder } from './unit-builder';

export function defaultStorageClass({ target }: Environment): string | undefined {
  return target.storageClass ?? (target.kind === 'gke' ? 'premium-rwo' : undefined);
}

export function addStaticVolumes(builder: UnitBuilder): void {
  builder.add({ name: UNIT_NAMES.volumes, path: 'staticVolumes', protect: true }, (chart) => {
    for (const [storageClass, settings] of Object.entries(builder.environment.staticVolumes)) {
      new StaticVolumes(chart, storageClass, { storageClass, ...settings });
    }
  });
}

export function addInClusterStores(
  builder: UnitBuilder,
  etcd: readonly ResolvedEtcd[],
  replicas: readonly DeclaredReplica[],
): void {
  const { environment } = builder;
  for (const [name, store] of Object.entries(environment.stores)) {
    if (store.kind !== 'in-cluster') continue;
    const path = `stores.${name}`;
    builder.warn(path, 'an in-cluster store dies with its cluster, and its backups with it');
    const props = {
      ...store,
      ...storeUsers(environment, { name, bucket: store.bucket }, etcd, replicas),
      name,
      storageClass: store.storageClass ?? defaultStorageClass(environment),
      image: replaceImage(environment, store.image ?? SEAWEEDFS_IMAGE),
      imagePull: imagePull(environment),
    };
    const { protect, overrides } = store;
    const dependsOn = [UNIT_NAMES.namespaces, UNIT_NAMES.volumes, UNIT_NAMES.admission];
    builder.add({ name: UNIT_NAMES.store(name), path, dependsOn, protect, overrides }, (chart) => {
      new InClusterStore(chart, 'Store', props);
      addStorePolicy(chart, environment, { name, namespace: store.namespace }, etcd, replicas);
    });
  }
}
