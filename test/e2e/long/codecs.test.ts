import { succeeding } from '../../support/process';
import { eventually } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('codecs', {
  backup: { store: 'main', data: { compression: 'gzip' }, wal: { compression: 'snappy' } },
});
const files = (folder: string) => shop.store(`fs.tree ${shop.archivePath('orders')}/${folder}`);

beforeAll(() => shop.start());
afterAll(() => shop.remove());

test('a restore reads a gzip backup and WAL in two codecs, beside a newer snappy backup', async () => {
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
  await shop.archiveAll();
  shop.orders.backup = { store: 'main' };
  shop.save();
  await shop.project.up();
  // The sidecar caches its settings.
  await eventually('WAL is archived with gzip', async () => {
    await shop.sql("UPDATE notes SET note = 'a'");
    await shop.archiveAll();
    return (await files('wals')).includes('.gz');
  });
  await shop.sql("INSERT INTO notes VALUES ('b')");
  const target = await shop.now();
  await shop.sql("INSERT INTO notes VALUES ('c')");
  expect(await files('wals')).toContain('.snappy');
  expect(await files('base')).toContain('data.tar.gz');
  expect(await files('base')).not.toContain('data.tar.snappy');
  await succeeding(shop.project.keelson('backup', ['orders']));
  expect(await files('base')).toContain('data.tar.snappy');

  await succeeding(shop.project.keelson('restore', ['orders', '--yes', '--to', target]));
  expect(await shop.rows()).toBe('a,b');
});
