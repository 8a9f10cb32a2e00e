import { CERT_MANAGER_NAMESPACE } from '../../constructs/operators/cert-manager';
import { KINDS, type Manifest } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { type DeclaredReplica, runsOnPgro } from '../plans/declared-replica';
import { installsEtcdOperator, needsCertManager, needsCloudNativePg } from '../platform/operators';
import { pgroNamespaces } from '../replicas/pgro';
import { usesSyncNamespace } from '../replicas/sync';
import type { Environment } from '../schema/environment';
import { protect } from '../units/protection';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

function comesFromElsewhere(environment: Environment, name: string): boolean {
  return (
    environment.namespaces[name]?.external === true ||
    /^(default$|kube-)/.test(name) ||
    (name === environment.operator.namespace && needsCloudNativePg(environment)) ||
    (name === CERT_MANAGER_NAMESPACE && needsCertManager(environment))
  );
}

export function addNamespaces(builder: UnitBuilder, replicas: readonly DeclaredReplica[]): void {
  const { environment } = builder;
  const { stores, databases, etcd, apps, namespaces } = environment;
  const holders = [
    ...Object.values(stores).filter((store) => store.kind === 'in-cluster'),
    ...Object.values(databases),
    ...Object.values(etcd),
    ...replicas,
  ];
  const guarded = new Set(holders.filter((item) => item.protect).map((item) => item.namespace));
  const operators = installsEtcdOperator(environment) ? [environment.etcdOperator] : [];
  const used = [...holders, ...operators, ...Object.values(apps)].map(({ namespace }) => namespace);
  const forReplicas = [
    ...pgroNamespaces(builder, replicas.filter(runsOnPgro)),
    ...(usesSyncNamespace(environment) ? [environment.sync.namespace] : []),
  ];
  const ownLabels = new Map(replicas.map((item) => [item.namespace, item.namespaceLabels]));

  const objects = [...new Set([...used, ...forReplicas, ...Object.keys(namespaces)])]
    .filter((name) => !comesFromElsewhere(environment, name))
    .sort()
    .map((name): Manifest => {
      const own = unlessEmpty(ownLabels.get(name));
      const labels = own ? { ...namespaces[name]?.labels, ...own } : namespaces[name]?.labels;
      const object = { ...KINDS.namespace, metadata: { name, ...(labels && { labels }) } };
      return guarded.has(name) ? protect(object) : object;
    });
  builder.add({ name: UNIT_NAMES.namespaces, path: 'namespaces', objects });
}
