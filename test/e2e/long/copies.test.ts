import { succeeding } from '../../support/process';
import { get, kubectl, sqlAsApp } from '../support/cluster';
import { APP_IMAGE } from '../support/project';
import { deletePods, Shop } from '../support/shop';

const shop = new Shop('copies');
const { project, namespace, environment } = shop;
const ELSEWHERE = 'copies-staging';
const ODD_TABLE = `"it's ""$(odd)"""`;

beforeAll(async () => {
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
});
afterAll(() => shop.remove(ELSEWHERE));

test('one table comes back in a side schema, and nothing else is rewound', async () => {
  await shop.sql(`CREATE TABLE ${ODD_TABLE} (id serial PRIMARY KEY, note text);
    INSERT INTO ${ODD_TABLE} (note) VALUES ('x'), (E'y\\n\\\\.')`);
  const time = await shop.now();
  await shop.sql(`DROP TABLE ${ODD_TABLE}; INSERT INTO notes VALUES ('b')`);
  const { uid } = (await shop.cluster()).metadata;

  const { stdout } = await shop.restore('--to', time, '--table', ODD_TABLE, '--id', 'found');
  expect(stdout).toContain('loaded 2 rows');
  expect(await shop.rows(`found.${ODD_TABLE}`)).toBe('x,y\n\\.');
  expect(await shop.rows()).toBe('a,b');
  expect(await shop.clusterNames()).toEqual(['orders']);
  expect((await shop.cluster()).metadata.uid).toBe(uid);
});

test('a copy in another namespace has the latest rows, and never writes to its source', async () => {
  await shop.sql("INSERT INTO notes VALUES ('c')");
  const copyOf = { database: 'orders', to: 'latest' } as const;
  environment.databases!.staging = {
    namespace: ELSEWHERE,
    postgres: '17.10',
    storage: '1Gi',
    backup: false,
    copyOf,
  };
  environment.apps!.reader = {
    namespace: ELSEWHERE,
    image: APP_IMAGE,
    port: 3000,
    database: 'staging',
  };
  shop.save();
  await project.up();
  expect(
    await sqlAsApp(
      ELSEWHERE,
      'reader',
      "INSERT INTO notes VALUES ('z'); SELECT count(*) FROM notes",
    ),
  ).toBe('4');
  expect(await shop.rows()).toBe('a,b,c');
  // The copy is on timeline 2, with which the name of any file of its own would start.
  expect(await shop.store(`fs.tree ${shop.archivePath('orders')}`)).not.toContain('─00000002');
  await project.expectNoChanges();
});

test('a named point is reached, and one that was never made fails with the log line', async () => {
  const { stdout } = await succeeding(project.keelson('backup', ['orders', '--format', 'json']));
  const backup = JSON.parse(stdout).backup.id;
  const point = "SELECT pg_create_restore_point('before release')";
  await succeeding(project.keelson('psql', ['orders', '--superuser', '--', '-c', point]));
  await shop.sql("INSERT INTO notes VALUES ('mistake')");

  const failed = await project.keelson('restore', [
    'orders',
    '--yes',
    '--backup',
    backup,
    '--point',
    'typo',
  ]);
  expect(failed.stderr).toMatch(
    /TargetUnreachable: .*recovery ended before configured recovery target/,
  );
  expect(await shop.rows()).toBe('a,b,c,mistake');
  await shop.restore('--abort');

  shop.append({ id: 'release', to: { name: 'before release', backup } });
  await shop.restore();
  expect(await shop.rows()).toBe('a,b,c');
});

test("after all but the store is gone, Pulumi's state too, one entry brings it back", async () => {
  await shop.sql("INSERT INTO notes VALUES ('d')");
  await succeeding(project.keelson('backup', ['orders']));
  await deletePods(namespace);
  await deletePods(ELSEWHERE);
  await kubectl(['delete', 'namespace', namespace, ELSEWHERE]);
  await shop.removePolicies();

  // The store lives on, so to the new stack it is an ordinary S3 server with given keys.
  const { data } = await get(shop.storeNamespace, 'secret', 'main-keys');
  await kubectl(['create', 'namespace', namespace]);
  const keys = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's3-keys', namespace }, data };
  await kubectl(['create', '-f', '-'], JSON.stringify(keys));
  const endpoint = `http://main.${shop.storeNamespace}.svc:8333/`;
  environment.stores = {
    main: { kind: 's3', bucket: 'backups', endpoint, credentialsSecret: 's3-keys' },
  };
  environment.namespaces = { [namespace]: { external: true } };
  delete environment.databases!.staging;
  delete environment.apps!.reader;
  await project.initStack();

  const history = shop.orders.restores!.splice(0);
  shop.save();
  // The review goes by the live objects, and the store's still name this environment.
  expect((await project.tryUp()).output).toMatch(
    /The store copies-store\/main is removed[^]*Nothing was changed/,
  );
  const ofStore = [`namespace/${shop.storeNamespace}`, 'pvc/main'];
  await kubectl(['-n', shop.storeNamespace, 'annotate', ...ofStore, 'keelson.dev/environment-']);

  const overArchive = await project.tryUp();
  expect(overArchive.output).toMatch(
    /ArchiveExists: .*would give an empty database.*also holds orders-release/,
  );

  shop.append(history[0]!);
  const replay = await project.tryUp();
  expect(replay.output).toContain('replaying restore "release" would bring back old data');
  expect(await shop.clusterNames()).toEqual([]);

  const printed = /^\s*(\{ id: 'recover-.*\}),$/m.exec(replay.output)![1];
  shop.append(new Function(`return ${printed}`)());
  await project.up();
  expect(await shop.rows()).toBe('a,b,c,d');
  await project.expectNoChanges();
});
