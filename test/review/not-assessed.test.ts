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
