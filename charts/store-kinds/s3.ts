import * as z from 'zod';
import { HTTPS, NODE_METADATA, toUrl, type Traffic } from '../../constructs/base/network-policy';
import { merge } from '../../core/merge';
import { line, matching, section } from '../fields/fields';
import { keyName, secretKey } from '../fields/names';
import {
  bucket,
  credentialsSecret,
  endpoint,
  path,
  readOnlySecret,
  S3_KEY_NAMES,
} from './store-fields';
import { identityIn, type StoreKind } from './store-kind';

const EKS_POD_IDENTITY: Traffic = { peers: [{ cidr: '169.254.170.23/32' }], ports: [80] };

const role = z.union([z.literal(true), matching(/^arn:\S+$/, 'use the ARN of a role')]).optional();

const schema = section({
  kind: z.literal('s3'),
  bucket,
  path,
  endpoint: endpoint.optional().describe('The URL of the S3 server. Leave it out for Amazon S3.'),
  endpointCA: secretKey
    .optional()
    .describe("The CA that signed the endpoint's certificate, if that is not a public CA."),
  region: line.optional(),
  credentialsSecret,
  readOnlySecret,
  keys: section({
    accessKeyId: keyName.optional(),
    secretAccessKey: keyName.optional(),
    sessionToken: keyName.optional(),
  })
    .optional()
    .describe(
      'The names of the keys in the Secret. Default: `AWS_ACCESS_KEY_ID` and ' +
        '`AWS_SECRET_ACCESS_KEY`.',
    ),
  iamRole: role.describe(
    "A role's ARN for IRSA, or `true` when the pod gets its role in another way.",
  ),
  readOnlyRole: role.describe(
    'An identity that can only list and read. Copies and replicas use it.',
  ),
});

export const s3: StoreKind<typeof schema> = {
  schema,
  url: (store) => `s3://${store.bucket}`,
  asS3: (store) => store,

  access: ({ endpoint, endpointCA: ca, region, keys = {} }, { secret, credentials }) => ({
    kind: 's3',
    endpoint,
    region,
    endpointCA: ca && secret('ca', { name: ca.secret }, { ca: ca.key }).ca,
    keys: credentials(merge(S3_KEY_NAMES, keys)),
  }),

  egress({ endpoint, iamRole }, { hasSecret }) {
    const server = endpoint ? toUrl(endpoint) : HTTPS;
    if (hasSecret) return [server];
    // A role named by its ARN is assumed over HTTPS, which keeps the node's own role out of reach.
    return iamRole === true ? [server, NODE_METADATA, EKS_POD_IDENTITY] : [server, HTTPS];
  },

  cloudIdentity: (store) => ({
    ...identityIn(store, 'iamRole', 'readOnlyRole'),
    ...(typeof store.iamRole === 'string' && {
      accountAnnotations: { 'eks.amazonaws.com/role-arn': store.iamRole },
    }),
  }),
};
