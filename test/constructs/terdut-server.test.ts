import { TerdutServer, type TerdutServerProps } from 'keelson';
import { expectRestricted, only, podOf, synthesized } from '../support/chart';

const dsn = 'postgresql://terdut@db/alerts';
const server = (props: Partial<TerdutServerProps> = {}) =>
  synthesized(
    (chart) =>
      new TerdutServer(chart, 'Server', {
        name: 'alerts',
        namespace: 'ops',
        image: 'example.org/terdut-server:1',
        hostname: 'alerts.example.org',
        passwordLogin: false,
        database: { kind: 'dsn', dsn },
        ...props,
      }),
  );
const lines = ({ env }: any): string[] =>
  env.map(({ name, value, valueFrom }: any) =>
    valueFrom
      ? `${name}<${valueFrom.secretKeyRef.name}/${valueFrom.secretKeyRef.key}`
      : `${name}=${value}`,
  );
const variables = (props?: Partial<TerdutServerProps>) => lines(podOf(server(props)).containers[0]);
const added = (props: Partial<TerdutServerProps>) =>
  variables(props).filter((line) => !variables().includes(line));

test('the variables that are always there come in order, even when empty', () => {
  expect(variables()).toEqual([
    'TERDUT_ADDR=:8080',
    `TERDUT_DB_DSN=${dsn}`,
    'TERDUT_STALE_AFTER=',
    'TERDUT_ARCHIVE_AFTER=',
    'TERDUT_DEADMAN_MATCHERS=',
    'TERDUT_DEADMAN_TIMEOUT=',
    'TERDUT_DEADMAN_SEVERITY=',
    'TERDUT_PUBLIC_URL=https://alerts.example.org',
    'TERDUT_PASSWORD_LOGIN=false',
    'TERDUT_OPERATOR_MODE=true',
  ]);
});

test('with every setting, every variable comes in order', () => {
  const key = (key: string) => ({ secret: 'keys', key });
  const everything = variables({
    port: 9000,
    passwordLogin: true,
    database: { kind: 'dsn', dsn, password: key('db') },
    sweeper: { staleAfter: '1h', archiveAfter: '2h' },
    deadman: { matchers: 'alertname="Watchdog"', timeout: '5m', severity: 'critical' },
    ntfy: { url: 'https://n.example.org', fallbackTopic: 'all', repeat: '9m', token: key('ntfy') },
    oidc: {
      issuer: 'https://id.example.org',
      clientId: 'terdut',
      name: 'Staff',
      scopes: 'openid email',
      sessionMaxAge: '8h',
      clientSecret: key('oidc'),
      allowedGroups: ['ops', 'dev'],
      adminGroup: 'root',
    },
  });
  expect(everything).toEqual([
    'TERDUT_ADDR=:9000',
    `TERDUT_DB_DSN=${dsn}`,
    'PGPASSWORD<keys/db',
    'TERDUT_STALE_AFTER=1h',
    'TERDUT_ARCHIVE_AFTER=2h',
    'TERDUT_DEADMAN_MATCHERS=alertname="Watchdog"',
    'TERDUT_DEADMAN_TIMEOUT=5m',
    'TERDUT_DEADMAN_SEVERITY=critical',
    'TERDUT_NTFY_URL=https://n.example.org',
    'TERDUT_NTFY_FALLBACK_TOPIC=all',
    'TERDUT_NOTIFY_REPEAT=9m',
    'TERDUT_NTFY_TOKEN<keys/ntfy',
    'TERDUT_PUBLIC_URL=https://alerts.example.org',
    'TERDUT_PASSWORD_LOGIN=true',
    'TERDUT_OPERATOR_MODE=true',
    'TERDUT_OIDC_ISSUER=https://id.example.org',
    'TERDUT_OIDC_CLIENT_ID=terdut',
    'TERDUT_OIDC_NAME=Staff',
    'TERDUT_OIDC_SCOPES=openid email',
    'TERDUT_OIDC_USERNAME_CLAIM=preferred_username',
    'TERDUT_OIDC_EMAIL_CLAIM=email',
    'TERDUT_OIDC_GROUPS_CLAIM=groups',
    'TERDUT_OIDC_TRUST_EMAIL=false',
    'TERDUT_OIDC_SESSION_MAX_AGE=8h',
    'TERDUT_OIDC_CLIENT_SECRET<keys/oidc',
    'TERDUT_OIDC_ALLOWED_GROUPS=ops,dev',
    'TERDUT_OIDC_ADMIN_GROUP=root',
  ]);
});

test('a token, a client secret and groups appear only when given', () => {
  expect(added({ ntfy: { url: 'u' } })).toEqual([
    'TERDUT_NTFY_URL=u',
    'TERDUT_NTFY_FALLBACK_TOPIC=',
    'TERDUT_NOTIFY_REPEAT=',
  ]);
  const oidc = added({ oidc: { issuer: 'i', clientId: 'c', allowedGroups: [] } });
  expect([oidc.length, oidc.at(-1)]).toEqual([9, 'TERDUT_OIDC_SESSION_MAX_AGE=']);
});

test('it is one restricted pod behind its Service, probed at /healthz', () => {
  const objects = server({ replicas: 0, port: 9000 });
  const labels = {
    'app.kubernetes.io/name': 'terdut-server',
    'app.kubernetes.io/instance': 'alerts',
  };
  const { spec } = only(objects, 'Deployment', 'alerts');
  expect(spec).toMatchObject({ replicas: 1, strategy: { type: 'Recreate' } });
  expect(spec.selector).toEqual({ matchLabels: labels });
  expect(only(objects, 'Service', 'alerts').spec).toMatchObject({
    selector: labels,
    ports: [{ port: 9000, targetPort: 'http' }],
  });
  const probe = { httpGet: { path: '/healthz', port: 'http' }, initialDelaySeconds: 5 };
  expect(podOf(objects)).toMatchObject({
    enableServiceLinks: false,
    containers: [{ name: 'terdut-server', livenessProbe: probe, readinessProbe: probe }],
  });
  expectRestricted(podOf(objects));
  expect(() => server({ replicas: 2 })).toThrow('singleton');
});

test('its init container gets only the database variables', () => {
  const database = { kind: 'dsn', dsn, password: { secret: 's', key: 'k' } } as const;
  const [wait] = podOf(server({ database })).initContainers;
  expect(wait.image).toBe('docker.io/library/postgres:17-alpine');
  expect(lines(wait)).toEqual([`TERDUT_DB_DSN=${dsn}`, 'PGPASSWORD<s/k']);
});
