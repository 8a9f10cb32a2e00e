import { render } from '../../../charts/environment/render';
import { ensureSecrets } from '../../../operations/secrets/secrets';
import { environmentWith, one, ORDERS, problemsOf } from '../../charts/units/support';
import { newCluster, recreate, runSecrets } from './support';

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
  environmentWith(
    {},
    { stores: { main: { kind: 'in-cluster' } }, commandImage: 'example.org/keelson:1', ...more },
  );
const podOf = (input: unknown) => one(render(input), 'Deployment', 'main').spec.template.spec;
const OLD = { AWS_ACCESS_KEY_ID: 'admin', AWS_SECRET_ACCESS_KEY: 'opens-all' };

test("each user's keys open only its folders, and the store's own leave no namespace", async () => {
  const input = file({
    replicas: { drill },
    etcdStrategies: { nightly: { store: 'main', s3: { bucket: 'etcd' } } },
    etcd: { coord, copy },
  });
  const k8s = newCluster();
  k8s.putSecret('keelson-store/main-keys', OLD);
  k8s.putSecret('far/drill-source-store-keys', OLD, {
    labels: { 'keelson.dev/generated': 'copy' },
  });
  recreate(k8s, input, 'Deployment');
  await runSecrets(k8s, input);

  const { identities } = JSON.parse(k8s.secretValues('keelson-store/main-identities')['s3.json']!);
  const rights = (path: string) => {
    const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret } = k8s.secretValues(path);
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
  const k8s = newCluster();
  const restarts = () => k8s.api.get('Deployment', 'main', 'keelson-store').metadata.generation - 1;
  await runSecrets(k8s, file());
  recreate(k8s, file(), 'Deployment');
  await runSecrets(k8s, file({ replicas: { drill } }));
  expect(restarts()).toBe(0);
  const grown = file({ databases: { other: ORDERS } });
  expect(podOf(grown)).toEqual(podOf(file()));
  await runSecrets(k8s, grown);
  const id = k8s.secretValues('shop/other-store-keys').AWS_ACCESS_KEY_ID;
  await runSecrets(k8s, file());
  expect(restarts()).toBe(1);
  expect(k8s.secretValues('keelson-store/main-identities')['s3.json']).toContain(id);
});

test('old keys stay until the tree has brought a server that knows the new ones', async () => {
  const k8s = newCluster();
  k8s.putSecret('keelson-store/main-keys', OLD);
  k8s.putSecret('shop/orders-store-keys', OLD, { labels: { 'keelson.dev/generated': 'copy' } });
  await runSecrets(k8s, file());
  expect(k8s.secretValues('shop/orders-store-keys')).toEqual(OLD);
  recreate(k8s, file(), 'Deployment');
  await runSecrets(k8s, file());
  expect(k8s.secretValues('shop/orders-store-keys')).not.toEqual(OLD);
});

test('a restore by command keeps the old keys while the server knows no others', async () => {
  const k8s = newCluster();
  k8s.putSecret('keelson-store/main-keys', OLD);
  k8s.putSecret('shop/orders-store-keys', OLD, { labels: { 'keelson.dev/generated': 'copy' } });
  const states = await ensureSecrets(k8s.session, render(file()).databases[0]!.secrets);
  expect(states).toContainEqual({ secret: 'shop/orders-store-keys', state: 'present' });
  expect(k8s.secretValues('shop/orders-store-keys')).toEqual(OLD);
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
