import type { Construct } from 'constructs';
import { GeneratedSecret, type Original, S3_KEYS } from '../../constructs/base/generated-secret';
import { inClusterStoreAddress } from '../../constructs/stores/in-cluster-store';
import type { StoreAccess } from '../../constructs/stores/object-store';
import type { SecretKey } from '../../core/manifest';
import { merge } from '../../core/merge';
import { type ArchiveLocation, credentialsSecretOf } from './archive-location';
import { archiveIdentity } from './store-identities';

const AZURE_KEYS = { storageAccount: 'AZURE_STORAGE_ACCOUNT', storageKey: 'AZURE_STORAGE_KEY' };
const DEFAULT_S3_KEYS = { accessKeyId: S3_KEYS.id, secretAccessKey: S3_KEYS.secret };

/** Finds a Secret's keys for an ObjectStore; `purpose` tells apart the copies that it may need. */
type Finder = <Keys extends Partial<Record<string, string>>>(
  purpose: string,
  secret: string,
  keys: Keys,
  home?: string,
  origin?: Pick<Original, 'identity' | 'insteadOf'>,
) => { [Field in keyof Keys]: SecretKey };

/** An ObjectStore reads only its own namespace, so Secrets from another are copied beside it. */
function finder(scope: Construct, objectStore: string, namespace: string): Finder {
  return (purpose, secret, fields, home, origin) => {
    const entries = Object.entries(fields).flatMap(([field, key]) => (key ? [{ field, key }] : []));
    const keys = entries.map(({ key }) => key);
    const name = home ? `${objectStore}-store-${purpose}` : secret;
    new GeneratedSecret(scope, `${objectStore}-${purpose}`, {
      name,
      namespace,
      recipe: home
        ? {
            kind: 'copy',
            from: { namespace: home, name: secret, ...origin },
            keys,
          }
        : { kind: 'external', keys },
    });
    const references = entries.map(({ field, key }) => [field, { secret: name, key }]);
    return Object.fromEntries(references) as Record<keyof typeof fields, SecretKey>;
  };
}

/** How an ObjectStore reaches a location. Also asks for the Secrets that this needs. */
export function storeAccess(
  scope: Construct,
  objectStore: { readonly name: string; readonly namespace: string },
  location: ArchiveLocation,
): StoreAccess {
  const { store, storeName, secretsFrom: home, insteadOf } = location;
  const secret = credentialsSecretOf(location);
  const find = finder(scope, objectStore.name, objectStore.namespace);
  switch (store.kind) {
    case 'in-cluster': {
      const { endpoint, identitiesSecret } = inClusterStoreAddress(storeName, store.namespace);
      const identity = archiveIdentity(store.bucket, location).name;
      const keys = find('keys', identitiesSecret, DEFAULT_S3_KEYS, store.namespace, { identity });
      return { kind: 's3', endpoint, keys };
    }
    case 's3': {
      const { endpoint, endpointCA: ca, region } = store;
      const keyNames = merge(DEFAULT_S3_KEYS, store.keys ?? {});
      return {
        kind: 's3',
        endpoint,
        region,
        endpointCA: ca && find('ca', ca.secret, { ca: ca.key }, home).ca,
        keys: secret ? find('keys', secret, keyNames, home, { insteadOf }) : undefined,
      };
    }
    case 'gcs': {
      const keyNames = { file: store.credentialsKey };
      return {
        kind: 'gcs',
        credentials: secret ? find('keys', secret, keyNames, home, { insteadOf }).file : undefined,
      };
    }
    case 'azure': {
      const { keys } = store;
      // A connection string is enough alone, and a token takes the place of the key.
      const { storageAccount } = AZURE_KEYS;
      const usual = keys?.storageSasToken ? { storageAccount } : AZURE_KEYS;
      const keyNames = merge(keys?.connectionString ? {} : usual, keys ?? {});
      return {
        kind: 'azure',
        credentials: secret ? find('keys', secret, keyNames, home, { insteadOf }) : undefined,
      };
    }
  }
}
