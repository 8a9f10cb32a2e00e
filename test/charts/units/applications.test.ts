import { API, one, renderWith, secret, unit } from './support';

const orders = {
  poolers: { rw: {} },
  roles: { 'report reader': {}, theirs: { password: { secret: 'vault' } } },
  databases: { 'a/b': {} },
};
const withApp = (api: object) => renderWith(orders, { apps: { api: { ...API, ...api } } });
const podOf = (api: object) => one(withApp(api), 'Deployment', 'api').spec.template.spec;
const wired = { database: 'orders' };

/** In order, with a Secret's key as `name/key`. */
function variables({ env = [] }: any): Record<string, string> {
  return Object.fromEntries(
    env.map(({ name, value, valueFrom }: any) => [
      name,
      value ?? `${valueFrom.secretKeyRef.name}/${valueFrom.secretKeyRef.key}`,
    ]),
  );
}

const environmentOf = (api: object) => variables(podOf(api).containers[0]);

test("an application gets libpq's variables and a URL, after its database", () => {
  expect(Object.entries(environmentOf(wired))).toEqual([
    ['PGHOST', 'orders.shop.svc'],
    ['PGPORT', '5432'],
    ['PGDATABASE', 'app'],
    ['PGUSER', 'app'],
    ['DATABASE_URL_PASSWORD', 'orders-owner/uri-password'],
    ['DATABASE_URL', 'postgresql://app:$(DATABASE_URL_PASSWORD)@orders.shop.svc:5432/app'],
    ['PGPASSWORD', 'orders-owner/password'],
  ]);
  expect(unit(withApp(wired), 'app-api')!.dependsOn).toContain('database-orders');
});

test('a pooler, a role and a further database change the URL, in which names are encoded', () => {
  const given = { ...wired, pooler: 'rw', role: 'report reader', databaseName: 'a/b' };
  expect(environmentOf(given)).toMatchObject({
    PGUSER: 'report reader',
    PGPASSWORD: expect.stringMatching(/^orders-role-report-reader-\w+\/password$/),
    DATABASE_URL:
      'postgresql://report%20reader:$(DATABASE_URL_PASSWORD)@orders-pooler-rw.shop.svc:5432/a%2Fb',
  });
});

test("a password in someone else's Secret stays out of the URL, since nothing encodes it", () => {
  expect(environmentOf({ ...wired, role: 'theirs' })).toMatchObject({
    DATABASE_URL: 'postgresql://theirs@orders.shop.svc:5432/app',
    PGPASSWORD: 'vault/password',
  });
});

test("in another namespace it gets copies of its login and of the CA, without the CA's key", () => {
  const given = { ...wired, namespace: 'web', verifyTls: true };
  expect(environmentOf(given)).toMatchObject({
    PGPASSWORD: 'api-database/password',
    PGSSLMODE: 'verify-full',
  });
  expect(secret(withApp(given), 'api-database')).toMatchObject({
    namespace: 'web',
    recipe: { kind: 'copy', from: { namespace: 'shop', name: 'orders-owner' } },
  });
  expect(secret(withApp(given), 'api-database-ca')!.recipe).toMatchObject({ keys: ['ca.crt'] });
});

test("beside its database it mounts only the CA's certificate", () => {
  const { volumes } = podOf({ ...wired, verifyTls: true });
  expect(volumes.find(({ name }: any) => name === 'postgres-ca').secret).toEqual({
    secretName: 'orders-ca',
    items: [{ key: 'ca.crt', path: 'ca.crt' }],
  });
});

test('an outside DSN is passed as it is, and waited for', () => {
  const dsn = 'postgresql://app@db.example.org/app';
  const pod = podOf({ dsn, dsnPassword: { secret: 'db', key: 'pw' } });
  for (const container of [pod.containers[0], pod.initContainers[0]]) {
    expect(variables(container)).toEqual({ DATABASE_URL: dsn, PGPASSWORD: 'db/pw' });
  }
  expect(environmentOf({ dsn: { secret: 'db', key: 'url' } })).toEqual({ DATABASE_URL: 'db/url' });
  expect(podOf({}).initContainers).toBeUndefined();
});

test('its own settings reach its container, and text stays text', () => {
  const resources = { requests: { cpu: '1' }, limits: { memory: '1Gi' } };
  const pod = podOf({
    args: ['$(HOME)'],
    env: { MODE: '0o14', DEBUG: true, TOKEN: { secret: 'tokens', key: 'api' } },
    envFromSecrets: ['more'],
    probes: { liveness: { path: '/live', periodSeconds: 7 }, startup: {} },
    resources,
    placement: { nodeSelector: { tier: 'web' } },
    user: 65532,
    writableRoot: true,
  });
  expect(variables(pod.containers[0])).toEqual({
    MODE: '0o14',
    DEBUG: 'true',
    TOKEN: 'tokens/api',
  });
  expect(pod).toMatchObject({
    nodeSelector: { tier: 'web' },
    securityContext: { runAsUser: 65532 },
    containers: [
      {
        args: ['$$(HOME)'],
        envFrom: [{ secretRef: { name: 'more' } }],
        livenessProbe: { httpGet: { path: '/live', port: 'http' }, periodSeconds: 7 },
        startupProbe: { tcpSocket: { port: 'http' } },
        resources,
        securityContext: { readOnlyRootFilesystem: false },
      },
    ],
  });
});

test('a singleton is replaced by Recreate, and no replicas means none', () => {
  const specOf = (api: object) => one(withApp(api), 'Deployment', 'api').spec;
  expect(specOf({ singleton: true })).toMatchObject({
    replicas: 1,
    strategy: { type: 'Recreate' },
  });
  expect(specOf({ replicas: 0 }).replicas).toBe(0);
});

test('on a standby it is warned that a generated password cannot work', () => {
  const standbyOf = { archive: { store: 'main', serverName: 'old' } };
  const warnings = (more: object) =>
    renderWith({ standbyOf, ...more }, { apps: { api: { ...API, ...wired } } }).warnings.filter(
      ({ path }) => path === 'apps.api.database',
    );
  expect(warnings({})).toMatchObject([
    { message: expect.stringContaining('set databases.orders.ownerPassword') },
  ]);
  expect(warnings({ ownerPassword: { secret: 'theirs' } })).toEqual([]);
  expect(warnings({ standbyOf: { ...standbyOf, promoted: true } })).toEqual([]);
});

describe('terdut', () => {
  const terdut = { ...wired, kind: 'terdut', hostname: 'alerts.example.org', passwordLogin: false };
  const order = (more = {}) =>
    Object.keys(environmentOf({ ...terdut, ...more }))
      .join(' ')
      .replaceAll('TERDUT_', '');
  const FIRST =
    'ADDR DB_DSN PGPASSWORD STALE_AFTER ARCHIVE_AFTER DEADMAN_MATCHERS DEADMAN_TIMEOUT DEADMAN_SEVERITY';
  const ALWAYS = 'PUBLIC_URL PASSWORD_LOGIN OPERATOR_MODE';

  test('has its variables in order, each under its condition', () => {
    expect(order()).toBe(`${FIRST} ${ALWAYS}`);
    const key = { secret: 'terdut', key: 'key' };
    const ntfy = { url: 'https://ntfy.example.org', token: key };
    const oidc = {
      issuer: 'https://id.example.org',
      clientId: 'terdut',
      clientSecret: key,
      allowedGroups: ['a', 'b'],
      adminGroup: 'a',
    };
    const signOn =
      'ISSUER CLIENT_ID NAME SCOPES USERNAME_CLAIM EMAIL_CLAIM GROUPS_CLAIM TRUST_EMAIL ' +
      'SESSION_MAX_AGE CLIENT_SECRET ALLOWED_GROUPS ADMIN_GROUP';
    expect(order({ ntfy, oidc })).toBe(
      `${FIRST} NTFY_URL NTFY_FALLBACK_TOPIC NOTIFY_REPEAT NTFY_TOKEN ${ALWAYS} ` +
        signOn.replace(/\w+/g, 'OIDC_$&'),
    );
  });

  test('is a singleton with health probes, a DSN without a password, and a Service', () => {
    const health = { httpGet: { path: '/healthz', port: 'http' }, initialDelaySeconds: 5 };
    expect(one(withApp(terdut), 'Deployment', 'api').spec.strategy.type).toBe('Recreate');
    expect(podOf(terdut)).toMatchObject({
      enableServiceLinks: false,
      containers: [{ name: 'terdut-server', livenessProbe: health, readinessProbe: health }],
    });
    expect(environmentOf(terdut).TERDUT_DB_DSN).toBe('postgresql://app@orders.shop.svc:5432/app');
    expect(one(withApp(terdut), 'Service', 'api').spec).toMatchObject({
      selector: { 'app.kubernetes.io/name': 'terdut-server', 'app.kubernetes.io/instance': 'api' },
      ports: [{ port: 8080, targetPort: 'http' }],
    });
  });
});
