// The fields of upstream's kinds that our rules read, with the types and bounds of the CRDs.
import * as z from 'zod';
import { quantity } from '../../core/quantity';
import { whole } from '../fields/fields';
import { toleration } from '../fields/kubernetes';

const text = z.string();
const flag = z.boolean();
const texts = z.array(text);
const textMap = z.record(text, text);
const anyMap = z.looseObject({});
const count = (least: number): z.ZodNumber => whole(least, 2 ** 31 - 1);
const name = text.min(1, { error: 'use a name' });
const reference = z.looseObject({ name });

type Optional<Shape extends z.ZodRawShape> = { [Key in keyof Shape]: z.ZodOptional<Shape[Key]> };

/** A map in which every field is optional, and unknown fields are allowed. */
export function some<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Optional<Shape>, z.core.$loose> {
  return z.looseObject(shape).partial();
}

function namedList<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<(z.output<ReturnType<typeof some<Shape>>> & { name: string })[]> {
  return z.array(z.intersection(some(shape), reference));
}

const amount = z
  .union([text, z.number()])
  .refine(
    (given) => quantity(given) !== undefined,
    'is not a quantity; write it like "20Gi" or "1"',
  );

const amounts = z.record(text, amount);
const claimSpec = some({
  storageClassName: text,
  selector: some({ matchLabels: textMap }),
  resources: some({ requests: amounts }),
});
const storage = some({ size: amount, storageClass: text, pvcTemplate: claimSpec });
const plugin = { enabled: flag, isWALArchiver: flag, parameters: textMap };
const locale = { localeProvider: text, icuLocale: text, icuRules: text, builtinLocale: text };
const application = { database: text, owner: text, secret: reference };
const catalog = {
  apiGroup: z.literal('postgresql.cnpg.io'),
  kind: z.enum(['ImageCatalog', 'ClusterImageCatalog']),
  name,
};
const logLevel = z.enum(['error', 'warning', 'info', 'debug', 'trace']);
const ensure = z.enum(['present', 'absent']);
const tags = some({ labels: textMap, annotations: textMap });

export const claim = z.looseObject({ spec: claimSpec });
export const anyObject = z.looseObject({ metadata: tags });

// A fault in these is reported once, for objects of every kind.
const metadata = z.looseObject({ name: text, annotations: textMap.optional().catch(undefined) });

const bootstrap = some({
  initdb: some({
    ...application,
    ...locale,
    walSegmentSize: z.literal([1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]),
    postInitApplicationSQLRefs: z.record(text, z.array(z.looseObject({ name, key: name }))),
    import: some({ roles: texts, postImportApplicationSQL: texts }).extend({
      type: z.enum(['microservice', 'monolith']),
      databases: texts.min(1),
      source: z.looseObject({ externalCluster: text }),
    }),
  }),
  pg_basebackup: some(application).extend({ source: text }),
  recovery: some({
    ...application,
    source: text,
    backup: anyMap,
    volumeSnapshots: anyMap,
    recoveryTarget: some({
      backupID: text,
      targetTime: text,
      targetLSN: text.regex(/^[0-9A-F]{1,8}\/[0-9A-F]{1,8}$/i, 'use an LSN such as "0/3000060"'),
      targetName: text,
      targetXID: text,
      targetImmediate: flag,
      targetTLI: text.regex(/^(latest|[1-9]\d*)$/, 'use "latest" or a timeline, such as "2"'),
    }),
  }),
});

const postgresql = some({
  parameters: textMap,
  shared_preload_libraries: texts,
  pg_hba: texts,
  pg_ident: texts,
  ldap: some({ server: text, bindAsAuth: anyMap, bindSearchAuth: anyMap }),
  extensions: namedList({ image: some({ reference: text }) }),
  syncReplicaElectionConstraint: some({ enabled: flag, nodeLabelsAntiAffinity: texts }),
  synchronous: some({
    dataDurability: z.enum(['required', 'preferred']),
    standbyNamesPre: texts,
    standbyNamesPost: texts,
    failoverQuorum: flag,
  }).extend({ number: count(1), method: z.enum(['any', 'first']) }),
});

const services = some({
  disabledDefaultServices: z.array(z.enum(['ro', 'r'])),
  additional: z.array(
    z.looseObject({
      selectorType: z.enum(['rw', 'ro', 'r']),
      serviceTemplate: some({ spec: some({ selector: anyMap }) }).extend({ metadata: reference }),
    }),
  ),
});

export const cluster = z.looseObject({
  metadata,
  spec: some({
    imageName: text,
    imageCatalogRef: z.looseObject({ ...catalog, major: count(13) }),
    imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    inheritedMetadata: tags,
    logLevel,
    storage,
    walStorage: storage,
    tablespaces: namedList({ storage }),
    ephemeralVolumeSource: anyMap,
    ephemeralVolumesSizeLimit: some({ temporaryData: amount }),
    resources: some({ requests: amounts, limits: amounts }),
    affinity: some({
      tolerations: z.array(toleration),
      podAntiAffinityType: z.enum(['preferred', 'required']),
    }),
    enablePDB: flag,
    primaryUpdateStrategy: z.enum(['unsupervised', 'supervised']),
    primaryUpdateMethod: z.enum(['switchover', 'restart']),
    primaryLease: z.record(text, count(1)),
    minSyncReplicas: count(0),
    maxSyncReplicas: count(0),
    postgresql,
    podSelectorRefs: namedList({}),
    replicationSlots: some({
      highAvailability: some({ enabled: flag, synchronizeLogicalDecoding: flag }),
    }),
    bootstrap,
    externalClusters: namedList({
      connectionParameters: textMap,
      barmanObjectStore: anyMap,
      plugin: some(plugin),
    }),
    replica: some({ enabled: flag, primary: text, self: text, promotionToken: text }).extend({
      source: text,
    }),
    plugins: namedList(plugin),
    backup: some({ barmanObjectStore: anyMap, retentionPolicy: text }),
    env: namedList({ value: text }),
    managed: some({
      roles: namedList({
        ensure,
        login: flag,
        connectionLimit: count(-1),
        passwordSecret: reference,
        disablePassword: flag,
      }),
      services,
    }),
    enableSuperuserAccess: flag,
    superuserSecret: reference,
    serviceAccountName: text,
    serviceAccountTemplate: anyMap,
    certificates: some({
      serverCASecret: text,
      serverTLSSecret: text,
      clientCASecret: text,
      replicationTLSSecret: text,
      serverAltDNSNames: texts,
    }),
  }).extend({ instances: count(1) }),
});
export type Cluster = z.output<typeof cluster>;

export const pooler = z.looseObject({
  metadata,
  spec: some({
    type: z.enum(['rw', 'ro', 'r']),
    instances: count(0),
    monitoring: some({ enablePodMonitor: flag, tls: some({ enabled: flag }) }),
  }).extend({
    cluster: reference,
    pgbouncer: some({
      poolMode: z.enum(['session', 'transaction']),
      parameters: textMap,
      paused: flag,
      pg_hba: texts,
      image: text,
      imageCatalogRef: z.looseObject({ ...catalog, key: name }),
      authQuery: text,
      authQuerySecret: reference,
      serverTLSSecret: reference,
      clientTLSSecret: reference,
    }),
  }),
});
export type Pooler = z.output<typeof pooler>;

const foreign = { ensure, options: namedList({}), usage: namedList({}) };

export const database = z.looseObject({
  spec: some({
    ...locale,
    ensure,
    databaseReclaimPolicy: z.enum(['delete', 'retain']),
    extensions: namedList({ ensure }),
    schemas: namedList({ ensure }),
    fdws: namedList(foreign),
    servers: namedList({ ...foreign, fdw: text }),
  }).extend({ cluster: reference, name, owner: name }),
});
export type Database = z.output<typeof database>;

export const scheduledBackup = z.looseObject({
  spec: some({
    method: z.enum(['barmanObjectStore', 'volumeSnapshot', 'plugin']),
    pluginConfiguration: reference,
    backupOwnerReference: z.enum(['none', 'self', 'cluster']),
    target: z.enum(['primary', 'prefer-standby']),
    immediate: flag,
    suspend: flag,
  }).extend({ cluster: reference, schedule: text }),
});
export type ScheduledBackup = z.output<typeof scheduledBackup>;

const COMPRESSIONS = ['bzip2', 'gzip', 'lz4', 'snappy'] as const;
const encryption = z.enum(['AES256', 'aws:kms']);

export const objectStore = z.looseObject({
  spec: some({
    retentionPolicy: text.regex(/^[1-9]\d*[dwm]$/, 'use a span such as "30d", "8w" or "6m"'),
    instanceSidecarConfiguration: some({
      logLevel,
      env: namedList({ value: text }),
      additionalContainerArgs: texts,
    }),
  }).extend({
    configuration: some({
      endpointURL: text,
      s3Credentials: anyMap,
      googleCredentials: anyMap,
      azureCredentials: anyMap,
      data: some({ compression: z.enum(COMPRESSIONS), encryption, jobs: count(1) }),
      wal: some({
        compression: z.enum([...COMPRESSIONS, 'xz', 'zstd']),
        encryption,
        maxParallel: count(1),
      }),
    }).extend({
      destinationPath: text.regex(/^(s3|gs|https?):\/\/\S+$/, 'use a URL such as "s3://backups/a"'),
    }),
  }),
});
export type ObjectStore = z.output<typeof objectStore>;
