import { InClusterStore, SEAWEEDFS_IMAGE } from '../../constructs/stores/in-cluster-store';
import { addStorePolicy } from '../network/network-policies';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { ResolvedEtcd } from '../stores/etcd-history';
import { defaultStorageClass } from '../stores/storage';
import { storeUsers } from '../stores/store-identities';
import { imagePull, replaceImage } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

export function addInClusterStores(
  builder: UnitBuilder,
  etcd: readonly ResolvedEtcd[],
  replicas: readonly DeclaredReplica[],
): void {
  const { environment } = builder;
  for (const [name, store] of Object.entries(environment.stores)) {
    if (store.kind !== 'in-cluster') continue;
    const path = `stores.${name}`;
    builder.warn(
      path,
      'an in-cluster store is lost with its Kubernetes cluster, and so are its backups',
    );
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
