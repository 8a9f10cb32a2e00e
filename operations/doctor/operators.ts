// The operators that an environment relies on, whoever installed them.
import type { Rendering } from '../../charts/plans/rendering';
import { needsCertManager, needsCloudNativePg, needsPlugin } from '../../charts/platform/operators';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import { PLUGIN_NAME } from '../../constructs/operators/barman-cloud-plugin';
import { CERT_MANAGER_NAMESPACE } from '../../constructs/operators/cert-manager';
import { qualifiedName } from '../../core/manifest';
import { BARMAN_PLUGIN } from '../../core/names';
import { APP_NAME, CERT_MANAGER_PARTS, PLUGIN_LABEL } from '../../upstream/cnpg/names';
import type { Deployment } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { labelled, selects } from '../kubernetes/select';
import type { Finding } from './finding';
import type { NamespaceObjects, ObjectsByNamespace } from './namespace-objects';
import { about, type Origin, repairCommand, type Workload } from './workload';

const ROLLOUT_SECONDS = 300;

export interface Operator extends Origin {
  /** The name that its unit has, or would have if it were not external. */
  readonly unit: string;
  readonly external: boolean;
  readonly deployments: readonly Live<Deployment>[];
  readonly secrets?: readonly SecretRequest[];
  readonly missing?: Finding;
}

function absence(path: string, name: string, external: boolean, evidence: string[]): Finding {
  return {
    code: path === 'plugin' ? 'MissingPlugin' : 'MissingOperator',
    path,
    object: name,
    cause: 'it is not installed',
    evidence,
    fix: external
      ? `install it, or remove ${path}.external so that this environment does`
      : 'run "pulumi up --refresh", or apply the tree',
  };
}

function plugin(
  { environment }: Rendering,
  byNamespace: ObjectsByNamespace,
  namespace?: string,
): Operator {
  const { external } = environment.plugin;
  const base = { environment: environment.name, path: 'plugin', unit: UNIT_NAMES.plugin, external };
  const inNamespace = namespace === undefined ? {} : byNamespace.at(namespace);
  if (!namespace || !inNamespace.plugins || !inNamespace.deployments)
    return { ...base, deployments: [] };
  const label = { [PLUGIN_LABEL]: BARMAN_PLUGIN };
  const [service] = labelled(inNamespace.plugins, label);
  const deployments = inNamespace.deployments.filter(
    ({ spec }) =>
      service?.spec.selector &&
      selects({ matchLabels: service.spec.selector }, spec.template.metadata?.labels),
  );
  if (service && deployments.length > 0) {
    const secrets = ['cnpg.io/pluginServerSecret', 'cnpg.io/pluginClientSecret']
      .flatMap((key) => service.metadata.annotations?.[key] ?? [])
      .map((secret): SecretRequest => {
        const fix = 'check the Certificate that issues it, and cert-manager';
        const recipe = { kind: 'external', keys: ['tls.crt', 'tls.key'], fix } as const;
        return { name: secret, namespace, recipe };
      });
    return { ...base, deployments, secrets: external ? secrets : [] };
  }
  const elsewhere = labelled(byNamespace.everywhere.plugins, label).map(
    (other) => `Service ${qualifiedName(other)} is in a namespace where the operator does not look`,
  );
  const evidence = service
    ? [`no Deployment is behind Service ${qualifiedName(service)}`]
    : [
        `namespace ${namespace} has no Service labelled ${PLUGIN_LABEL}=${BARMAN_PLUGIN}`,
        ...elsewhere,
      ];
  // It could run as something other than a Deployment.
  const mayPass = Boolean(service);
  const missing = { ...absence('plugin', PLUGIN_NAME, external, evidence), mayPass };
  return { ...base, deployments, missing };
}

/** `answers` tells whether a webhook has answered, which proves an operator that no list shows. */
export function operatorsOf(
  rendering: Rendering,
  byNamespace: ObjectsByNamespace,
  answers: (unit: string) => boolean,
): Operator[] {
  const { environment } = rendering;
  const locate = (
    path: 'operator' | 'certManager' | 'etcdOperator',
    names: readonly [string, ...string[]],
    namespace: string,
  ): Operator => {
    const { external } = environment[path];
    const unit = UNIT_NAMES[path];
    const find = (among: NamespaceObjects, name: string): Live<Deployment>[] =>
      labelled(among.deployments, { [APP_NAME]: name });
    const { everywhere } = byNamespace;
    const found = find(byNamespace.at(namespace), names[0])[0] ?? find(everywhere, names[0])[0];
    const home = found?.metadata.namespace;
    const deployments = home ? names.flatMap((name) => find(byNamespace.at(home), name)) : [];
    const evidence = [`no Deployment is labelled ${APP_NAME}=${names[0]}`];
    // Without a list of every namespace, it cannot be told.
    const isMissing = !found && everywhere.deployments && !answers(unit);
    const missing = isMissing ? absence(path, names[0], external, evidence) : undefined;
    return { environment: environment.name, path, unit, external, deployments, missing };
  };

  const operators: Operator[] = [];
  if (needsCertManager(environment)) {
    operators.push(locate('certManager', CERT_MANAGER_PARTS, CERT_MANAGER_NAMESPACE));
  }
  if (needsCloudNativePg(environment)) {
    const { namespace, external } = environment.operator;
    const operator = locate('operator', ['cloudnative-pg'], namespace);
    const home = operator.deployments[0]?.metadata.namespace ?? (external ? undefined : namespace);
    operators.push(operator);
    if (needsPlugin(environment)) operators.push(plugin(rendering, byNamespace, home));
  }
  if (rendering.etcd.length > 0) {
    const { namespace } = environment.etcdOperator;
    const found = locate('etcdOperator', ['etcd-operator'], namespace);
    // It has no webhook to ask, and someone else's may be labelled in any way.
    operators.push(found.external ? { ...found, missing: undefined } : found);
  }
  return operators;
}

/** A rollout that has stopped with old and new pods side by side. `why` is the new pods' fault. */
export function stuckRollout(
  workload: Workload,
  why: readonly Finding[],
  now: Date,
): Finding | undefined {
  const { status = {} } = workload.object as Deployment;
  const { replicas = 0, updatedReplicas = 0 } = status;
  const progress = status.conditions?.find(({ type }) => type === 'Progressing');
  const idleSeconds = (now.getTime() - Date.parse(progress?.lastUpdateTime ?? '')) / 1000;
  const stopped = progress?.status === 'False' || idleSeconds > ROLLOUT_SECONDS;
  if (replicas <= updatedReplicas || !stopped) return undefined;
  const known = why.filter(({ code }) => code !== 'NotReady');
  const clear = `run ${repairCommand(workload, 'clear-replicasets')} if the old pods stay`;
  return {
    code: 'OperatorStuck',
    ...about(workload),
    cause: ['its rollout has stopped half way', ...known.map(({ cause }) => cause)].join(': '),
    evidence: [
      `${workload.summary}; ${progress?.message}`,
      ...known.flatMap(({ evidence }) => evidence),
    ],
    fix: [...known.map(({ fix }) => fix), clear].join('; '),
  };
}

/** For an application, no pods can be what the file asks for. */
export function scaledDown(workload: Workload): Finding | undefined {
  const { name, namespace } = workload.object.metadata;
  if (workload.wanted > 0) return undefined;
  return {
    code: 'MissingOperator',
    ...about(workload),
    cause: 'it has been scaled to zero replicas',
    evidence: ['spec.replicas is 0'],
    fix: `run "kubectl -n ${namespace} scale deployment ${name} --replicas 1"`,
  };
}
