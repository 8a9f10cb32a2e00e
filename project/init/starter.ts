// The environment that a new repository starts with.
import type { EnvironmentFile, StoreSettings } from '../../charts/environment/define-environment';
import { parseEnvironment } from '../../charts/environment/parse-environment';
import { UserError } from '../../core/problem';
import { asTypeScript } from '../../core/typescript-source';

type Target = EnvironmentFile['target'];

/** The kinds of store that `keelson init` offers. */
type StarterStore = 's3' | 'gcs' | 'azure' | 'in-cluster';

export interface StarterRequest {
  readonly name?: string;
  readonly target?: Target['kind'];
  readonly context?: string;
  readonly store?: StarterStore;
}

export interface Starter {
  readonly name: string;
  readonly text: string;
  /** The settings that hold a guess. */
  readonly toCheck: readonly string[];
  /** The package that Pulumi needs for the cloud's resources. */
  readonly cloudPackage?: string;
}

const DEFAULT_STORES = {
  k3d: 'in-cluster',
  k3s: 's3',
  gke: 'gcs',
  eks: 's3',
  kubernetes: 's3',
} as const;
const CLOUD_PACKAGES: Readonly<Record<string, string>> = { gke: '@pulumi/gcp', eks: '@pulumi/aws' };
const FLAGS: Readonly<Record<string, string>> = {
  name: '--name',
  'target.context': '--context',
  'target.cluster': '--context',
  'target.region': '--context',
};

const HEADER = '// Every key is in node_modules/keelson/docs/settings.md. Never change `name`.\n';
const IN_CLUSTER =
  '// An in-cluster store dies with its cluster. Data that matters needs s3, gcs or azure.\n';

const DRILL = '      // drill: true, // restores each new backup, and checks every page of it\n';

/** As "aws eks update-kubeconfig" and eksctl name a context. */
const EKS_CONTEXTS = [
  /^arn:[-a-z]+:eks:(?<region>[^:]+):(?<account>\d{12}):cluster\/(?<cluster>.+)$/,
  /@(?<cluster>[^.@]+)\.(?<region>[^.@]+)\.eksctl\.io$/,
];

function eksNames(context: string): Partial<Record<'account' | 'cluster' | 'region', string>> {
  return EKS_CONTEXTS.map((form) => form.exec(context)?.groups).find(Boolean) ?? {};
}

function targetOf(kind: Target['kind'], context: string): Target {
  if (kind === 'eks') {
    const { cluster = 'my-cluster', region = 'eu-west-1' } = eksNames(context);
    return { kind, context, cluster, region };
  }
  if (kind !== 'gke') return { kind, context };
  // As gcloud names a context. A bucket needs the region of a zonal cluster.
  const [, project = 'my-project', location = 'europe-west1'] =
    /^gke_([a-z][-a-z0-9]{4,28}[a-z0-9])_([a-z]+-[a-z]+\d+)(?:-[a-z])?_/.exec(context) ?? [];
  return { kind, context, project, location };
}

function storeOf(kind: StarterStore, target: Target, name: string): StoreSettings {
  const credentialsSecret = `${kind}-keys`;
  switch (kind) {
    case 's3':
      // A bucket's name is unique across all of AWS.
      if (target.kind === 'eks')
        return {
          kind,
          bucket: `${name}-backups-${eksNames(target.context).account ?? 'my-account'}`,
        };
      return { kind, bucket: 'backups', endpoint: 'https://s3.example.org', credentialsSecret };
    case 'gcs':
      return target.kind === 'gke'
        ? { kind, bucket: `${target.project}-backups` }
        : { kind, bucket: 'backups', credentialsSecret };
    case 'azure':
      return { kind, account: 'myaccount', container: 'backups', credentialsSecret };
    case 'in-cluster':
      return { kind };
  }
}

export function starter(request: StarterRequest): Starter {
  const { name = 'dev', target: kind = 'k3d', store = DEFAULT_STORES[kind] } = request;
  const target = targetOf(kind, request.context ?? (kind === 'k3d' ? `k3d-${name}` : name));
  const orders = {
    namespace: 'shop',
    postgres: '17.10',
    instances: kind === 'k3d' ? 1 : 3,
    storage: '5Gi',
    backup: { store: 'main', schedule: '0 3 * * *', retention: '30d' },
  };
  const file = {
    name,
    target,
    stores: { main: storeOf(store, target, name) },
    databases: { orders },
  };

  // The first alone, since a bad name makes a bad context of the default.
  const [problem] = parseEnvironment(file).problems;
  if (problem) throw new UserError(`${FLAGS[problem.path] ?? problem.path}: ${problem.message}`);

  const inCluster = store === 'in-cluster';
  return {
    name,
    text:
      HEADER +
      (inCluster ? IN_CLUSTER : '') +
      asTypeScript(file).replace(/^ +backup: .*\n/m, `$&${DRILL}`),
    toCheck: ['target', ...(inCluster ? [] : ['stores.main']), 'databases.orders'],
    cloudPackage: store === DEFAULT_STORES[kind] ? CLOUD_PACKAGES[kind] : undefined,
  };
}
