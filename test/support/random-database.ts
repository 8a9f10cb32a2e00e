import { type Dice, key, resources, placement, workload, configMap } from './random-parts';

const server = ({ some, text }: Dice) => ({
  host: 'old.example.org',
  user: text(),
  ...some({
    port: 5433,
    database: text(),
    sslMode: 'require',
    password: key('password'),
    sslCert: key('tls.crt'),
    sslKey: key('tls.key'),
    sslRootCert: key('ca.crt'),
  }),
});
const checks = ({ text }: Dice) => [
  'SELECT true',
  { sql: `SELECT $x$${text()}$x$ <> ''`, database: text() },
];
const recovery = (dice: Dice) => ({
  to: dice.pick<unknown>(
    'latest',
    { time: dice.pick('2026-12-24T18:04:00Z', '2026-12-24 19:04+01') },
    { backup: '20261224T030000' },
    { lsn: '0/3000060' },
    { before: '0/3000060' },
    { name: dice.text(), backup: '20261224T030000' },
  ),
  ...dice.some({
    checks: checks(dice),
    acceptArchiveEnd: dice.pick<unknown>(true, '000000010000000000000003'),
    timeoutMinutes: 30,
    physicalChecks: dice.pick('before', 'after'),
  }),
});

function firstData(
  dice: Dice,
  major: number,
  stores: Record<string, any>,
  source?: string,
): object {
  const { some, pick, text, flag } = dice;
  const sql = [`SELECT $$${text()}$$`];
  const providers = [
    {},
    ...(major >= 17
      ? [
          { localeProvider: 'icu', icuLocale: 'en' },
          { localeProvider: 'builtin', builtinLocale: 'C' },
        ]
      : []),
  ];
  const initdb = {
    ...pick(...providers),
    ...some({
      encoding: 'UTF8',
      locale: 'C',
      localeCollate: 'C',
      localeCType: 'C',
      dataChecksums: flag(),
      walSegmentSize: 32,
      sql,
      postgresSql: sql,
      templateSql: sql,
    }),
  };
  const secret = stores.other.kind === 'in-cluster' ? {} : some({ credentialsSecret: 'reader' });
  const archive = { store: 'other', serverName: 'legacy', ...some({ path: 'old' }), ...secret };
  const load = {
    kind: 'import',
    from: server(dice),
    ...some({ schemaOnly: flag(), pgDumpOptions: ['--jobs=2'], pgRestoreOptions: ['--jobs=2'] }),
  };
  const standby = pick<object>(
    { server: server(dice) },
    { archive },
    { server: server(dice), archive },
  );
  return pick<object>(
    {},
    { initdb },
    { initdb, load: { ...load, databases: [text()], sql } },
    { load: { ...load, type: 'monolith', databases: ['a', 'b'], roles: ['*'] } },
    { load: { kind: 'pg_basebackup', from: server(dice), quiet: flag() } },
    { standbyOf: { ...standby, promoted: flag() } },
    { copyOf: { archive, ...recovery(dice), ...secret, ...some({ id: 'again' }) } },
    ...(source
      ? Array(4).fill({
          copyOf: {
            database: source,
            ...recovery(dice),
            ...some({ from: source, keepCredentials: true }),
          },
        })
      : []),
  );
}

function history(dice: Dice, name: string, upgradeTo?: number): object {
  const { some, pick, flag, int } = dice;
  const entries = ['first', 'second', 'third'].slice(0, int(0, 3)).map((id) => ({
    id,
    mode: pick('switch', 'in-place'),
    ...recovery(dice),
    ...some({ from: name, rehearse: flag(), pause: flag() }),
  }));
  if (upgradeTo && flag()) return { restores: [...entries, { id: 'upgrade', upgradeTo }] };
  if (!entries.some(({ mode }) => mode === 'switch')) return { restores: entries };
  return pick<object>(
    { restores: entries },
    { restores: entries, retire: [name] },
    { restores: [...entries, { id: 'back', backTo: name, timeoutMinutes: 10 }] },
  );
}

function backup(dice: Dice, stores: Record<string, any>): object {
  const { some, pick, flag } = dice;
  const schedule = () =>
    pick(
      '0 3 * * *',
      '0 30 2 * * 0',
      '@daily',
      '15 1 * * 5-7',
      '0 4 1 JAN,jul *',
      '0 */6 * * mon-sun',
    );
  const transfer = (...more: string[]) =>
    some({
      compression: pick('none', 'gzip', 'bzip2', 'lz4', 'snappy', ...more),
      encryption: pick('AES256', 'aws:kms'),
      parallel: 8,
    });
  return {
    store: 'main',
    ...some({
      schedule: schedule(),
      retention: pick('30d', '8w', '6m'),
      target: pick('primary', 'prefer-standby'),
      schedules: {
        weekly: { schedule: schedule(), ...some({ target: 'prefer-standby', suspend: flag() }) },
      },
      credentialsSecret: stores.main.kind === 'in-cluster' ? undefined : 'own-keys',
      wal: transfer('xz', 'zstd'),
      data: transfer(),
      sidecarResources: resources(dice),
      beforeChange: flag(),
    }),
  };
}

/** The same database, as if it had existed first. */
function adopting({ some, flag }: Dice, name: string, settings: Record<string, any>): object {
  const { backup, restores = [], databases = {} } = settings;
  const archive = { path: `existing/${name}`, serverName: 'v2', earlier: [name] };
  const adopted = {
    cluster: name,
    archive: backup ? { ...archive, ...some({ objectStore: `${name}-bucket` }) } : undefined,
    clientsMoved: restores.length > 0 || flag(),
    schedules: backup.schedules ? { weekly: `${name.slice(0, 20)}-sundays` } : {},
    databases: Object.fromEntries(Object.keys(databases).map((key) => [key, `${name}-extra`])),
    ...some({
      serverCaSecret: 'server-ca',
      clientCaSecret: 'client-ca',
      schedule: `${name.slice(0, 20)}-nightly`,
      poolers: { pool: `${name}-bouncer` },
      spec: { serviceAccountTemplate: { metadata: { annotations: { role: 'backups' } } } },
    }),
  };
  return { ...settings, adopted };
}

export function database(...given: Parameters<typeof newDatabase>): Record<string, any> {
  const [dice, name] = given;
  const settings = newDatabase(...given);
  const hasPast = ['initdb', 'load', 'standbyOf', 'copyOf'].some((key) => key in settings);
  return hasPast ? settings : adopting(dice, name, settings);
}

const drill = (dice: Dice) =>
  dice.some({
    physicalChecks: dice.flag(),
    window: '3d',
    checks: checks(dice),
    minimumLifetime: '7d',
    storage: '30Gi',
    storageClass: 'slow',
    resources: resources(dice),
    placement: placement(dice),
    timeoutMinutes: 30,
    overdueAfter: '8d',
    overrides: { Cluster: { spec: { description: dice.text() } } },
  });

function newDatabase(
  dice: Dice,
  name: string,
  major: number,
  stores: Record<string, any>,
  source?: string,
): Record<string, any> {
  const { some, pick, flag, text, int } = dice;
  const instances = int(1, 4);
  const password = (role: string) =>
    pick<unknown>('generated', { config: `db:${role}` }, { secret: `${name}-given-${role}` });
  const volume = (size: string) =>
    pick<unknown>(
      size,
      { size, ...some({ storageClass: 'fast', selector: { use: 'pg' } }) },
      { size, growTo: '1Ti' },
    );
  const listed = ['citext', { name: 'hstore', ...some({ version: '1.8', schema: text() }) }];
  // A database whose name has a space can be given neither extensions nor schemas.
  const extensions = pick(listed, undefined);
  const named = (words: string) => (extensions ? words.replaceAll(' ', '_') : words);
  const first: any = firstData(dice, major, stores, source);
  const archived = source === undefined || flag();
  const snapshots = { className: 'csi', ...some({ keep: 3, standbysAbove: '50Gi' }) };
  const altNames = some({ altNames: ['db.example.org'] });
  // One that may be copied is never upgraded, since its copy can name its first archive.
  const upgradeTo = source === undefined ? undefined : major;
  return {
    namespace: pick('shop', 'staging'),
    postgres: pick<unknown>(major, `${major}.24`),
    instances,
    storage: volume('20Gi'),
    backup: archived && { ...backup(dice, stores), ...(!first.standbyOf && some({ snapshots })) },
    ...first,
    ...(extensions && { database: 'unlike_its_source' }),
    ...(archived && first.standbyOf?.promoted !== false && history(dice, name, upgradeTo)),
    ...(archived &&
      some({
        objectives: some({ recoveryPoint: '10m', recoveryTime: '1h' }),
        drill: major >= 14 && pick<unknown>(flag(), drill(dice)),
      })),
    ...some({
      image: pick<unknown>(
        `registry.example.org/pg:${major}.24-x`,
        { registry: 'registry.example.org/', ...some({ name: 'pg', tag: `${major}` }) },
        { catalog: 'images', ...some({ kind: 'ClusterImageCatalog' }) },
        ...(extensions ? [{ postgis: '3.6' }, { timescaledb: '2.20' }] : []),
      ),
      walStorage: volume('4Gi'),
      resources: resources(dice),
      placement: {
        ...placement(dice),
        ...some({ spread: pick('preferred', 'required', 'none'), zones: flag() }),
      },
      parameters: some({
        max_connections: 200,
        shared_buffers: '256MB',
        max_wal_size: '2GB',
        jit: flag(),
        'app.note': text(),
      }),
      preloadLibraries: ['pg_stat_statements'],
      pgHba: ['hostssl all all 10.0.0.0/8 scram-sha-256'],
      pgIdent: ['staff alice app'],
      ldap: {
        server: 'ldap.example.org',
        ...some({ port: 636, scheme: 'ldaps', tls: flag() }),
        ...pick<object>(
          { bindAsAuth: { prefix: 'cn=', suffix: ',dc=a' } },
          {
            bindSearchAuth: {
              baseDN: 'dc=a',
              bindDN: 'cn=b',
              bindPassword: { name: 'ldap', key: 'password' },
              ...pick<object>({ searchAttribute: 'uid' }, { searchFilter: '(uid=$username)' }),
            },
          },
        ),
      },
      synchronous:
        instances > 1
          ? {
              number: int(1, instances - 1),
              ...some({
                method: pick('any', 'first'),
                dataDurability: pick('required', 'preferred'),
                failoverQuorum: false,
              }),
            }
          : undefined,
      update: some({
        strategy: instances > 1 ? 'supervised' : 'unsupervised',
        method: pick('switchover', 'restart'),
      }),
      hibernate: flag(),
      env: { TZ: 'UTC', NOTE: text(), COUNT: 3 },
      podLabels: { tier: '0o14' },
      podAnnotations: { 'example.org/note': text() },
      logLevel: pick('error', 'warning', 'info', 'debug', 'trace'),
      queryConfigMaps: ['queries'],
      database: named(`db ${text()}`),
      owner: `owner ${text()}`,
      ownerPassword: password('owner'),
      superuser: pick(flag(), password('superuser')),
      adminKey: flag(),
      extensions,
      databases: {
        [named(text())]: some({
          owner: 'reader',
          extensions,
          schemas: extensions && [{ name: text(), owner: 'reader' }],
          template: 'template0',
          encoding: 'UTF8',
          locale: 'C',
          connectionLimit: 10,
        }),
      },
      services: {
        outside: some({
          to: pick('primary', 'replicas', 'any'),
          type: pick('ClusterIP', 'NodePort', 'LoadBalancer'),
          annotations: { note: text() },
        }),
      },
      tls: pick<object>(
        { kind: 'own-ca', ...altNames },
        {
          kind: 'cert-manager',
          issuer: { name: 'ca', ...some({ kind: 'ClusterIssuer' }) },
          ...altNames,
        },
        { kind: 'secrets', serverSecret: 'server', caSecret: 'ca' },
      ),
      checks: checks(dice),
      rollout: pick<unknown>('2026-12-24', { token: text(), ...some({ promote: `${name}-1` }) }),
      connections: {
        web: {
          namespace: 'web',
          secret: `${name}-db`,
          ...some({ pooler: 'pool', role: 'reader', caFile: '/ca', restart: flag() }),
        },
      },
      publications: {
        [text()]: pick<object>(
          { allTables: true },
          { tables: ['a.b', { name: text(), ...(major >= 15 && { columns: ['a'] }) }] },
        ),
      },
      subscriptions: first.load?.quiet
        ? undefined
        : { feed: { from: { ...server(dice), database: 'app' }, publication: text() } },
      protect: flag(),
      before: [configMap(`${name}-first`, dice)],
      overrides: { Cluster: { spec: { description: text(), stopDelay: 60 } } },
    }),
    roles: {
      reader: some({ password: password('reader') }),
      [text()]: some({
        password: false,
        login: flag(),
        superuser: flag(),
        createdb: flag(),
        createrole: flag(),
        replication: flag(),
        bypassrls: flag(),
        inherit: flag(),
        inRoles: ['pg_monitor'],
        connectionLimit: pick(-1, 5),
        comment: text(),
        ensure: pick('present', 'absent'),
      }),
    },
    poolers: {
      pool: {
        ...workload(dice, 'pgbouncer'),
        ...some({
          type: pick('rw', 'ro', 'r'),
          instances: 2,
          poolMode: pick('session', 'transaction'),
          parameters: { max_client_conn: 500 },
        }),
      },
    },
  };
}
