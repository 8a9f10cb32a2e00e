import { InClusterStore, SEAWEEDFS_IMAGE } from '../../constructs/in-cluster-store';
import type { ResolvedEtcd } from '../etcd-history';
import { imagePull, replaceImage } from '../images';
import type { DeclaredReplica } from '../replicas/declared';
import { storeUsers } from '../store-identities';
import { addStorePolicy } from './network-policies';
import { defaultStorageClass } from './storage';
import { UNIT_NAMES, type UnitBuilder } from './unit-builder';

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
