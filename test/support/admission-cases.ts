// Overrides that CloudNativePG's own admission refuses, each beside one that it admits.
// The unit tests hold Keelson to them, and the end-to-end tests hold the real webhooks to them.

interface AdmissionCase {
  readonly kind: string;
  /** Below `overrides.<kind>.spec`. */
  readonly path: string;
  readonly says: string;
  readonly bad: object;
  readonly good: object;
}

/** Gives the database an object of each kind. */
export const ADMISSION_SETTINGS = { poolers: { rw: {} }, databases: { reports: {} } };

const cases = (kind: string, rows: [string, string, object, object][]): AdmissionCase[] =>
  rows.map(([path, says, bad, good]) => ({ kind, path, says, bad, good }));

const parameters = (given: object, rest = {}) => ({ ...rest, postgresql: { parameters: given } });
const parameter = (
  name: string,
  says: string,
  bad: string,
  good: string,
  rest = {},
): [string, string, object, object] => [
  `postgresql.parameters.${name}`,
  says,
  parameters({ [name]: bad }, rest),
  parameters({ [name]: good }, rest),
];
const synchronous = (more: object, rest = {}) => ({
  instances: 3,
  ...rest,
  postgresql: { synchronous: { method: 'any', number: 1, ...more } },
});
const initdb = (given: object) => ({ bootstrap: { initdb: given } });
const role = (given: object) => ({ managed: { roles: [{ name: 'reader', ...given }] } });
const service = (name: string, spec = {}) => ({
  managed: {
    services: {
      additional: [{ selectorType: 'rw', serviceTemplate: { metadata: { name }, spec } }],
    },
  },
});
const tablespaces = (...names: string[]) => ({
  tablespaces: names.map((name) => ({ name, storage: { size: '1Gi' } })),
});
const remote = (name: string) => ({ name, connectionParameters: { host: 'old' } });
const ldap = (given: object) => ({ postgresql: { ldap: given } });
const plugin = (isWALArchiver: boolean) => ({
  plugins: [{ name: 'other.example.org', isWALArchiver }],
});
const decoding = (sync_replication_slots: string) =>
  parameters(
    { sync_replication_slots, hot_standby_feedback: 'on' },
    { replicationSlots: { highAvailability: { synchronizeLogicalDecoding: true } } },
  );
const hugePages = (request: string) => ({
  resources: { requests: { 'hugepages-2Mi': request }, limits: { 'hugepages-2Mi': '1Gi' } },
});
const hba = { pg_hba: ['host all all ${podselector:web} scram-sha-256'] };

export const ADMISSION_CASES = [
  ...cases('Cluster', [
    [
      'imageName',
      'has no tag',
      { imageName: 'example.org/pg:latest' },
      { imageName: 'example.org/pg:17' },
    ],
    [
      'imageName',
      'has no tag',
      { imageName: 'example.org/pg:12.1' },
      { imageName: 'example.org:5000/pg:17.1-x' },
    ],
    ['instances', '0 is not allowed', { instances: 0 }, { instances: 2 }],
    ['instance', 'did you mean "instances"?', { instance: 2 }, { instances: 2 }],
    ['storage', 'has no size', { storage: { size: null } }, { storage: { size: '1G' } }],
    [
      'storage.size',
      '"20GB" is not a quantity',
      { storage: { size: '20GB' } },
      { storage: { size: '2e10' } },
    ],
    [
      'resources',
      'above its limit',
      { resources: { limits: { cpu: '50m' } } },
      { resources: { limits: { cpu: '100m' } } },
    ],
    ['resources', 'equal to its limit', hugePages('512Mi'), hugePages('1024Mi')],
    [
      'postgresql.parameters.archive_command',
      'use "backup"',
      parameters({ archive_command: 'true' }),
      parameters({ archive_timeout: '1min' }),
    ],
    parameter('shared_buffers', 'write "256MB"', '256Mi', '256MB'),
    parameter('shared_buffers', 'more than the memory', '513MB', '512MB'),
    parameter('shared_buffers', 'write "131072kB"', '16384', '131072kB'),
    parameter('wal_level', 'neither archiving nor replicas', 'minimal', 'replica'),
    parameter('wal_level', 'use one of', 'archive', 'logical'),
    parameter('wal_log_hints', 'rejoining', 'off', 'true', { instances: 2 }),
    parameter('hot_standby_feedback', 'use true or false', 'enabled', 'yes'),
    parameter('min_wal_size', 'not below max_wal_size', '1GB', '1023'),
    parameter('max_wal_size', 'would fill the WAL volume', '2GB', '2047MB', {
      walStorage: { size: '2Gi' },
    }),
    ['postgresql.parameters.sync_replication_slots', 'needs it', decoding('off'), decoding('on')],
    [
      'postgresql.synchronous.number',
      'needs 4 instances',
      synchronous({ number: 3 }),
      synchronous({ number: 3, standbyNamesPre: ['a'] }),
    ],
    [
      'postgresql.synchronous',
      'named standbys',
      synchronous({ standbyNamesPre: ['a'], dataDurability: 'preferred' }),
      synchronous({ dataDurability: 'preferred' }),
    ],
    [
      'postgresql.synchronous.failoverQuorum',
      'raise "number"',
      synchronous({ standbyNamesPre: ['a'], failoverQuorum: true }),
      synchronous({ failoverQuorum: true }),
    ],
    [
      'maxSyncReplicas',
      'cannot go with',
      synchronous({}, { maxSyncReplicas: 1 }),
      { instances: 3, maxSyncReplicas: 1 },
    ],
    ['maxSyncReplicas', 'do not fit', { maxSyncReplicas: 1 }, { maxSyncReplicas: 0 }],
    [
      'postgresql.syncReplicaElectionConstraint',
      'no labels',
      { postgresql: { syncReplicaElectionConstraint: { enabled: true } } },
      { postgresql: { syncReplicaElectionConstraint: { enabled: false } } },
    ],
    [
      'primaryUpdateStrategy',
      'needs a replica',
      { primaryUpdateStrategy: 'supervised' },
      { primaryUpdateStrategy: 'supervised', instances: 2 },
    ],
    [
      'primaryLease',
      'keep lease',
      { primaryLease: { leaseDurationSeconds: 10 } },
      { primaryLease: { leaseDurationSeconds: 11 } },
    ],
    [
      'bootstrap',
      'only one',
      { bootstrap: { pg_basebackup: { source: 'old' } }, externalClusters: [remote('old')] },
      { externalClusters: [remote('old')] },
    ],
    [
      'bootstrap.initdb.icuLocale',
      'needs localeProvider',
      initdb({ icuLocale: 'en' }),
      initdb({ icuLocale: 'en', localeProvider: 'icu' }),
    ],
    [
      'bootstrap.initdb.walSegmentSize',
      'use one of',
      initdb({ walSegmentSize: 24 }),
      initdb({ walSegmentSize: 32 }),
    ],
    [
      'externalClusters',
      'twice',
      { externalClusters: [remote('a'), remote('a')] },
      { externalClusters: [remote('a'), remote('b')] },
    ],
    [
      'externalClusters[0]',
      'leads nowhere',
      { externalClusters: [{ name: 'a' }] },
      { externalClusters: [remote('a')] },
    ],
    [
      'externalClusters[0].name',
      'folder',
      { externalClusters: [remote('a/b')] },
      { externalClusters: [remote('a-b')] },
    ],
    [
      'replica.source',
      'not in externalClusters',
      { replica: { enabled: false, source: 'a' } },
      { replica: { enabled: false, source: 'a' }, externalClusters: [remote('a')] },
    ],
    ['plugins', 'only one may', plugin(true), plugin(false)],
    [
      'backup.barmanObjectStore',
      'cannot go with the plugin',
      {
        backup: {
          barmanObjectStore: {
            destinationPath: 's3://a',
            s3Credentials: { inheritFromIAMRole: true },
          },
        },
      },
      { backup: { target: 'primary' } },
    ],
    [
      'env[0]',
      'reserved',
      { env: [{ name: 'pgtz', value: 'UTC' }] },
      { env: [{ name: 'TZ', value: 'UTC' }] },
    ],
    ['managed.roles[0]', 'reserved', role({ name: 'pg_reader' }), role({ name: 'pgreader' })],
    [
      'managed.roles[0].disablePassword',
      'cannot go with',
      role({ disablePassword: true, passwordSecret: { name: 'a' } }),
      role({ disablePassword: true }),
    ],
    ['managed.services.additional', 'is taken', service('orders-any'), service('orders-lb')],
    [
      'managed.services.additional',
      'has a selector',
      service('lb', { selector: { a: 'b' } }),
      service('lb', { type: 'NodePort' }),
    ],
    [
      'managed.services.disabledDefaultServices[0]',
      '"rw" is not allowed',
      { managed: { services: { disabledDefaultServices: ['rw'] } } },
      { managed: { services: { disabledDefaultServices: ['ro'] } } },
    ],
    [
      'certificates',
      'excludes serverAltDNSNames',
      { certificates: { serverTLSSecret: 'a' } },
      { certificates: { serverTLSSecret: 'a', serverAltDNSNames: null } },
    ],
    [
      'serviceAccountTemplate',
      'override the ServiceAccount',
      { serviceAccountTemplate: { metadata: {} } },
      { serviceAccountTemplate: null },
    ],
    [
      'affinity.tolerations[0]',
      'has no key',
      { affinity: { tolerations: [{ effect: 'NoSchedule' }] } },
      { affinity: { tolerations: [{ operator: 'Exists' }] } },
    ],
    ['tablespaces[0].name', 'no "pg_"', tablespaces('pg_cold'), tablespaces('cold')],
    ['tablespaces', 'twice', tablespaces('cold', 'Cold'), tablespaces('cold', 'warm')],
    ['postgresql.ldap', 'has no server', ldap({ port: 389 }), ldap({ server: 'ldap' })],
    [
      'postgresql.ldap',
      'has both',
      ldap({ server: 'a', bindAsAuth: {}, bindSearchAuth: {} }),
      ldap({ server: 'a', bindAsAuth: {} }),
    ],
    [
      'postgresql.pg_hba[0]',
      'podSelectorRefs',
      { postgresql: hba },
      {
        postgresql: hba,
        podSelectorRefs: [{ name: 'web', selector: { matchLabels: { a: 'b' } } }],
      },
    ],
    [
      'postgresql.extensions[0]',
      'has no image',
      { postgresql: { extensions: [{ name: 'a' }] } },
      { postgresql: { extensions: [{ name: 'a', image: { reference: 'example.org/a:1' } }] } },
    ],
  ]),
  ...cases('Pooler', [
    [
      'pgbouncer.parameters.pool_mode',
      'use "poolMode"',
      { pgbouncer: { parameters: { pool_mode: 'session' } } },
      { pgbouncer: { parameters: { max_client_conn: '9' } } },
    ],
    [
      'pgbouncer',
      'or neither',
      { pgbouncer: { authQuery: 'SELECT 1' } },
      { pgbouncer: { authQuery: 'SELECT 1', serverTLSSecret: { name: 'a' } } },
    ],
    [
      'pgbouncer.poolMode',
      'use one of',
      { pgbouncer: { poolMode: 'statement' } },
      { pgbouncer: { poolMode: 'transaction' } },
    ],
  ]),
  ...cases('Database', [
    ['name', 'belongs to PostgreSQL', { name: 'template1' }, { name: 'template2' }],
    [
      'schemas',
      'twice',
      { schemas: [{ name: 'a' }, { name: 'a' }] },
      { schemas: [{ name: 'a' }, { name: 'b' }] },
    ],
    [
      'servers[0]',
      'needs the wrapper',
      { servers: [{ name: 'a', fdw: 'b' }] },
      { servers: [{ name: 'a', fdw: 'b' }], fdws: [{ name: 'b' }] },
    ],
    [
      'builtinLocale',
      'needs localeProvider',
      { builtinLocale: 'C' },
      { builtinLocale: 'C', localeProvider: 'builtin' },
    ],
  ]),
  ...cases('ScheduledBackup', [
    ['schedule', 'would never run', { schedule: '0 0 25 * * *' }, { schedule: '@every 12h' }],
    ['schedule', 'Sunday as 0', { schedule: '0 0 3 * * 7' }, { schedule: '0 0 3 * * SUN' }],
    [
      'schedule',
      'write "0 0 3 * * 6,0"',
      { schedule: '0 0 3 * * sat-sun' },
      { schedule: '@weekly' },
    ],
  ]),
  ...cases('ObjectStore', [
    [
      'configuration.serverName',
      'refused by the plugin',
      { configuration: { serverName: 'a' } },
      { configuration: { tags: { a: 'b' } } },
    ],
    [
      'configuration.data.compression',
      '"zstd" is not allowed',
      { configuration: { data: { compression: 'zstd' } } },
      { configuration: { wal: { compression: 'zstd' } } },
    ],
    ['retentionPolicy', 'use a span', { retentionPolicy: '1y' }, { retentionPolicy: '12m' }],
    [
      'instanceSidecarConfiguration.additionalContainerArgs',
      '--log-level',
      { instanceSidecarConfiguration: { additionalContainerArgs: ['--log-level=info'] } },
      { instanceSidecarConfiguration: { logLevel: 'info' } },
    ],
  ]),
];
