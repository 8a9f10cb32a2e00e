import * as z from 'zod';
import { HTTPS, NODE_METADATA, toUrl, type Traffic } from '../../constructs/base/network-policy';
import { merge } from '../../core/merge';
import { type Problem, show } from '../../core/problem';
import { flag, line, matching, section } from '../fields/fields';
import { fillVariables } from '../fields/flux-variables';
import { keyName, secretKey } from '../fields/names';
import {
  bucket,
  credentialsSecret,
  endpoint,
  path,
  readOnlySecret,
  S3_KEY_NAMES,
} from './store-fields';
import { identityIn, type StoreKind, type StoreTarget } from './store-kind';

const EKS_POD_IDENTITY: Traffic = {
  peers: [{ cidr: '169.254.170.23/32' }, { cidr: 'fd00:ec2::23/128' }],
  ports: [80],
};

const NEW_BUCKET = /^(?!.*\.\.|(\d+\.){3}\d+$)[-.a-z0-9]{3,63}$/;

const role = z.union([z.literal(true), matching(/^arn:\S+$/, 'use the ARN of a role')]).optional();

const schema = section({
  kind: z.literal('s3'),
  bucket,
  path,
  endpoint: endpoint.optional().describe('The URL of the S3 server. Leave it out for Amazon S3.'),
  endpointCA: secretKey
    .optional()
    .describe("The CA that signed the endpoint's certificate, if that is not a public CA."),
  region: line
    .optional()
    .describe("The bucket's region. Default with Pod Identity on EKS: `target.region`."),
  external: flag
    .optional()
    .describe('On EKS, set this if the bucket exists already. Pulumi then makes only the roles.'),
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
    "A role's ARN for IRSA, or `true` when the pod gets its role in another way. On EKS, leave " +
      'it out, and Pulumi makes the roles.',
  ),
  readOnlyRole: role.describe(
    'An identity that can only list and read. Copies and replicas use it.',
  ),
});

/** Pulumi makes the roles of such a store, and its bucket unless that is `external`. */
export function isManagedOnEks(target: StoreTarget, store: z.output<typeof schema>): boolean {
  return target.kind === 'eks' && !store.credentialsSecret && !store.iamRole && !store.endpoint;
}

/** Clients add the bucket themselves. `minio.example.org` is more likely a server of that name. */
export function repeatedBucket(path: string, bucket: string, endpoint = ''): Problem[] {
  const { hostname = '', pathname = '' } = URL.parse(endpoint) ?? {};
  const server = hostname.startsWith(`${bucket}.`) ? hostname.slice(bucket.length + 1) : '';
  const isInHost = server.split('.').length > 2 && !/\.svc(\.|$)/.test(server) && bucket !== 's3';
  if (!isInHost && pathname.split('/')[1] !== bucket) return [];
  const fault = `${show(endpoint)} has the bucket in it, so uploads succeed but listings fail`;
  const message = `${fault}, and no backup completes; leave "${bucket}" out of the endpoint`;
  return [{ path, message, warning: true }];
}

export const s3: StoreKind<typeof schema> = {
  schema,
  url: (store) => `s3://${store.bucket}`,
  asS3: (store) => store,

  access: ({ endpoint, endpointCA: ca, region, iamRole, keys = {} }, { secret, credentials }) => ({
    kind: 's3',
    endpoint,
    region,
    endpointCA: ca && secret('ca', { name: ca.secret }, { ca: ca.key }).ca,
    keys: credentials(merge(S3_KEY_NAMES, keys)),
    podIdentity: !iamRole,
  }),

  egress({ endpoint, iamRole }, { hasSecret }) {
    const server = endpoint ? toUrl(endpoint) : HTTPS;
    if (hasSecret) return [server];
    if (!iamRole) return [server, EKS_POD_IDENTITY];
    // A role named by its ARN is assumed over HTTPS, which keeps the node's own role out of reach.
    return iamRole === true ? [server, NODE_METADATA, EKS_POD_IDENTITY] : [server, HTTPS];
  },

  check(store, target) {
    if (store.endpoint) return repeatedBucket('endpoint', store.bucket, store.endpoint);
    if (!isManagedOnEks(target, store) || store.external) return [];
    if (NEW_BUCKET.test(fillVariables(store.bucket, () => 'aaa'))) return [];
    const allowed = 'use 3 to 63 letters, digits, dashes and single dots, and no IP address';
    const message = `${show(store.bucket)} is not a name that S3 gives a new bucket; ${allowed}`;
    return [{ path: 'bucket', message }];
  },

  managedAccounts: {
    requirement: 'for Pod Identity a target of kind "eks" and no "endpoint"',
    existOn: isManagedOnEks,
  },

  cloudIdentity: (store) => ({
    ...identityIn(store, 'iamRole', 'readOnlyRole'),
    ...(typeof store.iamRole === 'string' && {
      accountAnnotations: { 'eks.amazonaws.com/role-arn': store.iamRole },
    }),
  }),
};
