import * as z from 'zod';
import {
  flag,
  imageName,
  keyName,
  line,
  matching,
  namespace,
  objectName,
  overrides,
  placement,
  refuse,
  resources,
  secretKey,
  section,
  size,
} from './fields';
import { fillVariables, VARIABLE_FORM } from './flux-variables';

const BUCKET = 'use the bare name in lower case, with no scheme or slash; a folder goes in "path"';
const plainBucket = matching(/^[a-z0-9][-a-z0-9._]{1,220}[a-z0-9]$/, BUCKET);

/** Its Flux variables are checked again once they have values. */
export const bucket = z
  .string({ error: BUCKET })
  .regex(/^([^$]|\$\{[A-Za-z_]\w*\})*$/, { error: VARIABLE_FORM, abort: true })
  .regex(/^(?=.{3,222}$)(?![-._])([-a-z0-9._]|\$\{\w+\})+(?<![-._])$/, { error: BUCKET });

export const folder = matching(
  /^\/?((?!\.\.?(\/|$))[-\w.=]+(\/|$))*$/,
  'use folders of letters, digits, dashes, dots and underscores, such as "team/postgres"',
).transform((path) => path.replace(/^\/|\/$/g, ''));

/** A variable may stand for a whole endpoint, its scheme, its port, or a part of its host or path. */
function withSampleValues(text: string): string {
  const withScheme = text
    .replace(/^\$\{\w+\}:\/\//, 'https://')
    .replace(/^(?=\$\{)/, 'https://')
    .replace(/:\$\{\w+\}(?=\/|$)/, ':443');
  return fillVariables(withScheme, () => 'a');
}

export const endpoint = z.string().transform((given, context) => {
  const sample = withSampleValues(given.trim());
  if (sample.includes('${')) return refuse(context, given, `cannot be read; ${VARIABLE_FORM}`);
  const url = URL.parse(sample);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash) {
    return refuse(context, given, 'is not an endpoint; write it like "https://s3.example.org"');
  }
  if (url.username || url.password) {
    return refuse(context, given, 'holds credentials; put them in the "credentialsSecret"');
  }
  return given.trim().replace(/\/+$/, '');
});

const path = folder.optional().describe('A folder inside the bucket.');
const credentialsSecret = objectName
  .optional()
  .describe('A Secret in the namespace of each database that uses the store.');
const readOnlySecret = objectName
  .optional()
  .describe('The same keys, able only to list and read. Copies, replicas and drills get these.');
const role = z.union([z.literal(true), matching(/^arn:\S+$/, 'use the ARN of a role')]).optional();

const s3 = section({
  kind: z.literal('s3'),
  bucket,
  path,
  endpoint: endpoint.optional().describe('Leave it out for Amazon S3.'),
  endpointCA: secretKey.optional().describe('The CA of a private endpoint.'),
  region: line.optional(),
  credentialsSecret,
  readOnlySecret,
  keys: section({
    accessKeyId: keyName.optional(),
    secretAccessKey: keyName.optional(),
    sessionToken: keyName.optional(),
  })
    .optional()
    .describe('Key names in that Secret, if not `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.'),
  iamRole: role.describe(
    "A role's ARN for IRSA, or `true` when the pod gets its role in another way.",
  ),
  readOnlyRole: role.describe('The same for copies, replicas and drills: it only lists and reads.'),
});

const gcs = section({
  kind: z.literal('gcs'),
  bucket,
  path,
  credentialsSecret: credentialsSecret.describe('Leave it out on GKE, for Workload Identity.'),
  readOnlySecret,
  credentialsKey: keyName.default('credentials.json'),
  external: flag.default(false).describe('On GKE: the bucket exists, so Pulumi does not make it.'),
  location: line.optional().describe("Of the bucket that Pulumi makes. Default: the target's."),
});

const azure = section({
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
    .describe('Key names in that Secret, if not `AZURE_STORAGE_ACCOUNT` and `AZURE_STORAGE_KEY`.'),
  clientId: line.optional().describe('A managed identity, for Azure AD Workload Identity.'),
  readOnlyClientId: line
    .optional()
    .describe('The same for copies, replicas and drills: it only lists and reads.'),
});

const inCluster = section({
  kind: z.literal('in-cluster'),
  namespace: namespace.default('keelson-store'),
  bucket: plainBucket.default('backups'),
  path,
  storage: size.default('10Gi'),
  storageClass: objectName.optional(),
  image: imageName.optional(),
  resources: resources.optional(),
  placement: placement.optional(),
  shared: flag
    .default(false)
    .describe(
      "Accepts that databases of several namespaces write to it, and can delete each other's backups.",
    ),
  protect: flag.default(true).describe('Keeps any client from deleting its volume.'),
  overrides,
});

export const store = z.discriminatedUnion('kind', [s3, gcs, azure, inCluster]);
export type Store = z.output<typeof store>;

export const foreignArchive = section({
  store: line,
  path: folder.default('').describe("The folder, below the store's, that holds the server's."),
  serverName: matching(/^\w[-\w.]*$/, 'use the name of the folder that holds "base" and "wals"'),
  credentialsSecret: objectName.optional().describe("Instead of the store's, for reading."),
}).meta({ id: 'archive' });

export type ForeignArchive = z.output<typeof foreignArchive>;
