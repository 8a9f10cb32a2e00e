import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, IN_LAB, items, kubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('upgrade-by-tree');
const { project, orders, environment } = shop;

function want(postgres: string, ...restores: any[]): void {
  const image = IN_LAB && postgres === '18.6' ? 'keelson.lab/postgresql:18.6' : undefined;
  Object.assign(orders, { postgres, image, restores });
  shop.save();
}

const UPGRADE = { id: 'pg18', upgradeTo: 18 };

// The lab has the second image only after test/lab/load-next-major.sh.
const hasImage = !IN_LAB || process.env.KEELSON_E2E_NEXT_MAJOR === '1';

(hasImage ? describe : describe.skip)('a major upgrade by the tree alone', () => {
  beforeAll(() => shop.start());
  afterAll(() => shop.remove());

  test('gives the new archive a backup, and the old one its last commit', async () => {
    want('18.6', UPGRADE);
    await succeeding(project.keelson('backup', ['orders']));
    await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('last')");
    await succeeding(project.keelson('synth', ['--out', project.folder]));
    const unit = path.join(project.folder, environment.name, 'database-orders');
    await kubectl(['apply', '--server-side', '--force-conflicts', '-k', unit]);

    await eventually('the new major has a backup', async () =>
      (await items(shop.namespace, 'backups')).some(
        ({ status }) => status?.phase === 'completed' && status.majorVersion === 18,
      ),
    );
    await shop.archiveAll();
    const { stdout } = await succeeding(project.keelson('backups', ['orders', '--format', 'json']));
    expect(JSON.parse(stdout).archives.at(-1)).toMatchObject({
      name: 'orders-pg18',
      backups: [{ major: 18, restorable: true }],
    });
    expect(await eventually('it answers', () => shop.rows())).toBe('last');

    want('17.10', UPGRADE, { id: 'old', to: 'latest', from: 'orders' });
    await shop.restore();
    expect(await shop.sql('SHOW server_version')).toMatch(/^17\./);
    expect(await shop.rows()).toBe('last');
  });
});
