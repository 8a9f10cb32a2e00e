import type { Construct } from 'constructs';
import { HTTPS, NetworkPolicy, toUrl, type Traffic } from '../../constructs/base/network-policy';
import { INSTANCE_STATUS_PORT, METRICS_PORTS, WEBHOOK_PORTS } from '../../constructs/base/ports';
import {
  PLUGIN_LABELS,
  PLUGIN_NAME,
  PLUGIN_PORT,
} from '../../constructs/operators/barman-cloud-plugin';
import { CERT_MANAGER_NAMESPACE } from '../../constructs/operators/cert-manager';
import {
  IN_CLUSTER_STORE_PORT,
  inClusterStoreAddress,
} from '../../constructs/stores/in-cluster-store';
import { LABELS, POSTGRES_PORT } from '../../core/names';
import { type Problem, show, suggest } from '../../core/problem';
import { RULES } from '../../core/value-rules';
import { type DeclaredReplica, isFromWorklist } from '../plans/declared-replica';
import type { App } from '../schema/app';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { locationsOf, replicaLocation, replicaUser } from '../stores/archive-location';
import type { ResolvedEtcd } from '../stores/etcd-history';
import {
  apiServer,
  appPods,
  databasePods,
  DNS,
  downstreamPodsOf,
  etcdPods,
  further,
  operatorPods,
  type Pods,
  reaches,
  replicaPods,
  scrapes,
  toRemoteServers,
  toStore,
} from './traffic';

const INSTANCE_PORTS = [POSTGRES_PORT, INSTANCE_STATUS_PORT];

function allow(
  scope: Construct,
  name: string,
  { namespace, labels }: Pods,
  traffic: Record<'ingress' | 'egress', Traffic[]>,
): void {
  new NetworkPolicy(scope, `Policy-${name}`, { name, namespace, labels, pods: labels, ...traffic });
}

/** One policy for instances, Jobs, poolers and archive readers, of every generation. */
export function addDatabasePolicy(scope: Construct, environment: Environment, name: string): void {
  const { networkPolicies: settings, apps, databases } = environment;
  if (!settings) return;
  const own = databasePods(environment, name);
  const given = settings.databases[name];
  const ourApps = Object.keys(apps).filter((app) => apps[app]?.database === name);
  const clients = [
    ...ourApps.sort().map((app) => appPods(environment, app)),
    ...Object.values(entryOf(databases, name).connections).map(({ namespace, podLabels }) => ({
      namespace,
      labels: podLabels,
    })),
    ...downstreamPodsOf(environment, name),
    ...(given?.clients ?? []),
  ];
  allow(scope, `database-${name}`, own, {
    ingress: [
      { peers: [own, operatorPods(environment)], ports: INSTANCE_PORTS },
      { peers: clients, ports: [POSTGRES_PORT] },
      // For `kubectl cnpg status`, which goes through the API server; never for any address.
      { peers: apiServer(settings).peers ?? [], ports: [INSTANCE_STATUS_PORT] },
      scrapes(environment, METRICS_PORTS.instance, METRICS_PORTS.pooler),
    ],
    egress: [
      DNS,
      apiServer(settings),
      { peers: [own], ports: INSTANCE_PORTS },
      ...locationsOf(environment, name).flatMap(toStore),
      ...toRemoteServers(entryOf(databases, name)),
      ...further(given),
    ],
  });
}

/** One policy for all copies and archive readers. A new copy reads its schemas from the old one. */
export function addReplicaPolicy(
  scope: Construct,
  environment: Environment,
  replica: DeclaredReplica,
): void {
  const { networkPolicies: settings } = environment;
  if (!settings) return;
  const own = replicaPods(replica);
  const given = isFromWorklist(replica) ? settings.worklist : settings.replicas[replica.key];
  allow(scope, `replica-${replica.name}`, own, {
    ingress: [
      { peers: [own, operatorPods(environment)], ports: INSTANCE_PORTS },
      { peers: given?.clients ?? [], ports: [POSTGRES_PORT] },
    ],
    egress: [
      DNS,
      apiServer(settings),
      { peers: [own], ports: INSTANCE_PORTS },
      ...replicaUser(environment, replica).locations.flatMap(toStore),
      ...further(given),
    ],
  });
}

function knownDestinations(environment: Environment, app: App): Traffic[] {
  const urls = app.kind === 'terdut' ? [app.ntfy?.url, app.oidc?.issuer] : [];
  const traffic = urls.filter((url) => url !== undefined).map(toUrl);
  if (app.database !== undefined) {
    traffic.push({ peers: [databasePods(environment, app.database)], ports: [POSTGRES_PORT] });
  }
  if (app.dsn) {
    const dsn = typeof app.dsn === 'string' ? app.dsn : '';
    const named = [...dsn.matchAll(/(?:\bport\s*=\s*'?|:)(\d+)(?=[/?,&' ]|$)/g)];
    const ports = named.map(([, port]) => Number(port)).filter((port) => !RULES.port.fault(port));
    traffic.push({ ports: ports.length > 0 ? ports : [POSTGRES_PORT] });
  }
  return traffic;
}

export function addAppPolicy(scope: Construct, environment: Environment, name: string): void {
  const { networkPolicies: settings, apps } = environment;
  if (!settings) return;
  const app = entryOf(apps, name);
  const given = settings.apps[name];
  const ours = given?.clients && Object.keys(apps).map((other) => appPods(environment, other));
  allow(scope, `app-${name}`, appPods(environment, name), {
    ingress: [{ peers: ours && [...ours, ...(given?.clients ?? [])], ports: [app.port] }],
    egress: [DNS, ...knownDestinations(environment, app), ...further(given)],
  });
}

export function addStorePolicy(
  scope: Construct,
  environment: Environment,
  { name, namespace }: { readonly name: string; readonly namespace: string },
  etcd: readonly ResolvedEtcd[],
  replicas: readonly DeclaredReplica[],
): void {
  if (!environment.networkPolicies) return;
  const databases = Object.keys(environment.databases)
    .filter((key) => locationsOf(environment, key).some(({ storeName }) => storeName === name))
    .sort()
    .map((key) => databasePods(environment, key));
  const users = etcd.filter(({ places }) =>
    places.some((place) => reaches(place, name, namespace)),
  );
  const readers = replicas.filter((item) => replicaLocation(environment, item)?.storeName === name);
  const peers = [...databases, ...users.flatMap(etcdPods), ...readers.map(replicaPods)];
  const pods = { namespace, labels: inClusterStoreAddress(name, namespace).podLabels };
  allow(scope, `store-${name}`, pods, {
    ingress: [{ peers, ports: [IN_CLUSTER_STORE_PORT] }],
    egress: [DNS],
  });
}

// Webhooks are open to any address: the API server's calls come from a node or a tunnel's pod.

export function addOperatorPolicy(scope: Construct, environment: Environment): void {
  const { networkPolicies: settings, operator } = environment;
  if (!settings) return;
  allow(scope, 'cloudnative-pg', operatorPods(environment), {
    ingress: [{ ports: [WEBHOOK_PORTS.operator] }, scrapes(environment, METRICS_PORTS.operator)],
    egress: [
      DNS,
      apiServer(settings),
      // It also runs the Clusters that are not ours.
      { peers: [{ labelled: LABELS.cluster }], ports: INSTANCE_PORTS },
      { peers: [{ namespace: operator.namespace }], ports: [PLUGIN_PORT] },
    ],
  });
}

export function addPluginPolicy(scope: Construct, environment: Environment): void {
  const { networkPolicies: settings, operator } = environment;
  if (!settings) return;
  const pods = { namespace: operator.namespace, labels: PLUGIN_LABELS };
  allow(scope, PLUGIN_NAME, pods, {
    ingress: [{ peers: [operatorPods(environment)], ports: [PLUGIN_PORT] }],
    egress: [DNS, apiServer(settings)],
  });
}

export function addCertManagerPolicies(scope: Construct, environment: Environment): void {
  const { networkPolicies: settings } = environment;
  if (!settings) return;
  const part = (name: string, ingress: Traffic[], egress: Traffic[]): void => {
    const labels = { 'app.kubernetes.io/instance': 'cert-manager', 'app.kubernetes.io/name': name };
    const pods = { namespace: CERT_MANAGER_NAMESPACE, labels };
    allow(scope, name, pods, {
      ingress: [...ingress, scrapes(environment, METRICS_PORTS.certManager)],
      egress: [DNS, apiServer(settings), ...egress],
    });
  };
  // An ACME issuer is called over HTTPS, and its challenge is first tried over HTTP.
  part('cert-manager', [], [HTTPS, { ports: [80] }]);
  part('cainjector', [], []);
  part('webhook', [{ ports: [WEBHOOK_PORTS.certManager] }], []);
}

/** A misspelt name would shut out the very clients that it was meant to let in. */
export function unknownPolicyEntries(environment: Environment): Problem[] {
  return (['databases', 'replicas', 'apps'] as const).flatMap((section) => {
    const known = Object.keys(environment[section]);
    return Object.keys(environment.networkPolicies?.[section] ?? {})
      .filter((name) => !known.includes(name))
      .map((name) => ({
        path: `networkPolicies.${section}`,
        message: `${show(name)} is not one of the ${section}; ${suggest(name, known)}`,
      }));
  });
}
