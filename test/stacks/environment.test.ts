import * as pulumi from '@pulumi/pulumi';
import * as fs from 'node:fs';
import { deployStack, Environment } from '../../stacks/pulumi';
import { awaited } from '../../stacks/pulumi/inputs';
import { scratchFolders } from '../support/folders';
import { runWithMocks } from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const { unknownValue: UNKNOWN } = pulumi.runtime;
const scratch = scratchFolders();
afterEach(() => jest.restoreAllMocks());

/** Someone's resource, whose id is unknown in a preview. */
const made = (name: string) => new (pulumi.CustomResource as any)('cloud:index:Thing', name, {});

/** What a later resource or the stack's outputs wait for, and so where a refusal shows. */
async function connections({ databases }: { databases: any }) {
  return (await awaited(pulumi.output(databases)))?.value as any;
}

async function deploy(settings: () => any, { preview = false, args = {}, opts = {} } = {}) {
  let outputs: any;
  const program = async () => {
    const environment = new Environment('main', { settings: settings(), ...args }, opts);
    outputs = await connections(environment);
  };
  return { ...(await runWithMocks(program, { preview })), outputs };
}

const withOutputs = () => ({
  ...SMALL,
  stores: { main: { kind: 's3', bucket: made('team-backups').id, iamRole: made('arn:role').id } },
  databases: { orders: { ...SMALL.databases.orders, image: made('r.example/pg:17.10').id } },
  apps: { api: { ...SMALL.apps.api, image: made('api').id, env: { QUEUE: made('queue').id } } },
});

test('Outputs are rendered as their values, and whatever comes first waits for their resources', async () => {
  const { get, before } = await deploy(withOutputs);
  expect(get('ObjectStore shop/orders').inputs.spec.configuration.destinationPath).toBe(
    `s3://team-backups/${SMALL.name}/shop/orders`,
  );
  expect(get('Cluster shop/orders').inputs.spec.imageName).toBe('r.example/pg:17.10');
  expect(get('Namespace shop').dependsOn).toContain('Thing team-backups');
  expect(before('Restore database-orders')).toContain('Thing team-backups');
});

test('a preview has every resource, and only what holds an unknown value is unknown', async () => {
  const preview = await deploy(withOutputs, { preview: true });
  const labels = ({ resources }) => resources.map(({ label }) => label).sort();
  expect(labels(preview)).toEqual(labels(await deploy(withOutputs)));
  const { spec } = preview.get('Cluster shop/orders').inputs;
  expect([spec.imageName, spec.storage.size]).toEqual([UNKNOWN, SMALL.databases.orders.storage]);
  const { configuration } = preview.get('ObjectStore shop/orders').inputs.spec;
  expect(configuration.destinationPath).toBe(UNKNOWN);
  expect(preview.get('Restore database-orders').inputs.input).toBe(UNKNOWN);
  expect(JSON.stringify(preview.resources)).not.toContain('notyetknown');
  expect(preview.outputs.orders.host).toBe('orders.shop.svc');
});

test.each([
  { kind: 's3', bucket: 1, endpoint: 1, region: 1, credentialsSecret: 1, readOnlySecret: 1 },
  { kind: 's3', bucket: 1, iamRole: 1, readOnlyRole: 1 },
  { kind: 'gcs', bucket: 1, credentialsSecret: 1 },
  { kind: 'azure', account: 1, container: 1, clientId: 1, readOnlyClientId: 1 },
])('the unknown settings of the store %j pass the checks', async ({ kind, ...keys }) => {
  const settings = () => {
    const { id } = made('thing');
    const main = { kind, ...Object.fromEntries(Object.keys(keys).map((key) => [key, id])) };
    const target = { ...SMALL.target, context: id, storageClass: id };
    return { ...SMALL, target, stores: { main }, commandImage: id, operator: { image: id } };
  };
  const { resources } = await deploy(settings, { preview: true });
  expect(resources.map(({ label }) => label)).toContain('ObjectStore shop/orders');
  expect(JSON.stringify(resources)).not.toContain('notyetknown');
});

test('on EKS, a preview with an unknown cluster, region and bucket has the names of the real run', async () => {
  const settings = () => ({
    ...SMALL,
    target: { kind: 'eks', context: 'c', cluster: made('main').id, region: made('eu-west-1').id },
    stores: {
      main: { kind: 's3', bucket: made('team-backups').id, external: true },
      other: { kind: 's3', bucket: 'other' },
    },
  });
  const [preview, real] = [await deploy(settings, { preview: true }), await deploy(settings)];
  const labels = ({ resources }) => resources.map(({ label }) => label).sort();
  expect(labels(preview)).toEqual(labels(real));
  expect(JSON.stringify(preview.resources)).not.toContain('notyetknown');
  expect(preview.get('Role shop/orders').inputs).toEqual({
    ...real.get('Role shop/orders').inputs,
    assumeRolePolicy: UNKNOWN,
  });
  expect(preview.get('RolePolicy shop/orders').inputs.policy).toBe(UNKNOWN);
  expect(real.get('RolePolicy shop/orders').inputs.policy).toContain(':::team-backups/');
});

test("on EKS, the program's own AWS provider is used, and told the region", async () => {
  const target = { kind: 'eks', context: 'c', cluster: 'main', region: 'eu-west-1' };
  const settings = { ...SMALL, target, stores: { main: { kind: 's3', bucket: 'backups' } } } as any;
  const { resources, get } = await runWithMocks(() => {
    const providers = [
      new (pulumi.ProviderResource as any)('aws', 'mine', { region: 'us-east-1' }),
    ];
    return connections(new Environment('main', { settings }, { providers }));
  });
  const used = resources
    .filter(({ type }) => type.startsWith('aws:'))
    .map(({ provider }) => provider);
  expect([...new Set(used)]).toEqual(['aws mine']);
  for (const label of ['Bucket backups', 'PodIdentityAssociation shop/orders'])
    expect(get(label).inputs.region).toBe('eu-west-1');
});

test('the outputs say how to connect, and whatever uses one waits for a ready database', async () => {
  const roles = { reports: {}, own: { password: { secret: 'given' } }, group: { login: false } };
  const orders = { ...SMALL.databases.orders, superuser: true, poolers: { rw: {} }, roles };
  let outputs: any;
  const { get } = await runWithMocks(async () => {
    const environment = new Environment('main', { settings: { ...SMALL, databases: { orders } } });
    const { host } = environment.databases.orders;
    new (pulumi.CustomResource as any)('cloud:index:Thing', 'client', { host });
    new (pulumi.CustomResource as any)(
      'cloud:index:Thing',
      'after',
      {},
      { dependsOn: environment },
    );
    outputs = await connections(environment);
  });
  expect(outputs.orders).toEqual({
    host: 'orders.shop.svc',
    port: 5432,
    namespace: 'shop',
    database: 'app',
    user: 'app',
    secret: 'orders-owner',
    caSecret: 'orders-ca',
    poolers: { rw: { host: 'orders-pooler-rw.shop.svc' } },
    roles: {
      reports: { user: 'reports', secret: 'orders-role-reports' },
      own: { user: 'own', secret: 'given' },
    },
  });
  expect(get('Thing client').dependsOn).toEqual(['Ready database-orders']);
  expect(get('Thing after').dependsOn).toContain('Leftovers secrets');
});

test('two fit in one stack, named after their environments and not their components', async () => {
  const { resources } = await runWithMocks(() =>
    Promise.all(
      ['blue', 'green'].map((name) =>
        connections(new Environment(`my-${name}`, { settings: { ...SMALL, name } })),
      ),
    ),
  );
  const identities = resources.map(({ type, wholeName }) => `${type}::${wholeName}`);
  expect(new Set(identities).size).toBe(identities.length);
  expect(identities).toContain('kubernetes:postgresql.cnpg.io/v1:Cluster::green:shop/orders');
  // Each would claim the same earlier resources, or the program's own.
  expect(resources.flatMap(({ aliases }) => aliases)).toEqual([]);
});

test('deployStack gives each resource the name that it had with no parent as an alias', async () => {
  const folder = scratch({ 'stacks/mocked.json': JSON.stringify(SMALL) });
  jest.spyOn(process, 'cwd').mockReturnValue(folder);
  let outputs: any;
  const { resources } = await runWithMocks(async () => {
    outputs = await connections(await deployStack());
  });
  expect(outputs.orders.host).toBe('orders.shop.svc');
  expect(resources.map(({ aliases }) => aliases)).toEqual(resources.map(({ name }) => [name]));
  expect(resources[0]!.parent).toContain(`keelson:index:Environment::${SMALL.name}`);
});

test('under mocks it writes no file', async () => {
  const folder = scratch();
  jest.spyOn(process, 'cwd').mockReturnValue(folder);
  await deploy(() => SMALL);
  expect(fs.readdirSync(folder)).toEqual([]);
});

test('the state never has the text of $KUBECONFIG, and a given kubeconfig only as a secret', async () => {
  jest.replaceProperty(process, 'env', { ...process.env, KUBECONFIG: '/runner/kubeconfig' });
  const ambient = await deploy(() => SMALL);
  expect(ambient.get('kubernetes cluster').inputs.kubeconfig).toBe('');
  expect(JSON.stringify(ambient.resources)).not.toContain('/runner');

  const { resources } = await deploy(() => SMALL, { args: { kubeconfig: 'token: hunter2' } });
  const connecting = resources.filter(({ type }) => !type.startsWith('kubernetes:'));
  const secret = { [pulumi.runtime.specialSigKey]: pulumi.runtime.specialSecretSig };
  expect(connecting.map(({ inputs }) => inputs.kubeconfig)).toEqual(
    connecting.map(() => ({ ...secret, value: 'token: hunter2' })),
  );
});

test("the component's protection does not reach what a restore must remove", async () => {
  const { get } = await deploy(() => SMALL, { opts: { protect: true } });
  const labels = [
    'Cluster shop/orders',
    'ScheduledBackup shop/orders-backup',
    'Ready database-orders',
  ];
  expect(labels.map((label) => get(label).protect)).toEqual([true, false, false]);
});

test("it applies nothing of Flux's", async () => {
  const gitops = { kind: 'flux', substitute: { BUCKET: 'backups' } };
  const { resources } = await deploy(() => ({ ...SMALL, gitops }));
  expect(resources.filter(({ type }) => type.includes('fluxcd'))).toEqual([]);
});
