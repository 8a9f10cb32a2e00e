import type * as pulumi from '@pulumi/pulumi';
import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { EksTarget } from '../../charts/schema/platform';
import { isManagedOnEks } from '../../charts/store-kinds/s3';
import { type StoreUser, usesPodIdentity } from '../../charts/stores/archive-location';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { groupBy } from '../../core/group-by';
import type { Fields } from '../../core/manifest';
import { fitName } from '../../core/names';
import { EnvironmentError } from '../../core/problem';
import { accessPolicy, type BucketGrant, trustPolicy } from './aws-policies';
import type { Children, ResourceClass } from './children';
import {
  type CloudResources,
  KEEP_DELETED_DAYS,
  KEEP_UPLOADS_DAYS,
  loadPackage,
  NO_CLOUD_RESOURCES,
  type Uses,
  usesOf,
} from './cloud';

type Role = pulumi.Resource & Record<'name' | 'arn', pulumi.Output<string>>;

/** The part of @pulumi/aws that we use, spelt out so that Keelson compiles without the package. */
interface Aws {
  readonly Provider: ResourceClass<pulumi.ProviderResource>;
  readonly eks: Record<'Addon' | 'PodIdentityAssociation', ResourceClass>;
  readonly iam: { readonly Role: ResourceClass<Role>; readonly RolePolicy: ResourceClass };
  readonly s3: Record<
    'Bucket' | 'BucketLifecycleConfiguration' | 'BucketPublicAccessBlock' | 'BucketVersioning',
    ResourceClass
  >;
}

/** IAM allows 64 characters. The provider appends 26, and we a dash. */
const ROLE_STEM_LENGTH = 37;

const PRIVATE = {
  blockPublicAcls: true,
  blockPublicPolicy: true,
  ignorePublicAcls: true,
  restrictPublicBuckets: true,
};

/** Never expires a current version: only Barman knows which backups and WAL are still needed. */
const LIFECYCLE_RULE = {
  id: 'keelson',
  status: 'Enabled',
  filter: {},
  noncurrentVersionExpiration: { noncurrentDays: KEEP_DELETED_DAYS },
  expiration: { expiredObjectDeleteMarker: true },
  abortIncompleteMultipartUpload: { daysAfterInitiation: KEEP_UPLOADS_DAYS },
};

const subjectOf = ({ namespace, name }: StoreUser): string => `${namespace}/${name}`;

class AwsAccount {
  private readonly aws = loadPackage('@pulumi/aws', 'a bucket or Pod Identity') as Aws;
  private readonly provider: pulumi.ProviderResource;

  constructor(
    private readonly children: Children,
    private readonly target: EksTarget,
  ) {
    this.provider =
      children.inheritedProvider('aws') ??
      children.add(this.aws.Provider, 'aws', { region: target.region });
  }

  /** Returns the resource that comes last. */
  addBucket(bucket: string, region = this.target.region): pulumi.Resource {
    const { s3 } = this.aws;
    // All are protected, since deleting a setting would change a bucket that stays.
    const add = (
      Class: ResourceClass,
      args: Fields,
      ...dependsOn: pulumi.Resource[]
    ): pulumi.Resource => {
      const options = { provider: this.provider, protect: true, dependsOn };
      return this.children.add(Class, bucket, { bucket, region, ...args }, options);
    };
    const made = add(s3.Bucket, { forceDestroy: false });
    // One after the other, since S3 may refuse two changes to a bucket at once.
    const closed = add(s3.BucketPublicAccessBlock, PRIVATE, made);
    const versioningConfiguration = { status: 'Enabled' };
    const versioned = add(s3.BucketVersioning, { versioningConfiguration }, closed);
    return add(s3.BucketLifecycleConfiguration, { rules: [LIFECYCLE_RULE] }, versioned);
  }

  /** It outlives the stack, since removing its CRDs would delete every snapshot in the cluster. */
  addSnapshotController(): pulumi.Resource {
    const { cluster: clusterName, region } = this.target;
    const addonName = 'snapshot-controller';
    const options = { provider: this.provider, retainOnDelete: true };
    const args = { region, clusterName, addonName };
    return this.children.add(this.aws.eks.Addon, addonName, args, options);
  }

  /** Every generation runs as this one ServiceAccount, so a restore needs no new association. */
  addRole(user: StoreUser, grants: readonly BucketGrant[]): pulumi.Resource {
    const { children, provider } = this;
    const { iam, eks } = this.aws;
    const { cluster, region } = this.target;
    const environment = children.environment.name;
    const subject = subjectOf(user);
    const roleArgs = {
      // Not a fixed name: one AWS account may run the same environment on two clusters.
      namePrefix: `${fitName(`keelson-${environment}-${user.name}`, ROLE_STEM_LENGTH)}-`,
      description: `Backups of ${subject} in ${environment}`,
      assumeRolePolicy: trustPolicy(cluster, user),
    };
    const role = children.add(iam.Role, subject, roleArgs, { provider });
    const policyArgs = { name: 'archives', role: role.name, policy: accessPolicy(region, grants) };
    const policy = children.add(iam.RolePolicy, subject, policyArgs, { provider });
    const association = {
      region,
      clusterName: cluster,
      namespace: user.namespace,
      serviceAccount: user.name,
      roleArn: role.arn,
    };
    // EKS allows one for each ServiceAccount, so a replacement cannot stand beside the old one.
    const options = { provider, dependsOn: [policy], deleteBeforeReplace: true };
    return children.add(eks.PodIdentityAssociation, subject, association, options);
  }
}

function bucketGrants(target: EksTarget, { grants }: Uses): BucketGrant[] {
  return grants.flatMap(({ access, location, prefix }) =>
    location.store.kind === 's3' && usesPodIdentity(target, location)
      ? [{ access, bucket: location.store.bucket, prefix }]
      : [],
  );
}

/** Registers what an EKS environment needs outside the cluster. */
export function registerAws(
  children: Children,
  target: EksTarget,
  replicas: readonly DeclaredReplica[],
): CloudResources {
  const { environment } = children;
  const toMake = Object.entries(environment.stores).flatMap(([name, store]) =>
    store.kind === 's3' && isManagedOnEks(target, store) && !store.external
      ? [{ name, store }]
      : [],
  );
  const allUses = usesOf(environment, replicas);
  const keyless = allUses.filter((uses) => bucketGrants(target, uses).length > 0);
  if (toMake.length + keyless.length === 0 && !target.snapshotController) return NO_CLOUD_RESOURCES;
  const problems = toMake.flatMap(({ name }) => children.madeElsewhere(name));
  if (problems.length > 0) throw new EnvironmentError(problems);

  const account = new AwsAccount(children, target);
  const buckets = new Map<string, pulumi.Resource>();
  for (const { store } of toMake) {
    if (!buckets.has(store.bucket))
      buckets.set(store.bucket, account.addBucket(store.bucket, store.region));
  }
  // Adopted databases may share a ServiceAccount, and it can have only one role.
  const associations = new Map<string, pulumi.Resource>();
  for (const [subject, sharing] of groupBy(keyless, ({ user }) => subjectOf(user))) {
    const grants = sharing.flatMap((uses) => bucketGrants(target, uses));
    if (sharing[0]) associations.set(subject, account.addRole(sharing[0].user, grants));
  }

  // An etcd strategy may name any bucket, so each etcd cluster waits for all of them.
  const byUnit = new Map(
    Object.keys(environment.etcd).map((name) => [UNIT_NAMES.etcd(name), [...buckets.values()]]),
  );
  for (const { unit, user } of allUses) {
    const used = user.locations.map(
      ({ store }) => store.kind === 's3' && buckets.get(store.bucket),
    );
    byUnit.set(
      unit,
      [...used, associations.get(subjectOf(user))].flatMap((one) => one || []),
    );
  }
  if (target.snapshotController) {
    // CloudNativePG looks for the CRDs only once, as it starts.
    const addOn = [account.addSnapshotController()];
    for (const unit of [UNIT_NAMES.operator, UNIT_NAMES.volumes, UNIT_NAMES.objects])
      byUnit.set(unit, addOn);
  }
  return { network: [], byUnit };
}
