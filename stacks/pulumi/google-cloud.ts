import type * as pulumi from '@pulumi/pulumi';
import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { GkeTarget } from '../../charts/schema/platform';
import {
  credentialsSecretOf,
  type GoogleAccount,
  googleAccountOf,
} from '../../charts/stores/archive-location';
import { WEBHOOK_PORTS } from '../../constructs/base/ports';
import type { Fields } from '../../core/manifest';
import { EnvironmentError, type Problem } from '../../core/problem';
import type { Children, ResourceClass } from './children';
import {
  type CloudResources,
  type Grant,
  KEEP_DELETED_DAYS,
  KEEP_UPLOADS_DAYS,
  loadPackage,
  NO_CLOUD_RESOURCES,
  type Uses,
  usesOf,
} from './cloud';

/** The part of @pulumi/gcp that we use, spelt out so that Keelson compiles without the package. */
interface Google {
  readonly Provider: ResourceClass<pulumi.ProviderResource>;
  readonly compute: Record<'Firewall', ResourceClass>;
  readonly serviceaccount: Record<'Account' | 'IAMMember', ResourceClass>;
  readonly storage: Record<'Bucket' | 'BucketIAMMember', ResourceClass>;
}

class GoogleProject {
  private readonly google = loadPackage(
    '@pulumi/gcp',
    'a bucket, Workload Identity or a firewall rule',
  ) as Google;
  private readonly provider: pulumi.ProviderResource;
  private readonly buckets = new Map<string, pulumi.Resource>();

  /** A provider of the user's own may be set to another project. */
  private readonly placed: Fields;

  constructor(
    private readonly children: Children,
    private readonly project: string,
  ) {
    const given = children.inheritedProvider('gcp');
    this.provider = given ?? children.add(this.google.Provider, 'google', { project });
    this.placed = given ? { project } : {};
  }

  addBucket(name: string, location?: string): void {
    if (this.buckets.has(name)) return;
    const args = {
      ...this.placed,
      name,
      location,
      // Without it, a grant cannot be limited to a folder.
      uniformBucketLevelAccess: true,
      publicAccessPrevention: 'enforced',
      forceDestroy: false,
      softDeletePolicy: { retentionDurationSeconds: KEEP_DELETED_DAYS * 24 * 3600 },
      lifecycleRules: [
        {
          action: { type: 'AbortIncompleteMultipartUpload' },
          condition: { age: KEEP_UPLOADS_DAYS },
        },
      ],
    };
    const options = { provider: this.provider, protect: true };
    this.buckets.set(name, this.children.add(this.google.storage.Bucket, name, args, options));
  }

  addFirewall(network: string, cidr: string, targetTags?: string[]): pulumi.Resource {
    const args = {
      ...this.placed,
      name: `keelson-${this.children.environment.name}-webhooks`,
      network,
      direction: 'INGRESS',
      sourceRanges: [cidr],
      targetTags,
      allows: [{ protocol: 'tcp', ports: Object.values(WEBHOOK_PORTS).map(String) }],
    };
    // The name is fixed, so a replacement cannot stand beside the old rule.
    const options = { provider: this.provider, deleteBeforeReplace: true };
    return this.children.add(this.google.compute.Firewall, 'webhooks', args, options);
  }

  /** The buckets that an account uses, and its way into those that it has no key for. */
  addUser({ user, grants }: Uses): pulumi.Resource[] {
    const buckets = user.locations.flatMap(({ store }) =>
      store.kind === 'gcs' ? (this.buckets.get(store.bucket) ?? []) : [],
    );
    const account = googleAccountOf(this.children.environment, user);
    if (!account) return buckets;

    const subject = `${user.namespace}/${user.name}`;
    const { Account, IAMMember } = this.google.serviceaccount;
    const description = `Backups of ${subject} in ${this.children.environment.name}`;
    const { provider, project } = this;
    const made = this.children.add(
      Account,
      subject,
      { ...this.placed, accountId: account.id, description },
      { provider },
    );
    const options = { provider, dependsOn: [made, ...buckets] };
    const binding = {
      serviceAccountId: `projects/${project}/serviceAccounts/${account.email}`,
      role: 'roles/iam.workloadIdentityUser',
      // Every generation runs as this one Kubernetes account, so a restore needs no new binding.
      member: `serviceAccount:${project}.svc.id.goog[${subject}]`,
    };
    const members = new Map(grants.flatMap((grant) => bucketGrants(account, grant)));
    return [
      ...buckets,
      this.children.add(IAMMember, subject, binding, options),
      ...[...members].map(([key, args]) =>
        this.children.add(this.google.storage.BucketIAMMember, `${subject}/${key}`, args, options),
      ),
    ];
  }
}

const OBJECT_ROLES = { write: 'roles/storage.objectUser', read: 'roles/storage.objectViewer' };

function bucketGrants(
  { email }: GoogleAccount,
  { access, location, prefix }: Grant,
): [key: string, args: Fields][] {
  if (location.store.kind !== 'gcs' || credentialsSecretOf(location)) return [];
  const { bucket } = location.store;
  const grant = { bucket, member: `serviceAccount:${email}` };
  const condition = {
    title: `keelson-${access}`,
    expression: `resource.name.startsWith("projects/_/buckets/${bucket}/objects/${prefix}")`,
  };
  return [
    // Barman looks the bucket up and lists it, and Google can limit neither to a folder.
    [`${bucket}/list`, { ...grant, role: 'roles/storage.legacyBucketReader' }],
    [`${bucket}/${access}`, { ...grant, role: OBJECT_ROLES[access], condition }],
  ];
}

/** Registers what a GKE environment needs outside the cluster. */
export function registerGoogleCloud(
  children: Children,
  target: GkeTarget,
  replicas: readonly DeclaredReplica[],
): CloudResources {
  const { environment } = children;
  const { project, privateCluster: closed } = target;
  const buckets = Object.entries(environment.stores).flatMap(([name, store]) =>
    store.kind === 'gcs' && !store.external
      ? [{ name, bucket: store.bucket, location: store.location ?? target.location }]
      : [],
  );
  const allUses = usesOf(environment, replicas);
  const accounts = allUses.some(({ user }) => googleAccountOf(environment, user));
  if (!closed && buckets.length === 0 && !accounts) return NO_CLOUD_RESOURCES;

  const problems: Problem[] = buckets
    .filter(({ location }) => !location)
    .map(({ name }) => ({
      path: `stores.${name}.location`,
      message: 'is missing; set it or target.location, or "external" if the bucket exists',
    }));
  problems.push(...buckets.flatMap(({ name }) => children.madeElsewhere(name)));
  if (!project) {
    const message = 'is missing; Pulumi needs it to make buckets and the firewall rule';
    problems.push({ path: 'target.project', message });
  }
  if (!project || problems.length > 0) throw new EnvironmentError(problems);

  const google = new GoogleProject(children, project);
  for (const { bucket, location } of buckets) google.addBucket(bucket, location);
  return {
    network: closed
      ? [google.addFirewall(closed.network, closed.controlPlaneCidr, closed.nodeTags)]
      : [],
    byUnit: new Map(allUses.map((uses) => [uses.unit, google.addUser(uses)])),
  };
}
