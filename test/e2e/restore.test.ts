// One database's story: each test starts where the one before it ended.
import { succeeding } from '../support/process';
import { eventually, get, items, kubectl, sqlAsApp } from './support/cluster';
import { guardRefusal } from './support/guards';
import { APP_IMAGE } from './support/project';
import { Shop } from './support/shop';

const shop = new Shop('restore', {
  poolers: { main: {} },
  roles: { reporter: {} },
  databases: { extra: {} },
});
const { project, namespace } = shop;
const pooled = (sql: string) => sqlAsApp(namespace, 'pooled', sql);
let beforeDrop: string;

beforeAll(async () => {
  shop.environment.apps!.pooled = {
    namespace,
    image: APP_IMAGE,
    port: 3000,
    database: 'orders',
    pooler: 'main',
  };
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a'), ('b')");
  beforeDrop = await shop.now();
  await shop.sql('DROP TABLE notes; CREATE TABLE later ()');
});
afterAll(() => shop.remove());

describe('a switch', () => {
  test('is told in words by the preview and by a dry run, which change nothing', async () => {
    const checks = ['SELECT count(*) = 2 FROM notes'];
    shop.append({ id: 'undo', to: { time: beforeDrop }, checks });
    const preview = await succeeding(project.pulumi('preview'));
    const dryRun = await shop.restore('--dry-run');
    for (const { output } of [preview, dryRun]) {
      expect(output).toContain('From:     s3://backups/restore/restore/orders/orders');
      expect(output).toContain('Destroys: nothing: Cluster orders is kept');
      expect(output).toContain('Discards: every write after');
    }
    expect(dryRun.stdout).toMatch(/starting from backup \d{8}T\d{6}/);
    expect(await shop.clusterNames()).toEqual(['orders']);
    expect(await shop.journal()).toBeUndefined();
  });

  test('brings a dropped table back through pulumi up, for direct and pooled clients', async () => {
    await project.up();
    expect(await shop.rows()).toBe('a,b');
    expect(await pooled('SELECT count(*) FROM notes; SHOW cluster_name')).toBe('2\norders-undo');
    expect(await shop.sql("SELECT to_regclass('later') IS NULL")).toBe('t');
    expect(
      await items(namespace, 'pods', '-l', 'cnpg.io/cluster=orders,cnpg.io/podRole=instance'),
    ).toEqual([]);
    expect(await get(namespace, 'pvc', 'orders-1')).toBeDefined();
    expect(await shop.store(`fs.tree ${shop.archivePath('orders-undo')}`)).toContain('backup.info');
    await project.expectNoChanges();
  });

  test.each([
    ['cluster orders-undo', 'this Cluster holds data'],
    ['cluster orders', 'goes by "retire"'],
    ['secret orders-ca', 'this is the CA'],
    ['secret orders-owner', 'this is a password'],
    ['configmap orders-restores', 'this journal tells'],
    ['pvc orders-undo-1', 'this PersistentVolumeClaim holds data'],
    ['objectstore orders', 'leads to the backups'],
    [`namespace ${namespace}`, 'this namespace holds'],
    ['crd clusters.postgresql.cnpg.io --dry-run=server', 'deleting this CRD'],
    [`pvc main -n ${shop.storeNamespace}`, 'this claim holds the backups'],
    [`namespace ${shop.storeNamespace}`, '"protect: false" on stores.main'],
  ])('leaves "kubectl delete %s" refused', async (what, why) => {
    expect(await guardRefusal('-n', namespace, ...what.split(' '))).toContain(why);
  });

  test('leaves a deletecollection refused, and other Secrets free', async () => {
    const all = `/apis/postgresql.cnpg.io/v1/namespaces/${namespace}/clusters`;
    expect(await guardRefusal('--raw', all)).toContain('this Cluster holds data');
    await kubectl(['-n', namespace, 'delete', 'secret', 'orders-store-keys', '--dry-run=server']);
  });

  test('goes back to the old Cluster in one change', async () => {
    shop.append({ id: 'back', backTo: 'orders' });
    await project.up();
    expect(
      await pooled("SELECT to_regclass('notes'), to_regclass('later'); SHOW cluster_name"),
    ).toBe('|later\norders');
    expect(await shop.sql('SHOW cluster_name')).toBe('orders');
    await project.expectNoChanges();
  });

  test('leaves its other Cluster until the file retires it', async () => {
    expect(await shop.clusterNames()).toEqual(['orders', 'orders-undo']);
    shop.orders.retire = ['orders-undo'];
    shop.save();
    await project.up();
    expect(await shop.clusterNames()).toEqual(['orders']);
    await project.expectNoChanges();
  });
});

describe('a restore in place', () => {
  test('brings a dropped table back through pulumi up, and retains the old volume', async () => {
    const old = await shop.cluster();
    const volume = (await get(namespace, 'pvc', 'orders-1')).spec.volumeName;
    shop.append({ id: 'first', mode: 'in-place', to: { time: beforeDrop } });
    await project.up();
    expect(await shop.rows()).toBe('a,b');
    expect(await pooled('SELECT count(*) FROM notes')).toBe('2');
    expect((await shop.cluster()).metadata.uid).not.toBe(old.metadata.uid);
    expect((await get(namespace, 'pv', volume)).status.phase).toBe('Released');
    expect(await shop.clusterNames()).toEqual(['orders']);
    await project.expectNoChanges();
  });

  test('killed during the purge, is finished by a rerun with different, right data', async () => {
    await shop.sql("INSERT INTO notes VALUES ('c')");
    const time = await shop.now();
    await shop.sql("INSERT INTO notes VALUES ('mistake')");
    const old = await shop.cluster();

    const flags = ['--to', time, '--mode', 'in-place', '--no-rehearse', '--id', 'second'];
    const doomed = project.keelson('restore', ['orders', '--yes', ...flags]);
    doomed.child.stderr!.on('data', () => {
      if (doomed.soFar().includes('deleting Cluster orders')) doomed.child.kill('SIGKILL');
    });
    expect((await doomed).output).toContain('deleting Cluster orders');
    expect((await shop.journal()).restores.at(-1)).toMatchObject({
      step: 'purge',
      state: 'running',
    });
    expect((await shop.cluster())?.metadata.uid).not.toBe(old.metadata.uid);

    const refused = await project.tryUp();
    expect(refused.code).not.toBe(0);
    expect(refused.output).toContain("{ id: 'second', mode: 'in-place'");

    shop.append({ id: 'second', mode: 'in-place', to: { time }, rehearse: false });
    await project.up();
    expect(await shop.rows()).toBe('a,b,c');
    await project.expectNoChanges();
  });

  test('leaves Pulumi able to change and remove what the restore created', async () => {
    shop.orders.parameters = { work_mem: '9MB' };
    shop.save();
    expect((await project.up()).output).toContain('taking a backup before changing its parameters');
    await eventually(
      'the parameter applies',
      async () => (await shop.sql('SHOW work_mem')) === '9MB',
    );
    shop.orders.parameters = {};
    shop.save();
    await project.up();
    expect((await shop.cluster()).spec.postgresql.parameters).not.toHaveProperty('work_mem');
  });
});

test('a missing WAL segment is refused, with the old Cluster intact', async () => {
  const old = await shop.cluster();
  const superuser = (sql: string) =>
    kubectl([
      '-n',
      namespace,
      'exec',
      old.status.currentPrimary,
      '-c',
      'postgres',
      '--',
      'psql',
      '-Atc',
      sql,
    ]);
  await shop.sql("INSERT INTO notes VALUES ('d')");
  const segment = await superuser('SELECT pg_walfile_name(pg_switch_wal())');
  const folder = `${shop.archivePath('orders-second')}/wals/${segment.slice(0, 16)}`;
  await eventually('it is archived', async () =>
    (await shop.store(`fs.ls ${folder}`)).includes(segment),
  );
  await shop.store(`fs.rm ${folder}/${segment}.gz`);

  const { code, stderr } = await project.keelson('restore', [
    'orders',
    '--yes',
    '--to',
    'latest',
    '--mode',
    'in-place',
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`MissingWal: .*lacks WAL ${segment}`));
  expect((await shop.cluster()).metadata.uid).toBe(old.metadata.uid);
  expect(await shop.rows()).toBe('a,b,c,d');

  const broken = await project.keelson('backups', ['orders']);
  expect(broken.stdout).toContain(`WAL ${segment} is MISSING`);
  expect(broken.code).toBe(2);
  await succeeding(project.keelson('backup', ['orders']));
  expect((await project.keelson('backups', ['orders'])).code).toBe(0);
});

test('a time in an earlier archive is answered with the right entry, until that is pruned', async () => {
  const ask = () => project.keelson('restore', ['orders', '--to', beforeDrop, '--dry-run']);
  expect((await ask()).stderr).toContain("from: 'orders' }");
  const prune = (archive: string) =>
    project.keelson('backups', ['orders', '--prune', archive, '--yes']);
  expect((await prune('orders-second')).code).toBe(1);
  await succeeding(prune('orders'));
  expect(await shop.store(`fs.tree ${shop.archivePath('orders')}`)).not.toMatch(
    /\.gz|\.snappy|\.info/,
  );
  expect(await shop.store(`fs.tree ${shop.archivePath('orders-first')}`)).toContain('backup.info');
  expect((await ask()).stderr).not.toContain('from:');
});
