import { type Kind, orders } from './kind';

const IMAGES = 'cloudnative-pg/postgresql';
const wiki = (settings: object) => ({
  databases: {
    wiki: { namespace: 'shop', postgres: '17.10', storage: '5Gi', backup: false, ...settings },
  },
});
const coord = (settings: object = {}) => ({
  etcdOperator: { external: true },
  etcd: {
    coord: { namespace: 'infra', version: '3.6.17', storage: '4Gi', backup: false, ...settings },
  },
});
const edit = (before: object, after: object) => ({ before: orders(before), after: orders(after) });
const to = (settings: object) => ({ after: orders(settings) });
const role = (before: object, after: object) =>
  edit({ roles: { reports: before } }, { roles: { reports: after } });
const disks = (...sources: [node: string, source: object][]) => ({
  after: {
    staticVolumes: {
      san: {
        volumes: Object.fromEntries(
          sources.map(([node, source], at) => [`pg-${at}`, { size: '20Gi', node, source }]),
        ),
      },
    },
  },
});
const lun = (lun: number, portal = '192.0.2.10:3260') => ({
  kind: 'iscsi',
  portal,
  iqn: 'iqn.2026-01.org.example:pg',
  lun,
});
const local = (path: string) => ({ kind: 'local', path });
const store = (settings: object) => ({ stores: { main: settings } });
const flux = (substitute: object, settings: object) => ({
  gitops: { kind: 'flux', substitute },
  ...store(settings),
});
const second = (bucket: string, endpoint: string) => ({
  after: { stores: { second: { kind: 's3', bucket, endpoint, credentialsSecret: 'keys' } } },
});
const standby = (settings: object = {}) => ({
  standbyOf: { archive: { store: 'main', path: 'old', serverName: 'orders' }, ...settings },
  ownerPassword: { secret: 'orders-login' },
});
const image = (tag: string, more: object = {}) => ({ image: `${IMAGES}:${tag}`, ...more });
const GERMAN = { initdb: { locale: 'de_DE.UTF-8' } };
const LOAD_BALANCER = { services: { public: { type: 'LoadBalancer' } } };
const withScheme = (scheme: string) => ({
  services: {
    public: {
      type: 'LoadBalancer',
      annotations: { 'service.beta.kubernetes.io/aws-load-balancer-scheme': scheme },
    },
  },
});

export const OTHERS: Record<string, Kind> = {
  'instances 3 to 1': {
    says: /deletes \d replicas?, volumes included/,
    alike: [
      edit({ instances: 5 }, {}),
      { ...edit({ placement: { spread: 'required' } }, {}), says: /may come to share a node/ },
      { ...edit({ placement: { zones: true } }, {}), says: /may come to share a zone/ },
      { ...to({ overrides: { Cluster: { spec: { enablePDB: false } } } }), says: /Draining/ },
      {
        ...edit({ poolers: { rw: { instances: 2 } } }, { poolers: { rw: {} } }),
        says: /down whenever that one is/,
      },
      {
        ...to({ overrides: { Cluster: { spec: { failoverDelay: 600 } } } }),
        says: /stays down for 600 s/,
      },
      to({ instances: 1, restores: [{ id: 'undo', to: 'latest' }] }),
    ],
    valid: [to({ instances: 5 }), to({ placement: { spread: 'required' } })],
  },
  'synchronous replication removed': {
    // Commits wait for a replica by default, so only `false` removes that now.
    says: /weaker guarantee/,
    after: orders({ synchronous: false }),
    alike: [
      to({ synchronous: { number: 1, dataDurability: 'preferred' } }),
      to({ synchronous: { number: 1, failoverQuorum: false } }),
      edit({ instances: 5, synchronous: { number: 2 } }, { instances: 5 }),
    ],
    valid: [edit({ synchronous: { number: 1 } }, {}), edit({ synchronous: false }, {})],
  },
  'placement.nodes fewer than instances': {
    says: /capped to \d/,
    before: orders({ placement: { nodes: ['node-a', 'node-b', 'node-c'] } }),
    after: orders({
      placement: { nodes: ['node-a', 'node-b'] },
      synchronous: { number: 1, dataDurability: 'preferred' },
    }),
    alike: [to({ placement: { nodes: ['node-a'] } })],
    valid: [to({ placement: { nodes: ['node-a', 'node-b', 'node-c', 'node-d'] } })],
  },
  'etcd members 3 to 1': {
    says: /deleted with their volumes/,
    alike: [
      { before: coord({ members: 5 }), after: coord() },
      {
        before: coord(),
        after: coord({ options: { quotaBackendBytes: 2 ** 28 } }),
        says: /lower quota/,
      },
    ],
    valid: [{ before: coord(), after: coord({ members: 5 }) }],
  },
  'standby promoted': {
    says: /promoted, which cannot be undone/,
    alike: [edit(standby(), standby({ promoted: true }))],
    valid: [edit(standby({ promoted: true }), { ...standby({ promoted: true }), instances: 5 })],
  },
  'logical database renamed': {
    says: /renames nothing/,
    alike: [
      edit({ databases: { a: {}, b: {} } }, { databases: { a: {}, B: {} } }),
      { ...to({ databases: { app: { connectionLimit: 0 } } }), says: /no connection at all/ },
      {
        ...edit({ databases: { a: {} } }, { databases: { a: { owner: 'reports' } } }),
        says: /gets the owner reports/,
      },
      {
        ...edit({ databases: { a: {} } }, { databases: { a: { connectionLimit: 0 } } }),
        says: /takes no connection at all/,
      },
    ],
    valid: [
      edit({ databases: { a: {} } }, { databases: { a: {}, b: {} } }),
      edit({ databases: { a: {} } }, { extensions: ['citext'] }),
    ],
  },
  'pooler removed': {
    says: /ends every connection/,
    alike: [
      edit({ poolers: { rw: {} } }, { poolers: { main: {} } }),
      {
        ...edit({ poolers: { rw: {} } }, { poolers: { rw: { type: 'ro' } } }),
        says: /clients that write through it fail/,
      },
      {
        ...edit({ poolers: { rw: {} } }, { restores: [{ id: 'undo', to: 'latest' }] }),
        says: /orders-pooler-rw is removed/,
      },
    ],
    valid: [edit({ poolers: { rw: {} } }, { poolers: { rw: { instances: 2 }, more: {} } })],
  },
  'Service removed': {
    says: /cuts off .*address is given back/,
    alike: [
      edit(LOAD_BALANCER, { services: { public: {} } }),
      {
        ...edit(withScheme('internal'), withScheme('internet-facing')),
        says: /may be the internet/,
      },
      {
        ...to({
          poolers: { rw: {} },
          overrides: { Pooler: { spec: { serviceTemplate: { spec: { type: 'LoadBalancer' } } } } },
        }),
        says: /open from outside the cluster/,
      },
      { ...to(LOAD_BALANCER), says: /open from outside the cluster/ },
      {
        ...edit({ services: { a: {} } }, { services: { a: { to: 'replicas' } } }),
        says: /leads to other pods/,
      },
      {
        ...edit({ tls: { kind: 'own-ca', altNames: ['db.example.org'] } }, {}),
        says: /no longer holds db.example.org/,
      },
      {
        ...edit({ connections: { web: { namespace: 'shop', secret: 'db' } } }, {}),
        says: /can lose their database/,
      },
    ],
    valid: [to({ services: { reports: { to: 'replicas' } } })],
  },
  'role made absent': {
    says: /is dropped, which ends its logins/,
    alike: [
      to({ roles: { old: { ensure: 'absent' } } }),
      { ...role({}, { login: false }), says: /loses login/ },
      { ...role({ inRoles: ['pg_monitor'] }, {}), says: /loses membership of pg_monitor/ },
      { ...role({}, { connectionLimit: 0 }), says: /takes no connection at all/ },
      { ...to({ roles: { app: { connectionLimit: 1 } } }), says: /at most 1 connection,/ },
      { ...role({}, { inRoles: ['app'] }), says: /all that the owner may/ },
      { ...role({}, { inRoles: ['pg_read_all_data'] }), says: /read every table/ },
      { ...role({}, { superuser: true }), says: /as a superuser/ },
      { ...edit({ roles: { reports: {} } }, {}), says: /can still log in/ },
      { ...to({ superuser: true }), says: /can log in over the network/ },
      { ...to({ ownerPassword: { secret: 'other' } }), says: /gets the password in other/ },
    ],
    valid: [
      role({ connectionLimit: 5 }, { connectionLimit: 10, comment: 'For reports' }),
      edit({ roles: { reports: { ensure: 'absent' } } }, {}),
      to({ roles: { app: { createdb: true } } }),
      edit({ roles: { app: {} } }, {}),
    ],
  },
  'backups made yearly': {
    says: /Up to \d+ days pass between base backups/,
    alike: [
      to({ backup: { schedule: '@monthly' } }),
      to({ backup: { schedule: '0 * 1-3 * *' } }),
      edit({ backup: { retention: '3d' } }, { backup: { retention: '3d', schedule: '@weekly' } }),
      edit(
        { backup: { schedule: '@monthly', schedules: { daily: { schedule: '@daily' } } } },
        { backup: { schedule: '@monthly' } },
      ),
    ],
    valid: [
      to({ backup: { schedule: '30 4 * * 1-5' } }),
      to({ backup: { schedules: { archive: { schedule: '@yearly' } } } }),
    ],
  },
  'IAM role changed': {
    says: /archiving stops and WAL fills the volume/,
    alike: [
      { after: store({ credentialsSecret: 'other-keys' }) },
      to({ backup: { credentialsSecret: 'own-keys' } }),
    ],
    valid: [to({ backup: { wal: { compression: 'zstd' }, retention: '60d' } })],
  },
  'Flux variable moves the bucket': {
    says: /move from s3:\/\/backups\/.* to s3:/,
    alike: [
      {
        before: flux({ HOST: 'a.example.org' }, { endpoint: 'https://${HOST}' }),
        after: flux({ HOST: 'b.example.org' }, { endpoint: 'https://${HOST}' }),
      },
    ],
    valid: [
      {
        before: flux({ A: 'backups' }, { bucket: '${A}' }),
        after: flux({ B: 'backups' }, { bucket: '${B}' }),
      },
    ],
  },
  'one iSCSI LUN under two volumes': {
    says: /also belongs to the volume pg-/,
    alike: [
      disks(['a', lun(1)], ['a', lun(1, '192.0.2.10')]),
      disks(['a', local('/disks/one')], ['a', local('/disks//one/')]),
      disks(['a', local('/disks/one/wal')], ['a', local('/disks/one')]),
      { ...disks(['a', lun(1)], ['b', lun(1, '192.0.2.11')]), expect: 'warns' },
    ],
    valid: [
      disks(['a', lun(1)], ['b', lun(2)]),
      disks(['a', local('/disks/one')], ['b', local('/disks/one')], ['a', local('/disks/one2')]),
    ],
  },
  'extension named pgvector': {
    says: /databases\.orders\.extensions: "pgvector" .*write "vector"/,
    alike: [
      to({ extensions: ['pgvector'], image: 'example.org/own:17.10' }),
      { ...to({ databases: { a: { extensions: ['pg_trgrm'] } } }), says: /mean "pg_trgm"/ },
      { ...to({ extensions: ['postgis'] }), says: /set image: \{ postgis \}/ },
      { ...to({ extensions: ['adminpack'] }), says: /not in the standard image/ },
      { ...to({ extensions: ['auto_explain'] }), says: /is a library/ },
      { ...to(image('17.10-minimal-trixie', { extensions: ['vector'] })), says: /minimal image/ },
    ],
    valid: [
      to({ extensions: ['vector', 'uuid-ossp', 'cube', 'earthdistance'] }),
      { after: wiki({ extensions: ['pg_partman'], image: 'example.org/own:17.10' }) },
      {
        after: wiki({ postgres: '17.10', image: { postgis: '3.6.1' }, extensions: ['pgrouting'] }),
      },
    ],
  },
  'image moves to another distribution': {
    says: /may sort text differently/,
    alike: [
      edit(image('17.10', GERMAN), GERMAN),
      edit(image('17.10-standard-bookworm', { databases: { a: { locale: 'de_DE.UTF-8' } } }), {
        databases: { a: { locale: 'de_DE.UTF-8' } },
      }),
      edit(image('17.10-standard-bookworm', standby()), standby()),
      { ...to(image('17.10-minimal-trixie')), says: /lacks pgaudit, vector and every locale/ },
    ],
    valid: [
      edit(image('17.10-standard-bookworm'), {}),
      edit({ postgres: '17.9', ...GERMAN }, GERMAN),
    ],
  },
  'major upgrade from a tag that names no distribution': {
    says: /cannot also go from \w+ to \w+/,
    alike: [
      edit({ postgres: '16.10' }, image('17.10-5', { restores: [{ id: 'pg17', upgradeTo: 17 }] })),
    ],
    valid: [edit(image('17.9'), image('17.10-standard-bullseye'))],
  },
  'preload library that the standard image lacks': {
    says: /has no library "\w+", so PostgreSQL does not start/,
    alike: [
      to({ preloadLibraries: ['pg_stat_statement'] }),
      { after: wiki(image('17.10-minimal-trixie', { parameters: { 'pgaudit.log': 'ddl' } })) },
      {
        ...to({ parameters: { session_preload_libraries: 'safeupdate' } }),
        says: /every login fails/,
      },
    ],
    valid: [
      to({ preloadLibraries: ['$libdir/pg_prewarm', 'auth_delay', 'pg_failover_slots'] }),
      { after: wiki({ preloadLibraries: ['pg_partman_bgw'], image: 'example.org/own:17.10' }) },
    ],
  },
  'pg_stat_statements as an extension alone': {
    says: /does not work unless its library is preloaded/,
    alike: [
      to({ databases: { a: { extensions: ['pgaudit'] } } }),
      { after: wiki({ extensions: ['pg_cron'], image: 'example.org/own:17.10' }) },
      { ...to({ extensions: ['earthdistance', 'cube'] }), says: /needs "cube"/ },
    ],
    valid: [
      to({ extensions: ['pg_stat_statements'], parameters: { 'pg_stat_statements.max': 5000 } }),
    ],
  },
  'sidecar limit 128Mi': {
    says: /killed for memory during a base backup/,
    alike: [
      to({ backup: { sidecarResources: { limits: { memory: '200M' } } } }),
      {
        ...edit(
          { resources: { limits: { memory: '16Gi' } } },
          { resources: { limits: { memory: '1Gi' } } },
        ),
        says: /cut from 16Gi to 1Gi/,
      },
    ],
    valid: [to({ backup: { sidecarResources: { limits: { memory: '512Mi' } } } })],
  },
  'etcd without compaction': {
    // Keelson renders a default now, so only a retention of 0 turns it off.
    says: /without compaction/,
    after: coord({ options: { autoCompactionRetention: '0' } }),
    alike: [{ after: coord({ options: { autoCompactionRetention: '0h' } }) }],
    valid: [{ after: coord() }],
  },
  'the official postgres image': {
    says: /has no user 26.*postgresUID and postgresGID to (999|70)/,
    alike: [
      { after: wiki({ image: 'docker.io/library/postgres:17.10-alpine' }) },
      { after: wiki({ image: 'postgis/postgis:17-3.5' }) },
    ],
    valid: [
      {
        after: wiki({
          image: 'postgres:17.10',
          overrides: { Cluster: { spec: { postgresUID: 999, postgresGID: 999 } } },
        }),
      },
      { after: wiki({ image: 'registry.example.org/team/postgres:17.10' }) },
    ],
  },
  'two instances with one required synchronous replica': {
    says: /need every replica, so they wait/,
    alike: [
      to({ synchronous: { number: 2 } }),
      { after: wiki({ instances: 2, synchronous: { number: 1 } }) },
    ],
    valid: [edit({ instances: 5 }, { instances: 5, synchronous: { number: 2 } })],
  },
  'locale that the minimal image lacks': {
    says: /image has no locale/,
    alike: [
      {
        after: wiki(image('17.10-minimal-trixie', { databases: { a: { locale: 'en_US.utf8' } } })),
      },
      { after: wiki({ initdb: { localeCollate: 'de-DE' } }) },
      {
        after: wiki({ initdb: { encoding: 'UTF9' } }),
        expect: 'refused',
        says: /no encoding of a server/,
      },
      {
        after: wiki({ initdb: { ...GERMAN.initdb, encoding: 'LATIN1' } }),
        expect: 'refused',
        says: /does not match the locale/,
      },
    ],
    valid: [
      { after: wiki(GERMAN) },
      { after: wiki({ initdb: { encoding: 'ISO-8859-15', locale: 'de_DE@euro' } }) },
      { after: wiki(image('17.10-minimal-trixie', { initdb: { locale: 'C.UTF-8' } })) },
    ],
  },
  "bucket repeated in the endpoint's host": {
    says: /has the bucket in it/,
    alike: [
      second('wiki', 'https://s3.example.org/wiki'),
      second('wiki', 'https://wiki.nyc3.digitaloceanspaces.com'),
    ],
    valid: [
      second('minio', 'https://minio.example.org'),
      second('wiki', 'http://wiki.storage.svc.cluster.local:9000'),
    ],
  },
  'misspelt predefined role': {
    says: /inRoles: "pg_read_all" .*did you mean "pg_read_all_/,
    alike: [
      {
        ...to({ postgres: '16.10', roles: { reports: { inRoles: ['pg_maintain'] } } }),
        says: /no role that PostgreSQL 16 can grant/,
      },
      {
        ...to({ roles: { old: { ensure: 'absent' }, reports: { inRoles: ['old'] } } }),
        says: /is made absent/,
      },
      {
        ...to({ roles: { readers: {}, bi: { inRoles: ['raeders'] } } }),
        expect: 'warns',
        says: /did you mean "readers"/,
      },
    ],
    valid: [to({ roles: { reports: { inRoles: ['pg_read_all_data', 'pg_maintain', 'by_sql'] } } })],
  },
};
