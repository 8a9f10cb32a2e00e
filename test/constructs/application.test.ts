import * as fs from 'node:fs';
import * as path from 'node:path';
import { Construct } from 'constructs';
import fc from 'fast-check';
import { Application, type ApplicationProps, type DatabaseConnection } from 'keelson';
import { expanded, expectRestricted, identities, only, podOf, synthesized } from '../support/chart';
import { run, scratchFolder } from '../support/process';

const database = {
  kind: 'service',
  host: 'orders.shop.svc',
  database: 'app',
  login: { username: 'app', secret: 'orders-owner', ours: true },
} satisfies DatabaseConnection;
const base = { name: 'api', namespace: 'shop', image: 'example.org/api:1', port: 8080, database };
const app = (props: Partial<ApplicationProps> = {}) =>
  synthesized((chart) => new Application(chart, 'App', { ...base, ...props }));

/** A container's variables once the kubelet has read its Secrets and expanded it, in order. */
function variablesOf(container: any, secret: Record<string, string> = {}) {
  const variables: Record<string, string> = {};
  for (const { name, value = '', valueFrom } of container.env) {
    variables[name] = valueFrom ? secret[valueFrom.secretKeyRef.key]! : expanded(value, variables);
  }
  return variables;
}

test('names and selectors are fixed, wherever the construct sits', () => {
  const objects = app();
  const labels = { 'app.kubernetes.io/name': 'api', 'app.kubernetes.io/instance': 'api' };
  expect(identities(objects)).toEqual(['Deployment shop/api', 'Service shop/api']);
  const { selector, template } = only(objects, 'Deployment').spec;
  expect(selector).toEqual({ matchLabels: labels });
  expect(template.metadata).toEqual({ labels });
  expect(only(objects, 'Service').spec).toEqual({
    type: 'ClusterIP',
    selector: labels,
    ports: [{ name: 'http', port: 8080, targetPort: 'http' }],
  });
  const moved = synthesized((chart) => new Application(new Construct(chart, 'Deep'), 'B', base));
  expect(moved).toEqual(objects);
});

test.each([{}, { writableRoot: true, user: 33 }, { database: { ...database, caSecret: 'ca' } }])(
  'it meets the restricted pod standard with %j',
  (props) => expectRestricted(podOf(app(props))),
);

test('it has no hidden costs or permissions', () => {
  const pod = podOf(app());
  expect(pod).toMatchObject({ automountServiceAccountToken: false, enableServiceLinks: false });
  expect(pod.containers[0].resources).toEqual({ requests: { cpu: '50m', memory: '64Mi' } });
  expect(pod.containers[0].imagePullPolicy).toBe('IfNotPresent');
  expect(pod.containers[0].startupProbe).toBeUndefined();
});

test('typed settings reach the pod', () => {
  const resources = { requests: { cpu: '1' }, limits: { 'ephemeral-storage': '1Gi' } };
  const tolerations = [
    { key: 'spot', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 0 },
  ] as const;
  const pod = podOf(
    app({
      resources,
      placement: { nodeSelector: { a: 'b' }, nodes: ['one'], tolerations, priorityClassName: 'p' },
      imagePull: { policy: 'Never', secrets: ['pull'] },
      probes: { liveness: { path: '/live', periodSeconds: 3 }, startup: { failureThreshold: 9 } },
      envFromSecrets: ['extra'],
    }),
  );
  expect(pod).toMatchObject({
    nodeSelector: { a: 'b' },
    tolerations,
    priorityClassName: 'p',
    imagePullSecrets: [{ name: 'pull' }],
    initContainers: [{ imagePullPolicy: 'Never' }],
  });
  expect(pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
    nodeSelectorTerms: [
      { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['one'] }] },
    ],
  });
  expect(pod.containers[0]).toMatchObject({
    resources,
    envFrom: [{ secretRef: { name: 'extra' } }],
    livenessProbe: { httpGet: { path: '/live', port: 'http' }, periodSeconds: 3 },
    startupProbe: { tcpSocket: { port: 'http' }, failureThreshold: 9 },
    readinessProbe: { tcpSocket: { port: 'http' } },
  });
});

test('a singleton is recreated, and more than one is refused', () => {
  const { spec } = only(app({ singleton: true }), 'Deployment');
  expect([spec.replicas, spec.strategy]).toEqual([1, { type: 'Recreate' }]);
  expect(() => app({ singleton: true, replicas: 2 })).toThrow('one replica, not 2');
  expect(only(app({ replicas: 0 }), 'Deployment').spec.replicas).toBe(0);
});

test('the URI holds the user, password and database, whatever their characters', () => {
  const [username, password, name] = ['a@b $(PGHOST)', 'p@/:%$(PGHOST)', 'my/db?'];
  const connection = { ...database, database: name, login: { ...database.login, username } };
  const secret = { password, 'uri-password': encodeURIComponent(password) };
  const variables = variablesOf(podOf(app({ database: connection })).containers[0], secret);
  expect(variables).toMatchObject({ PGUSER: username, PGPASSWORD: password, PGDATABASE: name });
  const url = new URL(variables.DATABASE_URL!);
  const parts = [url.username, url.password, url.host, url.pathname.slice(1)];
  expect(parts.map(decodeURIComponent)).toEqual([username, password, 'orders.shop.svc:5432', name]);
});

test("someone else's Secret is asked only for its password", () => {
  const connection = { ...database, login: { ...database.login, ours: false } };
  const { env } = podOf(app({ database: connection })).containers[0];
  expect(env.flatMap((item: any) => item.valueFrom?.secretKeyRef.key ?? [])).toEqual(['password']);
});

test('only the certificate of the CA is mounted, never its key', () => {
  const pod = podOf(app({ database: { ...database, caSecret: 'orders-ca' } }));
  expect(pod.volumes.find(({ secret }: any) => secret).secret).toEqual({
    secretName: 'orders-ca',
    items: [{ key: 'ca.crt', path: 'ca.crt' }],
  });
  expect(variablesOf(pod.containers[0])).toMatchObject({
    PGSSLMODE: 'verify-full',
    PGSSLROOTCERT: '/etc/keelson/postgres/ca.crt',
  });
});

test("users' text reaches the process as it was written", () => {
  const pieces = ['$', '$$', '(', ')', '$(PGHOST)', '"', "'", '\\', ' ', 'on', '\n'];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 });
  const staysText = fc.property(text, (value) => {
    const [main] = podOf(app({ env: { TEXT: value }, command: [value], args: [value] })).containers;
    const variables = variablesOf(main);
    const words = [...main.command, ...main.args].map((word) => expanded(word, variables));
    expect([variables.TEXT, ...words]).toEqual([value, value, value]);
  });
  fc.assert(staysText, { seed: 1, numRuns: 100 });
});

test('without a database, nothing waits', () => {
  expect(podOf(app({ database: undefined })).initContainers).toBeUndefined();
});

test.each([undefined, 'DB_DSN', 'db.dsn'])(
  'wait-for-postgres repeats pg_isready every 2 s on the DSN in %s',
  async (dsnVariable) => {
    const dsn = `host=db application_name='$(id) "x" $$'`;
    const [wait] = podOf(app({ database: { kind: 'dsn', dsn }, dsnVariable })).initContainers;
    const folder = scratchFolder();
    const fake = (name: string, body: string) =>
      fs.writeFileSync(path.join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    fake('pg_isready', 'printf "%s\\n" "$*"; [ -e asked ] || { : >asked; exit 2; }');
    fake('sleep', 'echo "sleep $1"');
    const variables = variablesOf(wait);
    const [shell, ...args] = wait.command.map((word: string) => expanded(word, variables));
    const env = { ...variables, PATH: `${folder}:${process.env.PATH}` };
    const { code, output } = await run(shell, args, { cwd: folder, env });
    fs.rmSync(folder, { recursive: true });
    expect(wait.name).toBe('wait-for-postgres');
    expect([code, output]).toEqual([0, `--dbname ${dsn}\nsleep 2\n--dbname ${dsn}\n`]);
  },
);
