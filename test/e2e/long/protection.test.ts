// One protected database's story: each test starts where the one before it ended.
import { render } from '../../../charts/environment/render';
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl, tryKubectl } from '../support/cluster';
import { consentIn, guardRefusal } from '../support/guards';
import { Shop, TWO_INSTANCES } from '../support/shop';

const shop = new Shop('protection', {
  ...TWO_INSTANCES,
  backup: { store: 'main', retention: '30d' },
});
const { project, namespace, environment } = shop;
const refusal = (...what: string[]) => guardRefusal('-n', namespace, ...what, '--dry-run=server');
const guards = () => items('default', 'validatingadmissionpolicy', '-l', OWN);
const OWN = `keelson.dev/guards in (${namespace},${shop.storeNamespace})`;

beforeAll(async () => {
  await kubectl(['create', 'namespace', namespace]);
  environment.namespaces = { [namespace]: { external: true } };
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
});
afterAll(() => shop.remove());

test('a namespace that is not rendered is guarded, and so is a collection', async () => {
  expect(await guardRefusal('namespace', namespace)).toContain('this namespace holds');
  const all = `/apis/postgresql.cnpg.io/v1/namespaces/${namespace}/clusters`;
  expect(await guardRefusal('--raw', all)).toContain('this Cluster holds data');
});

test('its claims are guarded, except from the operator and by the printed mark', async () => {
  const said = await refusal('pvc', 'orders-2');
  expect(said).toContain('this PersistentVolumeClaim holds data');
  const [, mark] = /first run "kubectl ([^"]+)"/.exec(said)!;
  await kubectl(mark!.split(' '));
  expect(await refusal('pvc', 'orders-2')).toBe('');
  await kubectl(['-n', namespace, 'annotate', 'pvc', 'orders-2', 'keelson.dev/deletable-v1-']);

  Object.assign(shop.orders, { instances: 1, synchronous: undefined });
  shop.save();
  await project.up();
  await eventually('one claim is left', async () => (await items(namespace, 'pvc')).length === 1);
  expect(await refusal('pvc', 'orders-1')).toContain('"protect: false" on databases.orders');
  const all = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
  expect(await guardRefusal('--raw', all)).toContain('holds data');
  expect(await refusal('secret', 'orders-owner')).toContain('this is a password');
});

describe('its backups', () => {
  const dryRun = async (args: string[], input?: string) =>
    (await tryKubectl(['-n', namespace, ...args, '--dry-run=server'], input)).stderr;
  const patch = (kind: string, path: string, value?: unknown) => {
    const edit = { op: value === undefined ? 'remove' : 'add', path: `/spec/${path}`, value };
    return dryRun(['patch', kind, 'orders', '--type=json', '-p', JSON.stringify([edit])]);
  };

  test.each([
    ['cluster', 'plugins', undefined, 'would stop'],
    ['cluster', 'plugins/0/enabled', false, 'would stop'],
    ['cluster', 'plugins/0/isWALArchiver', false, 'would stop'],
    ['cluster', 'plugins/0/parameters/barmanObjectName', 'other', 'go through the ObjectStore'],
    ['objectstore', 'configuration/destinationPath', 's3://other/', 'would move'],
    ['objectstore', 'configuration/endpointURL', undefined, 'would move'],
    ['objectstore', 'retentionPolicy', '1w', 'would be deleted'],
  ])('refuse kubectl a change to the %s in %s', async (kind, path, value, why) => {
    expect(await patch(kind, path, value)).toContain(why);
  });

  test('let through what loses nothing', async () => {
    const { destinationPath } = (await get(namespace, 'objectstore', 'orders')).spec.configuration;
    expect(await patch('objectstore', 'configuration/destinationPath', `${destinationPath}/`)).toBe(
      '',
    );
    expect(await patch('objectstore', 'retentionPolicy', '1m')).toBe('');
  });

  test.each([
    ['Cluster', { backup: false }, {}],
    ['ObjectStore', { backup: { store: 'main', retention: '1d' } }, {}],
    // What Flux applies once a variable has another value.
    ['ObjectStore', {}, { main: { kind: 's3', bucket: 'typo', credentialsSecret: 'main-keys' } }],
  ])('refuse a %s with %j %j until the file has the printed line', async (kind, orders, stores) => {
    const apply = (acceptLoss: string[]) => {
      const { objects } = render({
        ...environment,
        stores: { ...environment.stores, ...stores },
        databases: { orders: { ...shop.orders, ...orders } },
        acceptLoss,
      }).databases[0]!;
      const { metadata, spec } = objects.find((object) => object.kind === kind) as any;
      // Pulumi owns the fields, so an apply under another name would remove none.
      const change = kind === 'Cluster' ? { plugins: spec.plugins ?? null } : spec;
      const body = JSON.stringify({ metadata, spec: change });
      return dryRun(['patch', kind.toLowerCase(), 'orders', '--type=merge', '-p', body]);
    };
    const line = consentIn(await apply([]));
    expect(consentIn(await apply([`${line}x`]))).toBe(line);
    expect(await apply([line])).toBe('');
  });

  test('take no consent that the live object was applied with', async () => {
    const consents = 'keelson.dev/accept-loss-v1';
    const annotate = (change: string) =>
      kubectl(['-n', namespace, 'annotate', 'objectstore', 'orders', change]);
    await annotate(`${consents}=retention ${namespace}/orders 1d`);
    expect(await patch('objectstore', 'retentionPolicy', '1d')).toContain('a second time');
    const twice = Array(2).fill(`retention ${namespace}/orders 1d`).join('\n');
    const body = {
      metadata: { annotations: { [consents]: twice } },
      spec: { retentionPolicy: '1d' },
    };
    const again = ['patch', 'objectstore', 'orders', '--type=merge', '-p', JSON.stringify(body)];
    expect(await dryRun(again)).toBe('');
    await annotate(`${consents}-`);
  });
});

test('an abort removes its candidate', async () => {
  const doomed = project.keelson('restore', ['orders', '--yes', '--to', 'latest', '--id', 'no']);
  await eventually('there is a candidate', () => shop.cluster('orders-no'));
  doomed.child.kill('SIGKILL');
  await doomed;
  expect(await refusal('cluster', 'orders-no')).toContain('--abort');
  await shop.restore('--abort');
  expect(await shop.clusterNames()).toEqual(['orders']);
  expect(await refusal('cluster', 'orders')).toContain('this Cluster holds data');
});

test('a restore in place gets through, and its Cluster is guarded in turn', async () => {
  const old = await shop.cluster();
  shop.append({ id: 'again', mode: 'in-place', to: 'latest', rehearse: false });
  await shop.restore();
  expect((await shop.cluster()).metadata.uid).not.toBe(old.metadata.uid);
  expect(await shop.rows()).toBe('a');
  expect(await refusal('cluster', 'orders')).toContain('this Cluster holds data');
  expect(await refusal('configmap', 'orders-restores')).toContain('this journal tells');
});

test('protect: false frees all of it, and removing the entries then leaves nothing', async () => {
  // Pulumi takes off only those marks of the restored Cluster that it has applied once.
  await project.up();
  shop.orders.protect = false;
  Object.assign(environment.stores!.main!, { protect: false });
  shop.save();
  await project.up();
  expect(
    await refusal('cluster/orders', 'secret/orders-ca', 'pvc/orders-1', `namespace/${namespace}`),
  ).toBe('');
  expect(await guards()).toHaveLength(3);

  Object.assign(environment, {
    databases: {},
    apps: {},
    acceptLoss: [`remove database ${namespace}/orders`],
  });
  shop.save();
  await project.up();
  expect(await shop.clusterNames()).toEqual([]);
  await succeeding(project.pulumi('destroy', '--yes'));
  expect(await get('default', 'namespace', shop.storeNamespace)).toBeUndefined();
  expect(await guards()).toEqual([]);
});
