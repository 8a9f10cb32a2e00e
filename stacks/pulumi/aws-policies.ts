// The IAM policies of a ServiceAccount's role.
import type { StoreUser } from '../../charts/stores/archive-location';
import type { Fields } from '../../core/manifest';
import type { Grant } from './cloud';

export interface BucketGrant extends Pick<Grant, 'access' | 'prefix'> {
  readonly bucket: string;
}

// Without DeleteObjectVersion, whatever a writer deletes or overwrites can be brought back.
const OBJECT_ACTIONS = {
  write: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload'],
  read: ['s3:GetObject'],
};

const PARTITIONS = [
  ['cn-', 'aws-cn'],
  ['us-gov-', 'aws-us-gov'],
  ['eusc-', 'aws-eusc'],
] as const;

/** IAM reads `*` and `?` as wildcards, and `${…}` as a variable. */
const literal = (text: string): string => text.replace(/[*?$]/g, (sign) => `\${${sign}}`);

function allowing(statements: readonly Fields[]): string {
  const Statement = statements.map((statement) => ({ Effect: 'Allow', ...statement }));
  return JSON.stringify({ Version: '2012-10-17', Statement });
}

export function accessPolicy(region: string, grants: readonly BucketGrant[]): string {
  const [, partition = 'aws'] = PARTITIONS.find(([start]) => region.startsWith(start)) ?? [];
  const arn = (path: string): string => `arn:${partition}:s3:::${literal(path)}`;
  return allowing([
    // Barman's HeadBucket needs this and carries no prefix, so it cannot be limited to a folder.
    { Action: ['s3:ListBucket'], Resource: [...new Set(grants.map(({ bucket }) => arn(bucket)))] },
    ...grants.map(({ access, bucket, prefix }) => ({
      Action: OBJECT_ACTIONS[access],
      Resource: [`${arn(`${bucket}/${prefix}`)}*`],
    })),
  ]);
}

/** Without the condition, an association could give the role to any pod of any cluster. */
export function trustPolicy(cluster: string, { namespace, name }: StoreUser): string {
  const StringEquals = {
    'aws:RequestTag/eks-cluster-name': literal(cluster),
    'aws:RequestTag/kubernetes-namespace': literal(namespace),
    'aws:RequestTag/kubernetes-service-account': literal(name),
  };
  return allowing([
    {
      Principal: { Service: 'pods.eks.amazonaws.com' },
      Action: ['sts:AssumeRole', 'sts:TagSession'],
      Condition: { StringEquals },
    },
  ]);
}
