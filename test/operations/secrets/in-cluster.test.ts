import { render } from '../../../charts/render';
import { ensureSecrets } from '../../../operations/secrets/secrets';
import { environmentWith, one, ORDERS, problemsOf } from '../../charts/units/support';
import { Site } from './support';

const drill = { namespace: 'far', intent: 'verify', source: { database: 'orders' } };
const coord = {
  namespace: 'infra',
  version: '3.6.17',
  storage: '1Gi',
  backup: { strategy: 'nightly' },
};
const copy = {
  ...coord,
  namespace: 'far',
  backup: false,
  copyOf: { etcd: 'coord', to: { snapshot: 'old' } },
};
const file = (more = {}) =>
  environmentWith({}, { stores: { main: { kind: 'in-cluster' } }, ...more });
const podOf = (input: unknown) => one(render(input), 'Deployment', 'main').spec.template.spec;
const OLD = { AWS_ACCESS_KEY_ID: 'admin', AWS_SECRET_ACCESS_KEY: 'opens-all' };

test("each user's keys open only its folders, and the store's own leave no namespace", async () => {
  const input = file({
    replicas: { drill },
    etcdStrategies: { nightly: { store: 'main', s3: { bucket: 'etcd' } } },
    etcd: { coord, copy },
  });
  const site = new Site();
  site.put('keelson-store/main-keys', OLD);
  site.put('far/drill-source-store-keys', OLD, { labels: { 'keelson.dev/generated': 'copy' } });
  site.apply(input, 'Deployment');
  await site.secrets(input);

  const { identities } = JSON.parse(site.values('keelson-store/main-identities')['s3.json']!);
  const rights = (path: string) => {
    const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret } = site.values(path);
    return identities.find(
      ({ credentials: [it] }: any) => it.accessKey === id && it.secretKey === secret,
    ).actions;
  };
  const orders = [
    'Read:backup?',
    'Read:backups/prod/shop/orders/*',
    'List:backups/prod/shop/orders/*',
  ];
  const snapshots = ['Read:etc?', 'Read:etcd/prod/infra/coord/*', 'List:etcd/prod/infra/coord/*'];
  expect(rights('far/drill-source-store-keys')).toEqual(orders);
  expect(rights('shop/orders-store-keys')).toEqual([
    ...orders,
    'Write:backups/prod/shop/orders/*',
    'Write:backup?',
  ]);
  expect(rights('far/copy-etcd-main-keys')).toEqual(snapshots);
  expect(rights('infra/coord-etcd-main-keys')).toEqual([
    ...snapshots,
    'Write:etcd/prod/infra/coord/*',
  ]);
  expect(podOf(input).containers[0].startupProbe.exec.command).toEqual(
    expect.arrayContaining(['/buckets/backups', '/buckets/etcd']),
  );
});

test('the store restarts for a new database and not for a drill, and forgets no user', async () => {
  const site = new Site();
  const restarts = () =>
    site.server.get('Deployment', 'main', 'keelson-store').metadata.generation - 1;
  await site.secrets(file());
  site.apply(file(), 'Deployment');
  await site.secrets(file({ replicas: { drill } }));
  expect(restarts()).toBe(0);
  const grown = file({ databases: { other: ORDERS } });
  expect(podOf(grown)).toEqual(podOf(file()));
  await site.secrets(grown);
  const id = site.values('shop/other-store-keys').AWS_ACCESS_KEY_ID;
  await site.secrets(file());
  expect(restarts()).toBe(1);
  expect(site.values('keelson-store/main-identities')['s3.json']).toContain(id);
});

test('old keys stay until the tree has brought a server that knows the new ones', async () => {
  const site = new Site();
  site.put('keelson-store/main-keys', OLD);
  site.put('shop/orders-store-keys', OLD, { labels: { 'keelson.dev/generated': 'copy' } });
  await site.secrets(file());
  expect(site.values('shop/orders-store-keys')).toEqual(OLD);
  site.apply(file(), 'Deployment');
  await site.secrets(file());
  expect(site.values('shop/orders-store-keys')).not.toEqual(OLD);
});

test('a restore by command keeps the old keys while the server knows no others', async () => {
  const site = new Site();
  site.put('keelson-store/main-keys', OLD);
  site.put('shop/orders-store-keys', OLD, { labels: { 'keelson.dev/generated': 'copy' } });
  const states = await ensureSecrets(site.session, render(file()).databases[0]!.secrets);
  expect(states).toContainEqual({ secret: 'shop/orders-store-keys', state: 'present' });
  expect(site.values('shop/orders-store-keys')).toEqual(OLD);
});

test('writers of two namespaces share a store only if the file accepts it', () => {
  const refused = (more: object) =>
    problemsOf(() => render(file(more)))
      .filter(({ warning }) => !warning)
      .map(({ path }) => path);
  const databases = { other: { ...ORDERS, namespace: 'far' } };
  expect(refused({ databases })).toEqual(['stores.main']);
  expect(refused({ etcdStrategies: { nightly: { store: 'main' } }, etcd: { coord } })).toEqual([
    'stores.main',
  ]);
  expect(refused({ databases, stores: { main: { kind: 'in-cluster', shared: true } } })).toEqual(
    [],
  );
});
