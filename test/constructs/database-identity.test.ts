import { Testing } from 'cdk8s';
import { Construct } from 'constructs';
import { DatabaseIdentity, type DatabaseIdentityProps, secretsIn } from 'keelson';
import { identities, only, synthesized } from '../support/chart';

const base = { name: 'orders', namespace: 'shop' };

function build(props: Partial<DatabaseIdentityProps> = {}) {
  const chart = Testing.chart();
  const identity = new DatabaseIdentity(chart, 'Identity', { ...base, ...props });
  const recipes = Object.fromEntries(secretsIn(chart).map(({ name, recipe }) => [name, recipe]));
  return { identity, recipes, objects: Testing.synth(chart) };
}

test('its names are fixed wherever it sits, and no Secret is rendered', () => {
  const { objects, recipes } = build();
  expect(identities(objects)).toEqual([
    'ServiceAccount shop/orders',
    'Service shop/orders',
    'Service shop/orders-read',
  ]);
  expect(recipes).toEqual({
    'orders-owner': { kind: 'password', username: 'app' },
    'orders-ca': { kind: 'ca', commonName: 'orders.shop' },
  });
  const moved = synthesized((chart) => new DatabaseIdentity(new Construct(chart, 'A'), 'B', base));
  expect(moved).toEqual(objects);
});

test('every Service selects the serving generation, and is named in the certificate', () => {
  const { objects, identity } = build({
    readFrom: 'replicas',
    poolers: ['main'],
    services: { all: { to: 'any', type: 'LoadBalancer' } },
    clusterDomain: 'corp',
  });
  const serving = { 'keelson.dev/database': 'orders', 'keelson.dev/serving': 'true' };
  for (const [name, pods] of Object.entries({
    orders: { 'cnpg.io/instanceRole': 'primary' },
    'orders-read': { 'cnpg.io/instanceRole': 'replica' },
    'orders-pooler-main': { 'keelson.dev/pooler': 'main' },
    'orders-all': { 'cnpg.io/podRole': 'instance' },
  })) {
    expect(only(objects, 'Service', name).spec.selector).toEqual({ ...serving, ...pods });
    expect(identity.certificates.serverAltDNSNames).toEqual(
      expect.arrayContaining([name, `${name}.shop.svc`, `${name}.shop.svc.corp`]),
    );
  }
});

test('a password is generated, read from config, or left to someone else', () => {
  const { recipes, identity } = build({
    ownerPassword: { secret: 'vault' },
    superuserPassword: { config: 'root' },
    rolePasswords: { report: 'generated' },
    adminKey: true,
  });
  expect(identity.owner).toEqual({ username: 'app', secret: 'vault', ours: false });
  expect(recipes).toMatchObject({
    vault: { kind: 'external', keys: ['username', 'password'] },
    'orders-superuser': { kind: 'password', username: 'postgres', configKey: 'root' },
    'orders-role-report': { kind: 'password', username: 'report' },
    'orders-admin-key': { kind: 'admin-key' },
  });
});

test('server certificates can come from cert-manager or from given Secrets', () => {
  const issued = build({ tls: { kind: 'cert-manager', issuer: { name: 'corp' } } });
  expect(only(issued.objects, 'Certificate', 'orders').spec).toMatchObject({
    secretName: 'orders-tls',
    issuerRef: { kind: 'Issuer', name: 'corp' },
    dnsNames: expect.arrayContaining(['orders.shop.svc']),
  });
  const given = build({ tls: { kind: 'secrets', serverSecret: 'server', caSecret: 'ca' } });
  expect(given.identity.certificates).toEqual({
    clientCASecret: 'orders-ca',
    serverCASecret: 'ca',
    serverTLSSecret: 'server',
  });
});
