import * as z from 'zod';
import { HTTPS, NODE_METADATA, type Traffic } from '../../../constructs/base/network-policy';
import { flag, keyName, line, section } from '../fields';
import { bucket, credentialsSecret, path, readOnlySecret } from './store-fields';
import type { StoreKind } from './store-kind';

const GKE_METADATA: Traffic = { peers: [{ cidr: '169.254.169.252/32' }], ports: [988] };

const schema = section({
  kind: z.literal('gcs'),
  bucket,
  path,
  credentialsSecret: credentialsSecret.describe('Leave it out on GKE, for Workload Identity.'),
  readOnlySecret,
  credentialsKey: keyName.default('credentials.json'),
  external: flag.default(false).describe('On GKE: the bucket exists, so Pulumi does not make it.'),
  location: line.optional().describe("Of the bucket that Pulumi makes. Default: the target's."),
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
