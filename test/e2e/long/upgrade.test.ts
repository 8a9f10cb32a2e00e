import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, IN_LAB, items, tryKubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('upgrade');
const { project, orders, environment } = shop;
const NEXT_IMAGE = 'keelson.lab/postgresql:18.6';

function want(postgres: string, ...restores: any[]): void {
  const image = IN_LAB && postgres === '18.6' ? NEXT_IMAGE : undefined;
  Object.assign(orders, { postgres, image, restores });
  shop.save();
}

/** As a dry run, which admission judges all the same. */
async function applyTree() {
  await succeeding(project.keelson('synth', ['--out', project.folder]));
  const unit = path.join(project.folder, environment.name, 'database-orders');
  return tryKubectl([
    'apply',
    '--server-side',
    '--force-conflicts',
    '--dry-run=server',
    '-k',
    unit,
  ]);
}

async function archives(): Promise<Record<string, any>> {
  const { stdout } = await succeeding(project.keelson('backups', ['orders', '--format', 'json']));
  return Object.fromEntries(JSON.parse(stdout).archives.map((item: any) => [item.name, item]));
}

const served = () =>
  eventually('the database answers', () =>
    shop.sql(`SELECT current_setting('server_version_num')::int / 10000 || ':' ||
      string_agg(note, ',' ORDER BY note) FROM notes`),
  );

// On a restored Cluster, whose WAL is on a later timeline than pg_upgrade starts with.
const EARLIER = { id: 'earlier', mode: 'in-place', to: 'latest', rehearse: false };
const FAILING = { id: 'failing', upgradeTo: 18 };
const UPGRADE = { id: 'pg18', upgradeTo: 18 };

// The lab has the second image only after test/lab/load-next-major.sh.
const hasImage = !IN_LAB || process.env.KEELSON_E2E_NEXT_MAJOR === '1';

(hasImage ? describe : describe.skip)('a major upgrade', () => {
  beforeAll(async () => {
    orders.backup = { store: 'main', beforeChange: false };
    await shop.start();
    await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
    want('17.10', EARLIER);
    await project.up();
  });
  afterAll(() => shop.remove());

  test('is refused by admission without its entry, and with it until the backup is taken', async () => {
    want('18.6', EARLIER);
    expect((await applyTree()).stderr).toContain(
      'a major upgrade needs a backup and a new archive',
    );
    want('18.6', EARLIER, FAILING);
    expect((await applyTree()).stderr).toContain(`run "keelson backup ${project.stack} orders"`);
    expect(await served()).toBe('17:a');
  });

  test('that fails shows its log, and is withdrawn with no row lost', async () => {
    await shop.sql("CREATE TABLE obstacle (call regproc); INSERT INTO notes VALUES ('b')");
    const { code, output } = await project.tryUp();
    expect(code).not.toBe(0);
    expect(output).toContain('reg* data types');
    expect(output).toContain('To go back, set "postgres" to 17 again');

    want('17.10', EARLIER);
    expect((await applyTree()).stderr).toContain('withdraw one that failed');
    await project.up();
    expect(await served()).toBe('17:a,b');
    await shop.sql('DROP TABLE obstacle');
  });

  test('keeps the rows and the Cluster, with a new backup in each archive', async () => {
    const { uid } = (await shop.cluster()).metadata;
    // The withdrawn upgrade's schedule asked for a backup, which may still be running.
    await eventually('every backup has ended', async () =>
      (await items(shop.namespace, 'backups')).every(({ status }) =>
        ['completed', 'failed'].includes(status?.phase),
      ),
    );
    const before = (await archives())['orders-earlier'].backups;
    want('18.6', EARLIER, UPGRADE);
    await project.up();
    expect(await served()).toBe('18:a,b');
    expect((await shop.cluster()).metadata.uid).toBe(uid);

    const { 'orders-earlier': old, 'orders-pg18': fresh } = await archives();
    const whole = (major: number) => expect.objectContaining({ major, restorable: true });
    expect(old).toMatchObject({ state: 'superseded', backups: [...before, whole(17)] });
    expect(fresh).toMatchObject({ state: 'in service', backups: [whole(18)] });
    await project.expectNoChanges();
  });

  test('is not undone by a stale file', async () => {
    want('17.10', EARLIER);
    expect((await applyTree()).stderr).toContain('would split the archive');
    expect((await project.tryUp()).output).toContain("{ id: 'pg18', upgradeTo: 18 }");
  });

  test('is followed by restores of the new archive, and of the old one on the old major', async () => {
    const after = { id: 'after', to: 'latest' };
    await shop.sql("INSERT INTO notes VALUES ('c')");
    want('18.6', EARLIER, UPGRADE, after);
    await shop.restore();
    expect(await served()).toBe('18:a,b,c');
    want('17.10', EARLIER, UPGRADE, after, { id: 'old', to: 'latest', from: 'earlier' });
    await shop.restore();
    expect(await served()).toBe('17:a,b');
  });
});
