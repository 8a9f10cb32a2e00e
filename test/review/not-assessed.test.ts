import { changesOf, orders } from './cases/kind';

const given = (apiVersion: string, kind: string, name: string, fields: object = {}) => ({
  objects: [{ apiVersion, kind, metadata: { name, namespace: 'shop' }, ...fields }],
});
const worst = (before: object, after: object) => changesOf({ before, after })[0]?.risk;

test.each([
  ['a Job', given('batch/v1', 'Job', 'migrate')],
  ["the operator's configuration", given('v1', 'ConfigMap', 'cnpg-controller-manager-config')],
  ['a RoleBinding', given('rbac.authorization.k8s.io/v1', 'RoleBinding', 'admins')],
  ['a Kustomization', given('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'other')],
  ["a tool's annotation", orders({ podAnnotations: { 'linkerd.io/inject': 'enabled' } })],
  ['an override', orders({ overrides: { Cluster: { spec: { switchoverDelay: 1 } } } })],
])('%s is not assessed, whether it comes or goes', (_what, patch) => {
  expect([worst({}, patch), worst(patch, {})]).toEqual(['not-assessed', 'not-assessed']);
});

test('a setting that reaches no object is listed too', () => {
  const password = (config: string) => orders({ ownerPassword: { config } });
  expect(changesOf({ before: password('one'), after: password('two') })).toMatchObject([
    { risk: 'not-assessed', object: 'databases.orders.ownerPassword.config' },
  ]);
});

test('a ConfigMap or a plain annotation is known to do nothing by itself', () => {
  expect(worst({}, given('v1', 'ConfigMap', 'queries'))).toBe('safe');
  expect(worst({}, orders({ podAnnotations: { team: 'shop' } }))).toBe('safe');
});

test.each([
  ['all', 'all, -write', 'exposure'],
  ['ddl', 'bogus', 'exposure'],
  ['ddl', 'ddl, role', 'safe'],
])('pgaudit.log from %s to %s is %s', (was, is, risk) => {
  const auditing = (classes: string) => orders({ parameters: { 'pgaudit.log': classes } });
  expect(worst(auditing(was), auditing(is))).toBe(risk);
});

test.each([
  [orders({ parameters: { 'anon.salt': 'hunter2' } })],
  [orders({ podAnnotations: { hook: 'https://hooks.example.org/services/T0/hunter2' } })],
])('a secret in %j is not shown', (after) => {
  expect(JSON.stringify(changesOf({ after }))).toMatch(/^(?!.*hunter2).*(hidden|\*\*\*)/);
});

test.each([{ 'cnpg.io/cluster': 'orders' }, { app: 'web' }, {}])(
  "a policy of the user's that selects %j cuts running pods off, and its removal exposes them",
  (matchLabels) => {
    const spec = { podSelector: { matchLabels }, policyTypes: ['Ingress'] };
    const denying = given('networking.k8s.io/v1', 'NetworkPolicy', 'deny', { spec });
    expect([worst({}, denying), worst(denying, {})]).toEqual(['disruption', 'exposure']);
  },
);

describe('beside another edit', () => {
  const grown = { ...orders({ storage: '30Gi' }), monitoring: true };
  const alert = { alert: 'PostgresDown', expr: 'vector(0) > 1' };

  test.each([
    ['ValidatingAdmissionPolicy', { spec: { validations: [{ expression: 'true' }] } }],
    ['PrometheusRule', { spec: { groups: [{ name: 'more', rules: [alert] }] } }],
  ])('an override of a %s is not taken for something that Keelson derived', (kind, fields) => {
    const overridden = { ...grown, overrides: { [kind]: fields } };
    expect(worst({ monitoring: true }, overridden)).not.toBe('safe');
    expect(worst({ monitoring: true }, grown)).toBe('safe');
  });

  test('an override that stays as it is draws nothing', () => {
    const overrides = { ValidatingAdmissionPolicy: { metadata: { labels: { team: 'shop' } } } };
    const parameters = { log_lock_waits: 'on' };
    expect(worst({ overrides }, { overrides, ...orders({ parameters }) })).toBe('safe');
  });
});

test.each([
  [{ monitoring: { backupAgeHours: 10_000 } }, 'durability'],
  [{ monitoring: { backupAgeHours: 26 } }, 'safe'],
  [{ monitoring: { alertLabels: { team: 'nobody' } } }, 'not-assessed'],
  [{ monitoring: true, ...orders({ backup: { schedule: '0 3 */2 * *' } }) }, 'safe'],
])('alerts under %j are %s', (after, risk) => {
  expect(worst({ monitoring: true }, after)).toBe(risk);
});

test('more connections than the memory limit can hold draw a warning', () => {
  const resources = { requests: { memory: '1Gi' }, limits: { memory: '1Gi' } };
  const risks = (max_connections: number) =>
    changesOf({
      before: orders({ resources }),
      after: orders({ resources, parameters: { max_connections } }),
    }).map(({ message }) => message.includes('memory limit'));
  expect(risks(100_000)).toContain(true);
  expect(risks(500)).not.toContain(true);
});
