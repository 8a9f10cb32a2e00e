import type * as pulumi from '@pulumi/pulumi';
import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { Environment } from '../../charts/schema/environment';
import { entryOf } from '../../charts/schema/references';
import {
  type ArchiveLocation,
  credentialsSecretOf,
  databaseUser,
  type GoogleAccount,
  googleAccountOf,
  ownLocation,
  replicaUser,
  sourceLocation,
  type StoreUser,
} from '../../charts/stores/archive-location';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { WEBHOOK_PORTS } from '../../constructs/base/ports';
import type { Fields } from '../../core/manifest';
import { EnvironmentError, type Problem, UserError } from '../../core/problem';
import type { Children, ResourceClass } from './children';

/** The part of @pulumi/gcp that we use, spelt out so that Keelson compiles without the package. */
interface Google {
  readonly Provider: ResourceClass<pulumi.ProviderResource>;
  readonly compute: Record<'Firewall', ResourceClass>;
  readonly serviceaccount: Record<'Account' | 'IAMMember', ResourceClass>;
  readonly storage: Record<'Bucket' | 'BucketIAMMember', ResourceClass>;
}

export interface CloudResources {
  /** What must exist before the control plane can reach a webhook. */
  readonly network: pulumi.Resource[];
  /** What else each unit waits for, by its name. */
  readonly byUnit: ReadonlyMap<string, pulumi.Resource[]>;
}

/** What an account writes, and what it only reads: all of a folder, or one server's archive. */
interface Uses {
  readonly unit: string;
  readonly user: StoreUser;
  readonly own?: ArchiveLocation;
  readonly source?: ArchiveLocation;
  readonly serverName?: string;
}

const SOFT_DELETE_SECONDS = 7 * 24 * 3600;

function loadGoogle(): Google {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- optional, and large
    return require('@pulumi/gcp') as Google;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'MODULE_NOT_FOUND' || !message.includes("'@pulumi/gcp'")) throw error;
    throw new UserError(
      'target: a bucket, Workload Identity or a firewall rule needs @pulumi/gcp, ' +
        'which is not installed; run "npm install @pulumi/gcp"',
    );
  }
}

class GoogleProject {
  private readonly google = loadGoogle();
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
      // Retention needs the right to delete, so this is what undoes a wrong deletion.
      softDeletePolicy: { retentionDurationSeconds: SOFT_DELETE_SECONDS },
      // A killed backup leaves parts that are billed, and that no listing shows.
      lifecycleRules: [
        { action: { type: 'AbortIncompleteMultipartUpload' }, condition: { age: 7 } },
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
  addUser({ user, own, source, serverName }: Uses): pulumi.Resource[] {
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
    const grants = new Map([
      ...bucketGrants(account, 'write', own),
      ...bucketGrants(account, 'read', source, serverName),
    ]);
    return [
      ...buckets,
      this.children.add(IAMMember, subject, binding, options),
      ...[...grants].map(([key, args]) =>
        this.children.add(this.google.storage.BucketIAMMember, `${subject}/${key}`, args, options),
      ),
    ];
  }
}

const OBJECT_ROLES = { write: 'roles/storage.objectUser', read: 'roles/storage.objectViewer' };

function bucketGrants(
  { email }: GoogleAccount,
  access: keyof typeof OBJECT_ROLES,
  location?: ArchiveLocation,
  serverName?: string,
): [key: string, args: Fields][] {
  if (location?.store.kind !== 'gcs' || credentialsSecretOf(location)) return [];
  const { bucket } = location.store;
  const grant = { bucket, member: `serviceAccount:${email}` };
  // The final slash keeps `orders` out of `orders-eu`.
  const folder = `${[location.folder, serverName].filter(Boolean).join('/')}/`;
  const condition = {
    title: `keelson-${access}`,
    expression: `resource.name.startsWith("projects/_/buckets/${bucket}/objects/${folder}")`,
  };
  return [
    // Barman looks the bucket up and lists it, and Google can limit neither to a folder.
    [`${bucket}/list`, { ...grant, role: 'roles/storage.legacyBucketReader' }],
    [`${bucket}/${access}`, { ...grant, role: OBJECT_ROLES[access], condition }],
  ];
}

function databaseUses(environment: Environment, name: string): Uses {
  const { copyOf, standbyOf } = entryOf(environment.databases, name);
  return {
    unit: UNIT_NAMES.database(name),
    user: databaseUser(environment, name),
    own: ownLocation(environment, name),
    source: sourceLocation(environment, name),
    serverName: (copyOf?.archive ?? standbyOf?.archive)?.serverName,
  };
}

function replicaUses(environment: Environment, replica: DeclaredReplica): Uses {
  const user = replicaUser(environment, replica);
  const serverName = 'archive' in replica.source ? replica.source.archive.serverName : undefined;
  return { unit: UNIT_NAMES.replica(replica.key), user, source: user.locations[0], serverName };
}

/** Registers what a GKE environment needs outside the cluster. Nothing, on any other target. */
export function registerGoogleCloud(
  children: Children,
  replicas: readonly DeclaredReplica[],
): CloudResources {
  const { environment } = children;
  const { target, stores, databases } = environment;
  const nothing = { network: [], byUnit: new Map<string, pulumi.Resource[]>() };
  if (target.kind !== 'gke') return nothing;
  const { project, privateCluster: closed } = target;
  const buckets = Object.entries(stores).flatMap(([name, store]) =>
    store.kind === 'gcs' && !store.external
      ? [{ name, bucket: store.bucket, location: store.location ?? target.location }]
      : [],
  );
  const allUses = [
    ...Object.keys(databases).map((name) => databaseUses(environment, name)),
    ...replicas.map((replica) => replicaUses(environment, replica)),
  ];
  const accounts = allUses.some(({ user }) => googleAccountOf(environment, user));
  if (!closed && buckets.length === 0 && !accounts) return nothing;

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
