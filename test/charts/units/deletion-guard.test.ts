// What the API server makes of these expressions is in the e2e tests.
import { render, type Rendering } from 'keelson';
import { NEVER_PRUNED } from '../../../charts/units/protection';
import { withEtcd } from '../../support/etcd-files';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { all, names, one, renderWith, unit } from './support';

const POLICY = 'ValidatingAdmissionPolicy';
const ORDERS = 'keelson-prod.database.shop.orders';
const IN_CLUSTER = { stores: { main: { kind: 'in-cluster', namespace: 'vault' } } };
const replica = (settings: object) => ({
  replicas: { copy: { namespace: 'analytics', intent: 'analytics-dbt', ...settings } },
});
const OURS = replica({ source: { database: 'orders' }, storage: '20Gi' });

const guards = (rendering: Rendering, kind = POLICY) =>
  all(rendering, kind).filter(
    ({ metadata }) =>
      metadata.labels?.['keelson.dev/guards'] && !metadata.name.endsWith('.backups'),
  );

/** Each guarded resource, with the names or the label value that select it. */
function covered(rendering: Rendering, name: string): Record<string, string> {
  const { matchConstraints, validations } = one(rendering, POLICY, name).spec;
  const rules = validations.map(({ expression }: any, index: number) => {
    const [resource] = matchConstraints.resourceRules[index].resources;
    expect(expression).toContain(`request.resource.resource != '${resource}' ||`);
    const [, listed, label] = /name in (\[.*\])|== '([^']+)'/.exec(expression)!;
    return [resource, label ?? JSON.parse(listed!).join(' ')];
  });
  const all: Record<string, string> = {};
  for (const [resource, selected] of rules)
    all[resource] = all[resource] ? `${all[resource]}, ${selected}` : selected;
  return all;
}

test('a database is guarded with its claims, Secrets, journal, stores, CRDs and a namespace that is not ours', () => {
  expect(
    covered(renderWith({ namespace: 'default' }), 'keelson-prod.database.default.orders'),
  ).toEqual({
    clusters: 'orders',
    persistentvolumeclaims: 'orders',
    secrets: 'orders-ca, orders',
    configmaps: 'orders-restores',
    objectstores: 'orders',
    customresourcedefinitions: 'clusters.postgresql.cnpg.io objectstores.barmancloud.cnpg.io',
    namespaces: 'default',
  });
});

test.each([
  ['system:serviceaccount:operators:manager', true],
  ['system:serviceaccount:elsewhere:cnpg-manager', true],
  ['system:serviceaccount:elsewhere:release-cloudnative-pg', true],
  ['system:serviceaccount:argocd:argocd-server', false],
  ['cnpg-admin', false],
])('whether %s counts as the operator, which may delete claims: %s', (user, counts) => {
  const rendering = renderWith(
    {},
    { operator: { external: true, namespace: 'operators' }, plugin: { external: true } },
  );
  const { validations } = one(rendering, POLICY, ORDERS).spec;
  const [, accounts] = /username\.matches\('([^']+)'/.exec(JSON.stringify(validations))!;
  expect(new RegExp(accounts!).test(user)).toBe(counts);
});

test('the operator may delete a password that it generated, as it does when superuser goes off', () => {
  const { validations } = one(
    renderWith({ adopted: { cluster: 'old' }, backup: false }),
    POLICY,
    ORDERS,
  ).spec;
  const { expression } = validations.find(({ message }: any) => message.includes('a password'));
  expect(expression).toMatch(/"old-superuser"\]\) && !request.userInfo.username.matches/);
});

test('one without backups does not hold the plugin back', () => {
  const rules = covered(renderWith({ backup: false }), ORDERS);
  expect(rules.customresourcedefinitions).toBe('clusters.postgresql.cnpg.io');
  expect(rules).not.toHaveProperty('objectstores');
});

test('an etcd cluster is guarded with its members, claims, password, journal and CRDs', () => {
  const group = 'etcd-operator.cozystack.io';
  expect(covered(render(withEtcd()), 'keelson-prod.etcd.infra.coord')).toEqual({
    etcdclusters: 'coord',
    etcdmembers: 'coord',
    persistentvolumeclaims: 'coord',
    secrets: 'coord',
    configmaps: 'coord-etcd-restores',
    customresourcedefinitions: `etcdclusters.${group} etcdmembers.${group}`,
    namespaces: 'infra',
  });
});

test("an in-cluster store's claim is guarded, and an outside store has nothing to guard", () => {
  expect(covered(renderWith({}, IN_CLUSTER), 'keelson-prod.store.vault.main')).toEqual({
    persistentvolumeclaims: 'main',
    namespaces: 'vault',
  });
  expect(names(guards(renderWith()))).toEqual([ORDERS]);
});

test('a replica is guarded with its owner, its copy in service and its dump', () => {
  expect(covered(renderWith({}, OURS), 'keelson-prod.replica.analytics.copy')).toEqual({
    serviceaccounts: 'copy',
    clusters: 'copy',
    persistentvolumeclaims: 'copy, copy',
    customresourcedefinitions: 'clusters.postgresql.cnpg.io',
    namespaces: 'analytics',
  });
  const onPgro = renderWith(
    {},
    {
      ...replica({ source: { kopiaSecret: 'kopia' } }),
      replicaOperator: { image: 'example.org/pgro:1', mayDropSchemas: 'all' },
    },
  );
  expect(covered(onPgro, 'keelson-prod.pgro-replica.analytics.copy')).toMatchObject({
    postgresphysicalreplicas: 'copy',
    namespaces: 'analytics',
  });
  expect(unit(onPgro, 'replica-copy')!.dependsOn).toContain('admission');
});

test('it judges only deletions, in its own namespace, and each refusal says what to do', () => {
  const { matchConstraints, validations, paramKind } = one(renderWith(), POLICY, ORDERS).spec;
  expect(paramKind).toBeUndefined();
  expect(matchConstraints.namespaceSelector.matchLabels).toEqual({
    'kubernetes.io/metadata.name': 'shop',
  });
  for (const { operations } of matchConstraints.resourceRules)
    expect(operations).toEqual(['DELETE']);
  for (const { message } of validations)
    expect(message).toContain('"protect: false" on databases.orders in the environment prod');
});

test.each([
  [true, NEVER_PRUNED],
  [false, undefined],
])('with protect: %s it is in force and outlives its entry, or neither', (protect, kept) => {
  const rendering = renderWith({ protect });
  const policy = one(rendering, POLICY, ORDERS);
  expect(policy.spec.matchConditions[0].expression).toBe(String(protect));
  expect(policy.metadata.annotations).toEqual(kept);
  expect(one(rendering, `${POLICY}Binding`, ORDERS).metadata.annotations).toEqual(kept);
});

test('no other environment, and no entry that has moved, can take its name', () => {
  const others = [renderWith({}, { name: 'prod-shop' }), renderWith({ namespace: 'store' })];
  for (const other of others)
    expect(names(guards(other))).toEqual([expect.not.stringMatching(ORDERS)]);
});

test('it goes with admissionPolicy: false', () => {
  expect(all(renderWith({}, { admissionPolicy: false }), POLICY)).toEqual([]);
});

test('Pulumi makes it before what it guards, and so deletes it after', async () => {
  const stack = await deployWithMocks(renderWith({}, { ...IN_CLUSTER, ...OURS }));
  for (const [object, guard] of [
    ['Cluster shop/orders', ORDERS],
    ['PersistentVolumeClaim vault/main', 'keelson-prod.store.vault.main'],
    ['ServiceAccount analytics/copy', 'keelson-prod.replica.analytics.copy'],
  ])
    expect(stack.before(object!)).toContain(`${POLICY}Binding ${guard}`);
});
