import { eventually, IN_LAB } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('upgrade-unarchived', { backup: false });

function want(postgres: string): void {
  const image = IN_LAB && postgres === '18.6' ? 'keelson.lab/postgresql:18.6' : undefined;
  Object.assign(shop.orders, { postgres, image });
  shop.save();
}

const up = () => shop.project.pulumi('up', '--yes', '--skip-preview');

// The lab has the second image only after test/lab/load-next-major.sh.
const hasImage = !IN_LAB || process.env.KEELSON_E2E_NEXT_MAJOR === '1';

(hasImage ? describe : describe.skip)('a database without backups', () => {
  beforeAll(async () => {
    shop.environment.stores = {};
    await shop.start();
  });
  afterAll(() => shop.remove());

  test('comes back from a failed upgrade, and is upgraded with no entry', async () => {
    await shop.sql(`CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a');
      CREATE TABLE obstacle (call regproc)`);
    want('18.6');
    const { output } = await up();
    expect(output).toContain('reg* data types');
    expect(output).toContain('To go back, set "postgres" to 17 again');

    want('17.10');
    expect((await up()).code).toBe(0);
    await eventually('it answers', () => shop.sql('DROP TABLE obstacle; SELECT 1'));

    want('18.6');
    expect((await up()).code).toBe(0);
    expect((await shop.cluster()).status.pgDataImageInfo.majorVersion).toBe(18);
    expect(await eventually('it answers', () => shop.rows())).toBe('a');
  });
});
