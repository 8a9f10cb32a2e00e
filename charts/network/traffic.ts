// The peers and ports of network policies. A database is selected by its label, which every
// generation and helper pod has.
import { applicationLabels } from '../../constructs/apps/application';
import { TERDUT_PROGRAM } from '../../constructs/apps/terdut-server';
import type { Peer, Traffic } from '../../constructs/base/network-policy';
import type { Labels } from '../../core/manifest';
import { hostNames, LABELS, POSTGRES_PORT, stableNames } from '../../core/names';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import type { NetworkSettings } from '../schema/network';
import { entryOf } from '../schema/references';
import { kindOf } from '../schema/store';
import { type ArchiveLocation, credentialsSecretOf } from '../stores/archive-location';
import type { ResolvedEtcd } from '../stores/etcd-history';
import type { SnapshotPlace } from '../stores/snapshot-folder';

export interface Pods {
  readonly namespace: string;
  readonly labels: Labels;
}

// To any address, since a node-local cache is no pod that a selector could find.
export const DNS: Traffic = { ports: [53], udp: true };

export function operatorPods({ operator }: Environment): Pods {
  return { namespace: operator.namespace, labels: { 'app.kubernetes.io/name': 'cloudnative-pg' } };
}

export function databasePods({ databases }: Environment, name: string): Pods {
  return { namespace: entryOf(databases, name).namespace, labels: { [LABELS.database]: name } };
}

export function replicaPods({ name, namespace }: DeclaredReplica): Pods {
  return { namespace, labels: { [LABELS.replica]: name } };
}

/**
 * Members and our own pods have our label, but the operator's snapshot pods only the operator's.
 */
export function etcdPods({ name, settings: { namespace } }: ResolvedEtcd): Pods[] {
  return [LABELS.etcd, ETCD_LABELS.cluster].map((key) => ({ namespace, labels: { [key]: name } }));
}

/** By address, since a strategy may spell out an in-cluster store's endpoint. */
export function reaches({ folder }: SnapshotPlace, store: string, namespace: string): boolean {
  return `${URL.parse(folder.endpoint)?.hostname}.`.startsWith(`${store}.${namespace}.`);
}

export function appPods({ apps }: Environment, name: string): Pods {
  const { namespace, kind } = entryOf(apps, name);
  return { namespace, labels: applicationLabels(name, kind === 'terdut' ? TERDUT_PROGRAM : name) };
}

export function apiServer({ apiServer: { cidrs, ports } }: NetworkSettings): Traffic {
  return { peers: cidrs?.map((cidr) => ({ cidr })), ports };
}

export function scrapes({ networkPolicies, monitoring }: Environment, ...ports: number[]): Traffic {
  const from = networkPolicies?.prometheus ?? (monitoring && { namespace: 'monitoring' });
  return { peers: from ? [from] : [], ports };
}

export function further(settings?: { egress: readonly { to?: Peer; port: number }[] }): Traffic[] {
  return (settings?.egress ?? []).map(({ to, port }) => ({ peers: to && [to], ports: [port] }));
}

export function toStore(location: ArchiveLocation): Traffic[] {
  const { store, storeName } = location;
  return kindOf(store).egress(store, { storeName, hasSecret: !!credentialsSecretOf(location) });
}

function remoteServers({
  load,
  standbyOf,
  subscriptions,
}: Database): { host: string; port?: number }[] {
  return [
    load?.from,
    standbyOf?.server,
    ...Object.values(subscriptions).map(({ from }) => from),
  ].filter((server) => server !== undefined);
}

export function toRemoteServers(database: Database): Traffic[] {
  const ports = remoteServers(database).map(({ port }) => port ?? POSTGRES_PORT);
  const { ldap } = database;
  if (ldap) ports.push(Number(ldap.port) || (ldap.scheme === 'ldaps' ? 636 : 389));
  return [{ ports }];
}

/** Whether `client` would reach the named database of this environment at that host. */
export function isHostOf(
  { databases, target }: Environment,
  name: string,
  host: string,
  client: Database,
): boolean {
  const { namespace } = entryOf(databases, name);
  return [name, stableNames.readService(name)]
    .flatMap((service) => hostNames(service, namespace, target.clusterDomain))
    .includes(host.includes('.') ? host : `${host}.${client.namespace}`);
}

/** The databases of this environment that load from, follow or subscribe to the named one. */
export function downstreamPodsOf(environment: Environment, name: string): Pods[] {
  const { databases } = environment;
  const follows = (other: Database): boolean =>
    remoteServers(other).some(({ host }) => isHostOf(environment, name, host, other));
  const followers = Object.keys(databases).filter((key) => follows(entryOf(databases, key)));
  return followers.sort().map((key) => databasePods(environment, key));
}
