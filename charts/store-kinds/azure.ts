import * as z from 'zod';
import { HTTPS, NODE_METADATA } from '../../constructs/base/network-policy';
import { merge } from '../../core/merge';
import { list } from '../../core/problem';
import { line, matching, section } from '../fields/fields';
import { keyName } from '../fields/names';
import { bucket, credentialsSecret, path, readOnlySecret } from './store-fields';
import { identityIn, type StoreKind } from './store-kind';

const KEY_NAMES = { storageAccount: 'AZURE_STORAGE_ACCOUNT', storageKey: 'AZURE_STORAGE_KEY' };
const LOGIN_METHODS = ['connectionString', 'storageKey', 'storageSasToken'] as const;

const schema = section({
  kind: z.literal('azure'),
  account: matching(/^[a-z0-9]{3,24}$/, 'use the name of a storage account'),
  container: bucket,
  path,
  credentialsSecret,
  readOnlySecret,
  keys: section({
    connectionString: keyName.optional(),
    storageAccount: keyName.optional(),
    storageKey: keyName.optional(),
    storageSasToken: keyName.optional(),
  })
    .optional()
    .describe(
      'The names of the keys in the Secret. Default: `AZURE_STORAGE_ACCOUNT` and ' +
        '`AZURE_STORAGE_KEY`.',
    ),
  clientId: line
    .optional()
    .describe('The client id of a managed identity, for Azure AD Workload Identity.'),
  readOnlyClientId: line
    .optional()
    .describe('An identity that can only list and read. Copies and replicas use it.'),
});

export const azure: StoreKind<typeof schema> = {
  schema,
  url: ({ account, container }) => `https://${account}.blob.core.windows.net/${container}`,

  access({ keys = {} }, { credentials }) {
    // A connection string is enough alone, and a token takes the place of the key.
    const usual = keys.storageSasToken ? { storageAccount: KEY_NAMES.storageAccount } : KEY_NAMES;
    return {
      kind: 'azure',
      credentials: credentials(merge(keys.connectionString ? {} : usual, keys)),
    };
  },

  egress: ({ clientId }, { hasSecret }) =>
    hasSecret || clientId ? [HTTPS] : [HTTPS, NODE_METADATA],

  check: ({ keys = {} }) =>
    LOGIN_METHODS.filter((method) => keys[method]).length > 1
      ? [{ path: 'keys', message: `has more than one of ${list(LOGIN_METHODS)}; keep one` }]
      : [],

  cloudIdentity: (store) => ({
    ...identityIn(store, 'clientId', 'readOnlyClientId'),
    ...(store.clientId && {
      accountAnnotations: { 'azure.workload.identity/client-id': store.clientId },
      podLabels: { 'azure.workload.identity/use': 'true' },
    }),
  }),
};
