// Valid environments in which every setting occurs, with text that is awkward to quote.
import fc from 'fast-check';
import type { EnvironmentFile } from 'keelson';
import { ALERT_NAMES } from '../../constructs/alerts';

const AWKWARD = ['on', '0o14', `it's "quoted"`, '$(whoami) $$', 'a: b # c', '1e3', 'null', 'ünï'];

/** Draws from fast-check's generator, so a failing case can be replayed from its seed. */
class Dice {
  constructor(private readonly draw: fc.GeneratorValue) {}
  int = (min: number, max: number): number => this.draw(fc.integer, { min, max });
  pick = <T>(...choices: T[]): T => choices[this.int(0, choices.length - 1)]!;
  flag = (): boolean => this.pick(false, true);
  text = (): string => this.pick(...AWKWARD);
  /** Each of the settings, or not. */
  some = (settings: Record<string, unknown>): Record<string, any> =>
    Object.fromEntries(
      Object.entries(settings).filter(([, value]) => value !== undefined && this.int(0, 2) > 0),
    );
}

const key = (name: string) => ({ secret: 'given', key: name });
const image = (name: string) => `registry.example.org/team/${name}:1.2`;

const resources = ({ some, pick }: Dice) =>
  some({
    requests: some({
      cpu: pick<unknown>('250m', 1, 0.5),
      memory: '1Gi',
      'ephemeral-storage': '1G',
    }),
    limits: some({ cpu: 2, memory: '1.5Gi', 'ephemeral-storage': '2G' }),
  });

const placement = ({ some }: Dice) =>
  some({
    nodeSelector: { 'example.org/disk': 'on' },
    nodes: ['node-1', 'node-2', 'node-3'],
    tolerations: [
      { operator: 'Exists' },
      { key: 'a', operator: 'Equal', value: 'b', effect: 'NoExecute', tolerationSeconds: 60 },
    ],
    priorityClassName: 'high',
  });

const probe = ({ some }: Dice) =>
  some({ initialDelaySeconds: 0, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 6 });
const probes = (dice: Dice, more = {}) =>
  dice.some({
    startup: { ...probe(dice), ...more },
    readiness: { ...probe(dice), ...more },
    liveness: { ...probe(dice), ...more },
  });
const workload = (dice: Dice, name: string) =>
  dice.some({ image: image(name), resources: resources(dice), placement: placement(dice) });
const noted = (kind: string, dice: Dice) => ({
  [kind]: { metadata: { annotations: { note: dice.text() } } },
});
const configMap = (name: string, dice: Dice, namespace?: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data: { text: dice.text() },
});

function store(dice: Dice, name: string, keyless: boolean): object {
  const { some, pick, flag } = dice;
  const shared = some({ path: pick('team/pg', '/a/') });
  const bucket = `${name}-backups`;
  return pick<object>(
    {
      kind: 's3',
      bucket,
      ...shared,
      credentialsSecret: 's3',
      ...some({
        endpoint: 'https://s3.example.org/',
        endpointCA: key('ca.crt'),
        region: 'eu-west-1',
        keys: some({ accessKeyId: 'id', secretAccessKey: 'key', sessionToken: 'token' }),
      }),
    },
    { kind: 's3', bucket, ...shared, iamRole: pick<unknown>(true, 'arn:aws:iam::1:role/pg') },
    {
      kind: 'gcs',
      bucket,
      ...shared,
      ...(keyless && flag() ? {} : { credentialsSecret: 'gcs' }),
      ...some({ credentialsKey: 'key.json', external: flag(), location: 'EU' }),
    },
    {
      kind: 'azure',
      account: 'acme',
      container: bucket,
      ...shared,
      ...pick<object>(
        { clientId: 'c0ffee' },
        {
          credentialsSecret: 'azure',
          ...some({
            keys: pick<object>(
              { connectionString: 'all' },
              { storageAccount: 'name', storageKey: 'key' },
              { storageSasToken: 'sas' },
            ),
          }),
        },
      ),
    },
    {
      kind: 'in-cluster',
      ...shared,
      ...workload(dice, 'weed'),
      ...some({
        namespace: 'stores',
        bucket,
        storage: '1Gi',
        storageClass: 'slow',
        protect: flag(),
        overrides: noted('Deployment', dice),
      }),
    },
  );
}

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
    { name: dice.text(), backup: '20261224T030000' },
  ),
  ...dice.some({
    checks: checks(dice),
    acceptArchiveEnd: dice.pick<unknown>(true, '000000010000000000000003'),
    timeoutMinutes: 30,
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
    { load: { kind: 'pg_basebackup', from: server(dice) } },
    { standbyOf: { ...standby, promoted: flag() } },
    { copyOf: { archive, ...recovery(dice), ...secret, ...some({ id: 'again' }) } },
    ...(source
      ? Array(4).fill({
          copyOf: { database: source, ...recovery(dice), ...some({ from: source }) },
        })
      : []),
  );
}

function history(dice: Dice, name: string): object {
  const { some, pick, flag, int } = dice;
  const entries = ['first', 'second', 'third'].slice(0, int(0, 3)).map((id) => ({
    id,
    mode: pick('switch', 'in-place'),
    ...recovery(dice),
    ...some({ from: name, rehearse: flag(), pause: flag() }),
  }));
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

function database(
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
    pick<unknown>(size, { size, ...some({ storageClass: 'fast', selector: { use: 'pg' } }) });
  const extensions = ['citext', { name: 'hstore', ...some({ version: '1.8', schema: text() }) }];
  const first: any = firstData(dice, major, stores, source);
  const archived = source === undefined || flag();
  const altNames = some({ altNames: ['db.example.org'] });
  return {
    namespace: pick('shop', 'staging'),
    postgres: pick<unknown>(major, `${major}.4`),
    instances,
    storage: volume('20Gi'),
    backup: archived && backup(dice, stores),
    ...first,
    ...(archived && first.standbyOf?.promoted !== false && history(dice, name)),
    ...some({
      image: pick<unknown>(
        `registry.example.org/pg:${major}.4-x`,
        { registry: 'registry.example.org/', ...some({ name: 'pg', tag: `${major}` }) },
        { catalog: 'images', ...some({ kind: 'ClusterImageCatalog' }) },
        { postgis: '3.6' },
        { timescaledb: '2.20' },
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
      database: `db ${text()}`,
      owner: `owner ${text()}`,
      ownerPassword: password('owner'),
      superuser: pick(flag(), password('superuser')),
      adminKey: flag(),
      extensions,
      databases: {
        [text()]: some({
          owner: 'reader',
          extensions,
          schemas: [{ name: text(), owner: 'reader' }],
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

function app(dice: Dice, terdut: boolean): object {
  const { some, pick, flag, text } = dice;
  const wired = {
    database: 'orders',
    ...some({ role: 'reader', databaseName: text(), pooler: 'pool', verifyTls: flag() }),
  };
  const outside = pick<object>(
    { dsn: key('dsn') },
    { dsn: 'postgres://app@db.example.org/app', dsnPassword: key('password') },
  );
  const kind = terdut
    ? {
        kind: 'terdut',
        hostname: 'alerts.example.org',
        passwordLogin: flag(),
        ...some({
          port: 9090,
          sweeper: some({ staleAfter: '1h', archiveAfter: '24h' }),
          deadman: some({ matchers: 'alertname="Watchdog"', timeout: '5m', severity: 'page' }),
          ntfy: {
            url: 'https://ntfy.example.org',
            ...some({ fallbackTopic: text(), repeat: '10m', token: key('token') }),
          },
          oidc: {
            issuer: 'https://id.example.org',
            clientId: text(),
            ...some({
              name: text(),
              scopes: 'openid email',
              sessionMaxAge: '8h',
              clientSecret: key('oidc'),
              allowedGroups: ['a', 'b'],
              adminGroup: 'a',
            }),
          },
        }),
      }
    : { port: 8080, ...pick<object>({ singleton: true }, { kind: 'generic', replicas: 3 }) };
  return {
    namespace: pick('shop', 'web'),
    ...workload(dice, 'api'),
    image: image('api'),
    ...kind,
    ...pick<object>(wired, wired, outside, terdut ? wired : {}),
    ...some({
      command: ['/api'],
      args: [text()],
      env: { NOTE: text(), DEBUG: flag(), TOKEN: key('token') },
      envFromSecrets: ['more'],
      probes: probes(dice, some({ path: '/healthz' })),
      user: 1001,
      writableRoot: flag(),
      wait: flag(),
      overrides: noted('Deployment', dice),
    }),
  };
}

function platform(dice: Dice): object {
  const { some, pick, flag } = dice;
  const installed = (name: string, deployment: string) => ({
    ...workload(dice, name),
    ...some({ probes: probes(dice), overrides: noted(`Deployment/${deployment}`, dice) }),
  });
  const peer = () =>
    pick<object>(
      { namespace: 'web', ...some({ labels: { a: 'on' } }) },
      { cidr: pick('192.0.2.0/24', '2001:db8::/32') },
    );
  const traffic = () =>
    some({ clients: [peer()], egress: [{ port: 443, ...some({ to: peer() }) }] });
  const volume = (source: object) => ({
    size: '30Gi',
    node: 'node-1',
    source,
    ...some({ labels: { use: 'spare' } }),
  });
  return some({
    operator: pick<object>(
      { version: '1.30.0', ...installed('operator', 'cnpg-controller-manager') },
      { external: true, namespace: 'postgres' },
    ),
    plugin: pick<object>(
      {
        ...installed('plugin', 'barman-cloud'),
        ...some({
          version: 'v0.14.0',
          certificates: pick('cert-manager', 'self-signed'),
          sidecarImage: image('sidecar'),
        }),
      },
      { external: true },
    ),
    certManager: some({
      version: '1.21.1',
      external: flag(),
      images: some({
        controller: image('c'),
        cainjector: image('i'),
        webhook: image('w'),
        acmesolver: image('a'),
      }),
      resources: resources(dice),
      placement: placement(dice),
      probes: some({ readiness: probe(dice), liveness: probe(dice) }),
      overrides: noted('Deployment/cert-manager', dice),
    }),
    images: some({
      replace: { 'ghcr.io': 'mirror.example.org/ghcr' },
      pullPolicy: pick('Always', 'IfNotPresent', 'Never'),
      pullSecrets: ['pull'],
    }),
    mirror: '../upstream',
    admissionPolicy: flag(),
    networkPolicies: pick<unknown>(
      flag(),
      some({
        apiServer: some({ cidrs: ['192.0.2.0/28'], ports: [6443] }),
        prometheus: peer(),
        databases: { orders: traffic() },
        apps: { api: traffic() },
      }),
    ),
    monitoring: pick<unknown>(
      flag(),
      some({
        labels: { release: 'on' },
        alerts: flag(),
        alertLabels: { team: dice.text() },
        exclude: [ALERT_NAMES[0]],
        backupAgeHours: 30,
      }),
    ),
    namespaces: { shop: some({ external: flag(), labels: { team: 'on' } }) },
    staticVolumes: {
      spare: {
        ...some({ external: flag() }),
        volumes: {
          'spare-1': volume({ kind: 'local', path: '/mnt/pg' }),
          'spare-2': volume({
            kind: 'iscsi',
            portal: '192.0.2.1:3260',
            iqn: 'iqn.2000-01.org.example:pg',
            lun: 1,
            ...some({ fsType: 'xfs' }),
          }),
        },
      },
    },
    objects: [configMap('further', dice, 'default')],
    overrides: noted('ServiceAccount', dice),
  });
}

export const randomEnvironment: fc.Arbitrary<EnvironmentFile> = fc.gen().map((draw) => {
  const dice = new Dice(draw);
  const { some, pick } = dice;
  const kind = pick('k3d', 'k3s', 'kubernetes', 'gke', 'gke');
  const google = {
    project: 'acme-prod',
    location: 'europe-west1',
    ...some({
      privateCluster: {
        network: 'main',
        controlPlaneCidr: '172.16.0.0/28',
        ...some({ nodeTags: ['gke'] }),
      },
    }),
  };
  const stores = {
    main: store(dice, 'main', kind === 'gke'),
    other: store(dice, 'other', kind === 'gke'),
  };
  const major = pick(14, 16, 17, 18);
  // The longest name that a Cluster may have, since other names are made from it.
  const second = pick('staging', 'a-name-of-fifty-characters-is-the-longest-allowed1');
  const file = {
    name: 'random',
    target: {
      kind,
      context: 'random',
      ...some({ storageClass: 'standard', clusterDomain: 'k8s.example' }),
      ...(kind === 'gke' && google),
    },
    stores,
    databases: {
      orders: database(dice, 'orders', major, stores),
      [second]: database(dice, second, major, stores, 'orders'),
    },
    apps: { api: app(dice, false), alerts: app(dice, true) },
    ...platform(dice),
  };
  return file as unknown as EnvironmentFile;
});

export function randomEnvironments(count: number, seed = 2026): EnvironmentFile[] {
  return fc.sample(fc.noBias(randomEnvironment), { seed, numRuns: count });
}
