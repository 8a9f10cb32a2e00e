import * as z from 'zod';
import { type StoreIdentity, storeIdentity } from '../../constructs/base/store-identity';
import {
  IN_CLUSTER_STORE_PORT,
  inClusterStoreAddress,
} from '../../constructs/stores/in-cluster-store';
import { flag, section } from '../fields/fields';
import { overrides, podFields, size } from '../fields/kubernetes';
import { imageName, namespace, objectName } from '../fields/names';
import { path, plainBucket, S3_KEY_NAMES } from './store-fields';
import type { AccessRequest, StoreKind } from './store-kind';

const schema = section({
  kind: z.literal('in-cluster'),
  namespace: namespace.default('keelson-store'),
  bucket: plainBucket.default('backups'),
  path,
  storage: size.default('10Gi'),
  storageClass: objectName.optional(),
  image: imageName.optional(),
  ...podFields,
  shared: flag
    .default(false)
    .describe(
      'Lets databases in several namespaces use this store. You accept that they can delete ' +
        "each other's backups.",
    ),
  protect: flag
    .default(true)
    .describe("Makes Kubernetes refuse to delete the store's volume, whoever asks."),
  overrides,
});

export function archiveIdentity(
  bucket: string,
  { folder, readOnly }: Pick<AccessRequest, 'folder' | 'readOnly'>,
): StoreIdentity {
  const place = { bucket, folder };
  return readOnly
    ? storeIdentity(`read:${folder}`, { reads: [place] })
    : storeIdentity(`write:${folder}`, { writes: place, deletesInBulk: true });
}

/** Keelson runs this store itself, in `charts/platform/in-cluster-stores.ts`, and generates its keys. */
export const inCluster: StoreKind<typeof schema> = {
  schema,
  url: (store) => `s3://${store.bucket}`,

  access({ namespace, bucket }, request) {
    const { endpoint, identitiesSecret: name } = inClusterStoreAddress(
      request.storeName,
      namespace,
    );
    const identity = archiveIdentity(bucket, request).name;
    return {
      kind: 's3',
      endpoint,
      keys: request.secret('keys', { namespace, name, identity }, S3_KEY_NAMES),
    };
  },

  egress({ namespace }, { storeName }) {
    const labels = inClusterStoreAddress(storeName, namespace).podLabels;
    return [{ peers: [{ namespace, labels }], ports: [IN_CLUSTER_STORE_PORT] }];
  },
};
