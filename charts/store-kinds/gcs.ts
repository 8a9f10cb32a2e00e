import * as z from 'zod';
import { HTTPS, NODE_METADATA, type Traffic } from '../../constructs/base/network-policy';
import { flag, line, section } from '../fields/fields';
import { keyName } from '../fields/names';
import { bucket, credentialsSecret, path, readOnlySecret } from './store-fields';
import type { StoreKind } from './store-kind';

const GKE_METADATA: Traffic = { peers: [{ cidr: '169.254.169.252/32' }], ports: [988] };

const schema = section({
  kind: z.literal('gcs'),
  bucket,
  path,
  credentialsSecret: credentialsSecret.describe(
    'A Secret with a service account key. On GKE, leave it out to use Workload Identity.',
  ),
  readOnlySecret,
  credentialsKey: keyName.default('credentials.json'),
  external: flag
    .default(false)
    .describe('On GKE, set this if the bucket exists already. Pulumi then does not create it.'),
  location: line
    .optional()
    .describe('The location of the bucket that Pulumi creates. Default: `target.location`.'),
});

export const gcs: StoreKind<typeof schema> = {
  schema,
  url: (store) => `gs://${store.bucket}`,
  access: (store, { credentials }) => ({
    kind: 'gcs',
    credentials: credentials({ file: store.credentialsKey })?.file,
  }),
  egress: (_store, { hasSecret }) => (hasSecret ? [HTTPS] : [HTTPS, NODE_METADATA, GKE_METADATA]),
  managedAccounts: {
    requirement: 'for Workload Identity a target of kind "gke" with a "project"',
    existOn: ({ kind, project }) => kind === 'gke' && Boolean(project),
  },
};
