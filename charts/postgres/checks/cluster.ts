// What CloudNativePG's admission would refuse in a Cluster, said before anything is applied.
import { KINDS } from '../../../core/manifest';
import { ANNOTATIONS, MAX_CLUSTER_NAME } from '../../../core/names';
import { list, plural, show } from '../../../core/problem';
import { quantity, requestsOverLimits } from '../../../core/quantity';
import { isAdopted } from '../../checks/locate';
import { checkEach, repeated, type Rule, warnWhen, when } from '../../checks/rendered';
import { type Cluster, cluster } from '../../checks/views';
import { AUTHENTICATION_RULES } from './authentication';
import { BOOTSTRAP_RULES } from './bootstrap';
import { managedRoles } from './logins';
import { PARAMETER_RULES } from './parameters';
import { harmlessCopy } from './quiet-copy';

const name: Rule<Cluster> = ({ metadata }) =>
  when(
    !/^[a-z]([-a-z0-9]*[a-z0-9])?$/.test(metadata.name) || metadata.name.length > MAX_CLUSTER_NAME,
    'metadata.name',
    `${show(metadata.name)} is not allowed; ` +
      `use up to ${MAX_CLUSTER_NAME} lower-case letters, digits and dashes`,
  );

const image: Rule<Cluster> = ({ spec: { imageName, imageCatalogRef } }, { plan }) => {
  const differs = (major: number): string =>
    `is PostgreSQL ${major}, but "postgres" says ${plan?.major}; make them agree`;
  if (imageCatalogRef) {
    const { major } = imageCatalogRef;
    return [
      ...when(imageName, 'spec', 'has both imageName and imageCatalogRef; use the setting "image"'),
      ...when(plan && major !== plan.major, 'spec.imageCatalogRef.major', differs(major)),
    ];
  }
  const at = 'spec.imageName';
  if (imageName === undefined) {
    return when(plan, at, 'is missing, so the operator would choose the major; set "image"');
  }
  const major = Number(/^[^@]*:(\d+)[^/:@]*(@|$)/.exec(imageName)?.[1]);
  if (!(major >= 13)) {
    const fix = `use a tag such as "${plan?.major ?? 17}.2", or an image catalog`;
    return when(true, at, `${show(imageName)} has no tag that starts with 13 or later; ${fix}`);
  }
  return when(plan && major !== plan.major, at, `${show(imageName)} ${differs(major)}`);
};

const volumes: Rule<Cluster> = ({ spec }) => {
  const { storage = {}, walStorage, tablespaces = [] } = spec;
  const all = [
    { at: ['spec', 'storage'], volume: storage },
    ...(walStorage ? [{ at: ['spec', 'walStorage'], volume: walStorage }] : []),
    ...tablespaces.map((item) => ({
      at: ['spec', 'tablespaces', item.name],
      volume: item.storage,
    })),
  ];
  const names = tablespaces.map((item) => item.name);
  return [
    ...all.flatMap(({ at, volume }) =>
      when(
        !quantity(volume?.size ?? volume?.pvcTemplate?.resources?.requests?.storage),
        at,
        'has no size; give one, such as "20Gi"',
      ),
    ),
    ...names.flatMap((given) =>
      when(
        !/^(?!pg_)[A-Za-z_][\w$]{0,62}$/.test(given),
        ['spec', 'tablespaces', given, 'name'],
        `${show(given)} is not allowed; use letters, digits and underscores, and no "pg_" in front`,
      ),
    ),
    ...repeated(names.map((given) => given.toLowerCase().replaceAll('$', '_'))).flatMap((given) =>
      when(true, 'spec.tablespaces', `has ${show(given)} twice; rename one`),
    ),
    ...when(
      spec.ephemeralVolumeSource && spec.ephemeralVolumesSizeLimit?.temporaryData,
      'spec.ephemeralVolumeSource',
      'cannot go with ephemeralVolumesSizeLimit.temporaryData; remove one of them',
    ),
  ];
};

const resources: Rule<Cluster> = ({ spec: { resources: given = {} } }) => {
  const all = { ...given.requests, ...given.limits };
  const hugePages = Object.keys(all).filter((key) => key.startsWith('hugepages-'));
  return [
    ...requestsOverLimits(given).flatMap(({ resource, request, fault }) =>
      when(true, 'spec.resources', `the ${resource} request ${show(request)} ${fault}`),
    ),
    ...hugePages.flatMap((key) =>
      when(
        quantity(given.requests?.[key] ?? all[key]) !== quantity(all[key]) ||
          !(all.cpu ?? all.memory),
        'spec.resources',
        `${key} needs a request equal to its limit, and cpu or memory beside it; set those`,
      ),
    ),
  ];
};

const synchronous: Rule<Cluster> = ({ spec }) => {
  const { instances, minSyncReplicas: least = 0, maxSyncReplicas: most = 0, postgresql } = spec;
  const election = postgresql?.syncReplicaElectionConstraint;
  const legacy = [
    ...when(
      most >= instances || least > most,
      most > 0 ? 'spec.maxSyncReplicas' : 'spec.minSyncReplicas',
      `${least} to ${most} synchronous replicas do not fit ${plural(instances, 'instance')}; ` +
        'use "synchronous"',
    ),
    ...when(
      election?.enabled && !election.nodeLabelsAntiAffinity?.length,
      'spec.postgresql.syncReplicaElectionConstraint',
      'has no labels to compare; give "nodeLabelsAntiAffinity"',
    ),
  ];
  if (!postgresql?.synchronous) return legacy;
  const { number, standbyNamesPre = [], standbyNamesPost = [], ...rest } = postgresql.synchronous;
  const named = standbyNamesPre.length + standbyNamesPost.length;
  const at = 'spec.postgresql.synchronous';
  return [
    ...legacy,
    ...when(most > 0, 'spec.maxSyncReplicas', 'cannot go with "synchronous"; remove it'),
    ...when(
      number >= instances + named,
      `${at}.number`,
      `${number} needs ${number + 1 - named} instances, not ${instances}; lower it, ` +
        'or raise "instances"',
    ),
    ...when(
      named > 0 && rest.dataDurability === 'preferred',
      at,
      'named standbys cannot go with dataDurability "preferred"; use "required"',
    ),
    ...when(
      rest.failoverQuorum && number <= named,
      `${at}.failoverQuorum`,
      `needs a number above the ${plural(named, 'named standby')}; raise "number", or set ` +
        '"failoverQuorum: false"',
    ),
  ];
};

const availability: Rule<Cluster> = ({ metadata, spec }) => {
  const hibernation = metadata.annotations?.[ANNOTATIONS.hibernation] ?? 'off';
  const {
    leaseDurationSeconds: lease = 15,
    renewDeadlineSeconds: renew = 10,
    retryPeriodSeconds: retry = 2,
  } = spec.primaryLease ?? {};
  return [
    ...when(
      spec.primaryUpdateStrategy === 'supervised' && spec.instances === 1,
      'spec.primaryUpdateStrategy',
      '"supervised" waits for a switchover, which needs a replica; remove it, or raise "instances"',
    ),
    ...warnWhen(
      spec.enablePDB && spec.instances === 1,
      'spec.enablePDB',
      'blocks every drain of the node, since there is no replica to promote; remove it',
    ),
    ...when(
      hibernation !== 'on' && hibernation !== 'off',
      ['metadata', 'annotations', ANNOTATIONS.hibernation],
      `${show(hibernation)} is neither "on" nor "off"; use the setting "hibernate"`,
    ),
    ...when(
      lease <= renew || renew <= 1.2 * retry,
      'spec.primaryLease',
      `has lease ${lease}, renewal ${renew} and retry ${retry}; keep lease > renewal > 1.2 × retry`,
    ),
  ];
};

const archivers: Rule<Cluster> = ({ spec: { plugins = [], backup } }, subject) => {
  const active = plugins.filter(({ enabled, isWALArchiver }) => isWALArchiver && enabled !== false);
  return [
    ...when(
      active.length > 1,
      'spec.plugins',
      `${list(active.map((plugin) => plugin.name))} all archive WAL, but only one may; ` +
        'remove the rest',
    ),
    ...when(
      active.length > 0 && backup?.barmanObjectStore,
      'spec.backup.barmanObjectStore',
      'cannot go with the plugin that "backup" sets up; remove it',
    ),
    ...when(
      backup?.retentionPolicy && !backup.barmanObjectStore && !isAdopted(subject),
      'spec.backup.retentionPolicy',
      'does nothing for the backups of the plugin; use the setting "backup.retention"',
    ),
  ];
};

const variables: Rule<Cluster> = ({ spec: { env = [] } }) =>
  env.flatMap((variable) =>
    when(
      /^(PG|CNPG_|(POD_NAME|NAMESPACE|CLUSTER_NAME)$)/i.test(variable.name),
      ['spec', 'env', variable.name],
      'is reserved by CloudNativePG, as are PG*, CNPG_*, POD_NAME, ' +
        'NAMESPACE and CLUSTER_NAME; remove it',
    ),
  );

const identity: Rule<Cluster> = ({ spec: { certificates: given = {}, ...spec } }) => [
  ...when(
    given.serverTLSSecret && (!given.serverCASecret || given.serverAltDNSNames?.length),
    'spec.certificates',
    'a serverTLSSecret needs serverCASecret and excludes serverAltDNSNames; use the setting "tls"',
  ),
  ...when(
    given.replicationTLSSecret && !given.clientCASecret,
    'spec.certificates',
    'a replicationTLSSecret needs its CA; give "clientCASecret"',
  ),
  ...when(
    spec.serviceAccountName && spec.serviceAccountTemplate,
    'spec.serviceAccountTemplate',
    'cannot go with serviceAccountName; override the ServiceAccount instead',
  ),
];

const services: Rule<Cluster> = ({ metadata, spec }) => {
  const templates = (spec.managed?.services?.additional ?? []).map((item) => item.serviceTemplate);
  const own = ['rw', 'ro', 'r', 'any'].map((suffix) => `${metadata.name}-${suffix}`);
  const taken = repeated([...own, ...templates.map((template) => template.metadata.name)]);
  const at = 'spec.managed.services.additional';
  return [
    ...when(taken.length, at, `${list(taken)} is taken; rename it, or use the setting "services"`),
    ...when(
      templates.some((template) => template.spec?.selector),
      at,
      'has a selector, which the operator sets; remove it',
    ),
  ];
};

const extensionImages: Rule<Cluster> = ({ spec: { postgresql, imageCatalogRef } }) => {
  const { extensions = [] } = postgresql ?? {};
  const at = ['spec', 'postgresql', 'extensions'];
  const twice = repeated(extensions.map((extension) => extension.name.replaceAll('_', '-')));
  return [
    ...when(twice.length, at, `has ${list(twice)} twice; remove one`),
    ...extensions.flatMap((extension) =>
      when(
        !imageCatalogRef && !extension.image?.reference,
        [...at, extension.name],
        'has no image; give "image.reference"',
      ),
    ),
  ];
};

export const checkClusters = checkEach(KINDS.cluster, cluster, [
  name,
  image,
  volumes,
  resources,
  synchronous,
  availability,
  archivers,
  variables,
  identity,
  ...AUTHENTICATION_RULES,
  services,
  extensionImages,
  harmlessCopy,
  ...PARAMETER_RULES,
  ...BOOTSTRAP_RULES,
  managedRoles,
]);
