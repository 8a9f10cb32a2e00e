import {
  BarmanCloudPlugin,
  pluginImage,
  sidecarImage,
} from '../../constructs/operators/barman-cloud-plugin';
import {
  CertManager,
  certManagerImage,
  type CertManagerPart,
} from '../../constructs/operators/cert-manager';
import {
  CloudNativePgOperator,
  operatorImage,
} from '../../constructs/operators/cloudnative-pg-operator';
import { EtcdOperator, etcdOperatorImage } from '../../constructs/operators/etcd-operator';
import { addOperatorMonitoring } from '../monitoring/monitoring';
import {
  addCertManagerPolicies,
  addOperatorPolicy,
  addPluginPolicy,
} from '../network/network-policies';
import { restoresReplicas } from '../plans/declared-replica';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { imagePull, replaceImage } from '../units/images';
import { NEVER_PRUNED } from '../units/protection';
import { UNIT_NAMES, type UnitBuilder, type UnitOptions } from '../units/unit-builder';
import { etcdRepositoryOf } from './etcd-images';

export function usesArchive({ backup, copyOf, standbyOf }: Database): boolean {
  return Boolean(backup || copyOf || standbyOf?.archive);
}

export function needsPlugin(environment: Environment): boolean {
  return Object.values(environment.databases).some(usesArchive) || restoresReplicas(environment);
}

export function needsCertManager(environment: Environment): boolean {
  const { plugin, databases, etcd } = environment;
  const forPlugin =
    needsPlugin(environment) && !plugin.external && plugin.certificates === 'cert-manager';
  const servers = [...Object.values(databases), ...Object.values(etcd)];
  return forPlugin || servers.some(({ tls }) => tls?.kind === 'cert-manager');
}

/** An environment that runs nothing of its own is one that installs the operator for others. */
export function needsCloudNativePg(environment: Environment): boolean {
  const { databases, etcd, replicas, worklist } = environment;
  const runsOthers = Object.keys({ ...etcd, ...replicas }).length > 0 || worklist !== undefined;
  return Object.keys(databases).length > 0 || restoresReplicas(environment) || !runsOthers;
}

export function installsEtcdOperator({ etcd, etcdOperator }: Environment): boolean {
  return Object.keys(etcd).length > 0 && !etcdOperator.external;
}

export function sidecarImageOf(environment: Environment): string {
  const { plugin } = environment;
  return replaceImage(environment, plugin.sidecarImage ?? sidecarImage(plugin.version));
}

type Operator = 'certManager' | 'operator' | 'plugin' | 'etcdOperator';

function unitOf(environment: Environment, path: Operator): UnitOptions {
  return { name: UNIT_NAMES[path], path, overrides: environment[path].overrides };
}

function addCertManager(builder: UnitBuilder): void {
  const { environment } = builder;
  const settings = environment.certManager;
  const image = (part: CertManagerPart): string =>
    replaceImage(environment, settings.images?.[part] ?? certManagerImage(part, settings.version));
  builder.add({ ...unitOf(environment, 'certManager'), role: 'cert-manager' }, (chart) => {
    new CertManager(chart, 'CertManager', {
      ...settings,
      images: {
        controller: image('controller'),
        cainjector: image('cainjector'),
        webhook: image('webhook'),
        acmesolver: image('acmesolver'),
      },
      keepAnnotations: NEVER_PRUNED,
      imagePull: imagePull(environment),
    });
    addCertManagerPolicies(chart, environment);
  });
}

function addOperator(builder: UnitBuilder): void {
  const { environment } = builder;
  const settings = environment.operator;
  builder.add({ ...unitOf(environment, 'operator'), role: 'operator' }, (chart) => {
    new CloudNativePgOperator(chart, 'Operator', {
      ...settings,
      image: replaceImage(environment, settings.image ?? operatorImage(settings.version)),
      imagePull: imagePull(environment),
      keepAnnotations: NEVER_PRUNED,
    });
    addOperatorPolicy(chart, environment);
    addOperatorMonitoring(chart, environment);
  });
}

function addPlugin(builder: UnitBuilder): void {
  const { environment } = builder;
  const settings = environment.plugin;
  const dependsOn = [UNIT_NAMES.certManager, UNIT_NAMES.operator];
  builder.add({ ...unitOf(environment, 'plugin'), role: 'plugin', dependsOn }, (chart) => {
    new BarmanCloudPlugin(chart, 'Plugin', {
      ...settings,
      operator: environment.operator,
      image: replaceImage(environment, settings.image ?? pluginImage(settings.version)),
      sidecarImage: sidecarImageOf(environment),
      keepAnnotations: NEVER_PRUNED,
      imagePull: imagePull(environment),
    });
    addPluginPolicy(chart, environment);
  });
}

function addEtcdOperator(builder: UnitBuilder): void {
  const { environment } = builder;
  const settings = environment.etcdOperator;
  // It looks for cert-manager only once, as it starts.
  const dependsOn = [UNIT_NAMES.namespaces, UNIT_NAMES.certManager];
  builder.add({ ...unitOf(environment, 'etcdOperator'), dependsOn }, (chart) => {
    new EtcdOperator(chart, 'Operator', {
      ...settings,
      image: replaceImage(environment, settings.image ?? etcdOperatorImage(settings.version)),
      // Pruning a CRD would delete every member, and each member's volume with it.
      crdAnnotations: NEVER_PRUNED,
      etcdRepository: etcdRepositoryOf(environment),
      clusterDomain: environment.target.clusterDomain,
      imagePull: imagePull(environment),
    });
  });
}

export function addOperators(builder: UnitBuilder): void {
  const { environment } = builder;
  if (needsCertManager(environment) && !environment.certManager.external) addCertManager(builder);
  if (needsCloudNativePg(environment) && !environment.operator.external) addOperator(builder);
  if (needsPlugin(environment) && !environment.plugin.external) addPlugin(builder);
  if (installsEtcdOperator(environment)) addEtcdOperator(builder);
}
