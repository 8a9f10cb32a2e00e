// Rules for objects of any kind.
import type * as z from 'zod';
import { isKind, KINDS } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { BARMAN_PLUGIN } from '../../core/names';
import { listAt } from '../../core/path';
import { show, suggest } from '../../core/problem';
import { holdsData, isProtected } from '../units/protection';
import { isNewerThanKnown } from './known-versions';
import { checkEach, type Rule, when } from './rendered';
import { anyObject } from './views';

type AnyObject = z.output<typeof anyObject>;

const FLUX = 'kustomize.toolkit.fluxcd.io';
const ARGO = 'argocd.argoproj.io/sync-options';
const RECREATES = 'lets Flux or Argo CD delete and recreate this object, which deletes its data';

type Danger = readonly [annotation: string, value: RegExp, effect: string];

export const DANGEROUS_ANNOTATIONS: readonly Danger[] = [
  [`${FLUX}/force`, /^enabled$/i, RECREATES],
  [ARGO, /(Force|Replace)=true/, RECREATES],
  ['pulumi.com/replaceUnready', /^true$/, RECREATES],
  ['helm.sh/hook', /./, 'makes this a hook, which is deleted and not tracked'],
  ['argocd.argoproj.io/hook', /./, 'makes this a hook, which is deleted and not tracked'],
  ['cnpg.io/skipEmptyWalArchiveCheck', /^enabled$/, 'lets two histories mix in one archive'],
];

const at = (annotation: string): string[] => ['metadata', 'annotations', annotation];

const annotations: Rule<AnyObject> = ({ metadata: { annotations: given = {} } }, subject) => {
  const { object, plan, rendering, unit } = subject;
  if (!holdsData(object)) return [];
  const archives = plan && rendering.environment.databases[plan.name]?.backup;
  const guarded = (plan || /^(etcd|replica)$/.test(unit.role)) && isProtected(object);
  const pruned = 'no longer forbids pruning; keep that, or set protect: false';
  return [
    ...DANGEROUS_ANNOTATIONS.flatMap(([key, value, effect]) =>
      when(value.test(given[key] ?? ''), at(key), `${show(given[key])} ${effect}; remove it`),
    ),
    ...when(
      archives && given['cnpg.io/skipWalArchiving'] === 'enabled',
      at('cnpg.io/skipWalArchiving'),
      '"enabled" leaves backups that cannot be restored; remove it, or set backup: false',
    ),
    ...when(guarded && given[`${FLUX}/prune`] !== 'disabled', at(`${FLUX}/prune`), pruned),
    ...when(guarded && !given[ARGO]?.includes('Prune=false'), at(ARGO), pruned),
  ];
};

const pluginStaysOn: Rule<AnyObject> = (_, { object, plan }) => {
  const plugins = plan && isKind(object, KINDS.cluster) ? listAt(object, 'spec.plugins') : [];
  return when(
    plugins.some((item) => isFields(item) && item.name === BARMAN_PLUGIN && item.enabled === false),
    ['spec', 'plugins', BARMAN_PLUGIN, 'enabled'],
    'false stops archiving while all looks healthy; remove it, or set backup: false',
  );
};

const noSecretValues: Rule<AnyObject> = (_, { object }) =>
  ['data', 'stringData'].flatMap((field) =>
    when(
      isKind(object, KINDS.secret) && Object.keys(object[field] ?? {}).length > 0,
      field,
      'would put secret values in Git; use an ExternalSecret or a SealedSecret, ' +
        'or create it by hand',
    ),
  );

/** The fields of `spec` in CloudNativePG 1.30, its plugin and the etcd operator 0.5. */
const SPEC_FIELDS = [
  [
    KINDS.cluster,
    `affinity backup bootstrap certificates description enablePDB enableSuperuserAccess env envFrom
    ephemeralVolumeSource ephemeralVolumesSizeLimit externalClusters failoverDelay imageCatalogRef
    imageName imagePullPolicy imagePullSecrets inheritedMetadata instances livenessProbeTimeout
    logLevel managed maxSyncReplicas minSyncReplicas monitoring nodeMaintenanceWindow plugins
    podSecurityContext podSelectorRefs postgresGID postgresUID postgresql primaryLease
    primaryUpdateMethod primaryUpdateStrategy priorityClassName probes projectedVolumeTemplate
    replica replicationSlots resources schedulerName seccompProfile securityContext
    serviceAccountName serviceAccountTemplate smartShutdownTimeout startDelay stopDelay storage
    superuserSecret switchoverDelay tablespaces topologySpreadConstraints walStorage`,
  ],
  [
    KINDS.database,
    `allowConnections builtinLocale cluster collationVersion connectionLimit databaseReclaimPolicy
    encoding ensure extensions fdws icuLocale icuRules isTemplate locale localeCType localeCollate
    localeProvider name owner schemas servers tablespace template`,
  ],
  [
    KINDS.pooler,
    `cluster deploymentStrategy instances monitoring pgbouncer serviceAccountName serviceTemplate
    template type`,
  ],
  [
    KINDS.scheduledBackup,
    `backupOwnerReference cluster immediate method online onlineConfiguration pluginConfiguration
    schedule suspend target`,
  ],
  [
    KINDS.etcdCluster,
    `additionalMetadata affinity auth bootstrap imagePullSecrets options progressDeadlineSeconds
    replicas resources storage tls topologySpreadConstraints version`,
  ],
  [KINDS.objectStore, 'configuration instanceSidecarConfiguration retentionPolicy'],
] as const;

export const KNOWN_SPEC_FIELDS = SPEC_FIELDS.map(([type, fields]) => ({
  type,
  fields: fields.split(/\s+/),
}));

const knownFields: Rule<AnyObject> = (_, { object, rendering }) => {
  const { fields } = KNOWN_SPEC_FIELDS.find(({ type }) => isKind(object, type)) ?? {};
  if (!fields) return [];
  const outside = Object.keys(object).filter(
    (key) => !/^(apiVersion|kind|metadata|spec)$/.test(key),
  );
  const inside = Object.keys(isFields(object.spec) ? object.spec : {});
  const fault = `is not a field of a ${object.kind}`;
  return [
    ...outside.map((key) => ({ at: [key], message: `${fault}; put it under "spec"` })),
    ...inside
      .filter((key) => !fields.includes(key))
      .map((key) => ({
        at: ['spec', key],
        message: `${fault}; ${suggest(key, fields)}`,
        warning: isNewerThanKnown(rendering.environment, object),
      })),
  ];
};

export const checkObjects = checkEach(undefined, anyObject, [
  annotations,
  pluginStaysOn,
  noSecretValues,
  knownFields,
]);
