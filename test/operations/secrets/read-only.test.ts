import { render } from '../../../charts/environment/render';
import {
  all,
  API,
  environmentWith,
  one,
  ORDERS,
  problemsOf,
  secret,
} from '../../charts/units/support';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { newCluster, recreate, runSecrets, STORE_KEYS } from './support';

const S3 = { kind: 's3', bucket: 'backups', credentialsSecret: 's3-keys' };
const GCS = { kind: 'gcs', bucket: 'backups', credentialsSecret: 's3-keys' };
const AZURE = { kind: 'azure', account: 'shop', container: 'backups' };
const WRITER = 'arn:aws:iam::123456789012:role/writer';
const READER = 'arn:aws:iam::123456789012:role/reader';
const ROLE = { kind: 's3', bucket: 'backups', iamRole: WRITER };
const archive = { store: 'main', path: 'prod/shop/orders', serverName: 'orders' };

const replica = (source: object, namespace = 'far') => ({
  replicas: { reader: { namespace, intent: 'verify', source } },
});
const database = (settings: object) => ({
  databases: { reader: { ...ORDERS, namespace: 'far', backup: false, ...settings } },
});
const DRILL = replica({ database: 'orders' });
const READERS = Object.entries({
  'a drill': DRILL,
  'a drill of the archive by its path': replica({ archive, postgres: '17.10' }),
  'a copy': database({ copyOf: { database: 'orders' } }),
  'a copy of the archive by its path': database({ copyOf: { archive } }),
  'a standby': database({ standbyOf: { archive } }),
});

const file = (main: object, more: object, orders = {}) =>
  environmentWith(orders, { stores: { main }, commandImage: 'example.org/keelson:1', ...more });
const refusals = (input: unknown) =>
  problemsOf(() => render(input)).filter(({ warning }) => !warning);
/** All that its pods could use: each Secret, by its original if it is a copy, and each object. */
const far = (input: unknown) =>
  render(input).units.flatMap(({ secrets, objects }) => [
    ...secrets
      .filter(({ namespace }) => namespace === 'far')
      .map(({ name, recipe }) => (recipe.kind === 'copy' ? recipe.from.name : name)),
    ...objects.filter(({ metadata }) => metadata.namespace === 'far'),
  ]);

describe.each(READERS)('%s in another namespace', (_what, reader) => {
  test.each([
    [S3, { readOnlySecret: 'reads' }, 's3-keys', '"reads"'],
    [GCS, { readOnlySecret: 'reads' }, 's3-keys', '"reads"'],
    [{ ...AZURE, credentialsSecret: 's3-keys' }, { readOnlySecret: 'reads' }, 's3-keys', '"reads"'],
    [S3, { readOnlyRole: READER }, 's3-keys', READER],
    [ROLE, { readOnlyRole: READER }, WRITER, READER],
    [ROLE, { readOnlySecret: 'reads' }, WRITER, '"reads"'],
    [{ ...AZURE, clientId: 'id-w' }, { readOnlyClientId: 'id-r' }, 'id-w', 'id-r'],
  ])('of %j is refused, and with %j gets only that', (store, readOnly, writes, reads) => {
    expect(refusals(file(store, reader))).toEqual([
      {
        path: expect.stringMatching(/\.reader$/),
        message: expect.stringContaining(Object.keys(readOnly)[0]!),
      },
    ]);
    const given = JSON.stringify(far(file({ ...store, ...readOnly }, reader)));
    expect([given.includes(writes), given.includes(reads)]).toEqual([false, true]);
  });
});

test("a database's own keys stay in its namespace too", () => {
  const own = { backup: { store: 'main', credentialsSecret: 'own' } };
  expect(refusals(file(S3, DRILL, own))).toHaveLength(1);
  expect(JSON.stringify(far(file({ ...S3, readOnlySecret: 'reads' }, DRILL, own)))).not.toContain(
    '"own"',
  );
});

test.each([
  ['in the same namespace', file(S3, replica({ database: 'orders' }, 'shop'))],
  [
    'with keys that the file names for it',
    file(S3, replica({ database: 'orders', credentialsSecret: 's3-keys' })),
  ],
  [
    'of a store that nothing here writes to',
    file(S3, replica({ archive, postgres: '17.10' }), { backup: false }),
  ],
  ['that gets its role in another way', file({ ...ROLE, iamRole: true }, DRILL)],
  [
    'that writes its own backups with that role',
    file(ROLE, database({ copyOf: { database: 'orders' }, backup: { store: 'main' } })),
  ],
])('a reader %s needs nothing more, and nothing is copied', (_what, input) => {
  const recipes = render(input).units.flatMap(({ secrets }) =>
    secrets.map(({ recipe }) => recipe.kind),
  );
  expect(recipes).not.toContain('copy');
});

test('beside its source, a reader still prefers the keys that only read', () => {
  const rendering = render(
    file({ ...S3, readOnlySecret: 'reads' }, replica({ database: 'orders' }, 'shop')),
  );
  const { s3Credentials } = one(rendering, 'ObjectStore', 'reader-source').spec.configuration;
  expect(s3Credentials.accessKeyId.name).toBe('reads');
});

test("a copy of etcd in another namespace gets only the store's or the strategy's keys for reading", () => {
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
  const withEtcd = (store: object, s3 = {}) =>
    file(store, { etcdStrategies: { nightly: { store: 'main', s3 } }, etcd: { coord, copy } });
  expect(refusals(withEtcd(S3))).toMatchObject([{ path: 'etcd.copy.copyOf' }]);
  for (const input of [
    withEtcd({ ...S3, readOnlySecret: 'reads' }),
    withEtcd(S3, { readOnlySecret: 'reads' }),
  ]) {
    expect(secret(render(input), 'copy-etcd-source-keys')!.recipe).toMatchObject({
      from: { namespace: 'infra', name: 'reads' },
    });
  }
});

describe('writing keys that were copied earlier', () => {
  const COPIED = 'far/reader-source-store-keys';
  const READS = { AWS_ACCESS_KEY_ID: 'reader', AWS_SECRET_ACCESS_KEY: 'reads' };
  const labels = { 'keelson.dev/generated': 'copy' };
  let k8s: FakeCluster;
  beforeEach(() => {
    k8s = newCluster();
    k8s.putSecret(COPIED, STORE_KEYS, { labels });
  });

  test('are overwritten by those for reading', async () => {
    k8s.putSecret('shop/reads', READS);
    await runSecrets(k8s, file({ ...S3, readOnlySecret: 'reads' }, DRILL));
    expect(k8s.secretValues(COPIED)).toEqual(READS);
  });

  test('are never passed off as those for reading, when these do not exist', async () => {
    const states = await runSecrets(k8s, file({ ...S3, readOnlySecret: 'reads' }, DRILL));
    expect(states[COPIED]).toMatchObject({
      state: 'missing',
      note: expect.stringContaining('shop/reads'),
    });
  });

  test.each([
    file(S3, replica({ database: 'orders', credentialsSecret: 'named' })),
    file({ ...S3, readOnlyRole: READER }, DRILL),
  ])('are deleted once no ObjectStore names them, and nothing else is', async (input) => {
    const [theirs] = all(
      render(file({ ...S3, readOnlySecret: 'reads' }, DRILL)),
      'ObjectStore',
    ).slice(-1);
    k8s.api.create(theirs);
    k8s.putSecret('far/by-hand-store-keys', STORE_KEYS);
    await runSecrets(k8s, input);
    expect(k8s.secret(COPIED)).toBeDefined();
    recreate(k8s, input, 'ObjectStore');
    await runSecrets(k8s, input);
    expect(k8s.secret(COPIED)).toBeUndefined();
    expect(k8s.secretValues('far/by-hand-store-keys')).toEqual(STORE_KEYS);
  });
});

test("a removed application's copy of a password goes once its Deployment has", async () => {
  const k8s = newCluster();
  const before = file(S3, { apps: { web: { ...API, namespace: 'far', database: 'orders' } } });
  const after = file(S3, { apps: { other: { ...API, namespace: 'far' } } });
  recreate(k8s, before, 'Deployment');
  await runSecrets(k8s, before);
  await runSecrets(k8s, after);
  expect(k8s.secret('far/web-database')).toBeDefined();
  k8s.api.delete(k8s.api.get('Deployment', 'web', 'far'));
  await runSecrets(k8s, after);
  expect(k8s.secret('far/web-database')).toBeUndefined();
});

describe('etcd', () => {
  const coord = {
    namespace: 'infra',
    version: '3.6.17',
    storage: '1Gi',
    backup: { strategy: 'nightly' },
  };
  const withEtcd = (main: object, etcd: object) =>
    file(main, { etcdStrategies: { nightly: { store: 'main' } }, etcd }, { backup: false });

  test('keeps the keys that its live CronJob names', async () => {
    const k8s = newCluster();
    const [before, after] = [{ kind: 'in-cluster' }, S3].map((main) => withEtcd(main, { coord }));
    recreate(k8s, before, 'CronJob');
    await runSecrets(k8s, before);
    await runSecrets(k8s, after);
    expect(k8s.secret('infra/coord-etcd-main-keys')).toBeDefined();
    recreate(k8s, after, 'CronJob');
    await runSecrets(k8s, after);
    expect(k8s.secret('infra/coord-etcd-main-keys')).toBeUndefined();
  });

  test("gives a copy its source's root password only in its namespace, or by name", () => {
    const tls = { kind: 'secrets', serverSecret: 'server' };
    const copyOf = { etcd: 'coord', to: { snapshot: 'old' } };
    const refused = (namespace: string, auth: unknown) =>
      refusals(
        withEtcd(
          { ...S3, readOnlySecret: 'reads' },
          {
            coord: { ...coord, tls, auth: { rootPassword: { secret: 'root' } } },
            copy: { ...coord, namespace, tls, auth, copyOf, backup: false },
          },
        ),
      ).map(({ path }) => path);
    expect(refused('far', true)).toEqual(['etcd.copy.auth']);
    expect(refused('far', { rootPassword: { secret: 'root' } })).toEqual([]);
    expect(refused('infra', true)).toEqual([]);
  });
});
