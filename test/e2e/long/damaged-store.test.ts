import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually } from '../support/cluster';
import { Shop } from '../support/shop';
import { storeFiles } from '../support/store-files';

const shop = new Shop('damaged', {
  backup: { store: 'main', retention: '1d' },
  overrides: {
    ObjectStore: { spec: { instanceSidecarConfiguration: { retentionPolicyIntervalSeconds: 45 } } },
  },
});
const { project } = shop;
const ARCHIVE = shop.archivePath('orders');

const keelson = (command: string, ...args: string[]) =>
  project.keelson(command, ['orders', ...args]);
const restore = (...args: string[]) => keelson('restore', '--yes', ...args);
const lastRecord = async () => (await shop.journal()).restores.at(-1);
const dataOf = (backup: string) => `${ARCHIVE}/base/${backup}/data.tar.snappy`;
const walFile = (name: string) => `${ARCHIVE}/wals/${name.slice(0, 16)}/${name}.gz`;

const { halve, read, write } = storeFiles(shop);

async function hide(file: string) {
  const elsewhere = `/buckets/backups/${path.basename(file)}`;
  await shop.store(`fs.mv ${file} ${elsewhere}`);
  return () => shop.store(`fs.mv ${elsewhere} ${file}`);
}

/** Commits a row in a segment of its own, and resolves to that segment and a later position. */
async function archiveRow(note: string) {
  await shop.sql(`INSERT INTO notes VALUES ('${note}')`);
  const where = 'SELECT pg_walfile_name(at), at FROM pg_current_wal_insert_lsn() at';
  const [segment = '', lsn = ''] = (await shop.sql(where)).split('|');
  await shop.archiveAll();
  return { segment, lsn };
}

async function backupIds(): Promise<string[]> {
  const { stdout } = await keelson('backups', '--format', 'json');
  return JSON.parse(stdout).archives[0].backups.map(({ id }: any) => id);
}

let middle: string;
let afterC: string;

beforeAll(async () => {
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
});
afterAll(() => shop.remove());

test('a backup without its data file counts for nothing, and a deployment takes another', async () => {
  const [only = ''] = await backupIds();
  const putBack = await hide(dataOf(only));
  const listed = await keelson('backups');
  expect(listed.stdout).toContain(`backup ${only} LACKS FILES`);
  expect(listed.stdout).toContain('nothing can be recovered');
  expect(listed.code).toBe(2);

  shop.orders.checks = ['SELECT count(*) > 0 FROM notes'];
  shop.save();
  await project.up();
  expect(await backupIds()).toEqual([expect.not.stringContaining(only)]);
  await putBack();
});

test('status misses the last segment, which leaves no gap behind', async () => {
  middle = (await archiveRow('b')).segment;
  await archiveRow('c');
  afterC = await shop.now();
  const { segment } = await archiveRow('d');
  const putBack = await hide(walFile(segment));
  const status = await project.keelson('status');
  expect([status.code, status.stdout]).toEqual([2, expect.stringContaining(segment)]);
  await putBack();
  const { stdout } = await succeeding(project.keelson('status', ['--format', 'json']));
  expect(JSON.parse(stdout).rows[0].recoverable.until).toBe('latest');
});

describe('a damaged segment', () => {
  let putBack: () => Promise<void>;
  const named = () => new RegExp(`DamagedWal: WAL ${middle} is damaged.*Compressed file ended`);
  beforeAll(async () => {
    putBack = await halve(walFile(middle));
  });

  test('is named by a restore to a later time', async () => {
    expect((await restore('--to', afterC)).output).toMatch(named());
    await shop.restore('--abort');
  });

  test('is named by a switch to latest', async () => {
    expect((await restore('--to', 'latest')).output).toMatch(named());
    await shop.restore('--abort');
    expect(await shop.rows()).toBe('a,b,c,d');
  });

  test('is named by a rehearsal. The next is fresh, passes over a damaged backup, and reads a segment that is also there as .partial', async () => {
    const failed = await restore('--to', 'latest', '--mode', 'in-place', '--pause');
    expect(failed.output).toMatch(named());
    await putBack();
    await write(walFile(middle).replace('.gz', '.partial.gz'), await read(walFile(middle)));
    const [older, newer = ''] = await backupIds();
    const mend = await halve(dataOf(newer));

    const { output } = await restore();
    expect(output).toContain(`trying backup ${older}`);
    const [, scratch = ''] = /--cluster (\S+)/.exec(output) ?? [];
    const rows = "SELECT string_agg(note, ',' ORDER BY note) FROM notes";
    const seen = await succeeding(keelson('psql', '--cluster', scratch, '--', '-Atc', rows));
    expect(seen.stdout.trim()).toBe('a,b,c,d');
    await shop.restore('--abort');
    await mend();
  });
});

test('retention spares the backup of a paused restore, and only until it ends', async () => {
  await succeeding(keelson('backup'));
  const { lsn } = await archiveRow('e');
  const rows = await shop.rows();
  await succeeding(keelson('backup'));
  const ids = await backupIds();
  await restore('--lsn', lsn, '--mode', 'in-place', '--no-rehearse', '--pause');
  expect(await lastRecord()).toMatchObject({ state: 'paused', point: { backup: ids.at(-2) } });
  for (const id of ids) {
    const file = `${ARCHIVE}/base/${id}/backup.info`;
    const info = (await read(file)).toString();
    await write(file, Buffer.from(info.replace(/^((?:begin|end)_time)=\d{4}/gm, '$1=2020')));
  }
  await eventually('retention has run', async () => {
    return !(await shop.store(`fs.ls ${ARCHIVE}/base/${ids[0]}`)).includes('backup.info');
  });
  await shop.sql("INSERT INTO notes VALUES ('f')");

  await shop.restore('--continue');
  expect(await shop.rows()).toBe(rows);
  const files = await shop.store(`fs.tree ${ARCHIVE}/base/${ids.at(-2)}`);
  expect(files).toContain('data.tar.snappy');
  expect(files).not.toMatch(/keep|keelson-restore/);
  shop.append((await lastRecord()).entry);
});

test('a recovery that fails to fetch the last segment is done again', async () => {
  const { lastSegment } = await lastRecord();
  const rows = await shop.rows();
  const running = restore('--to', 'latest', '--from', 'orders', '--id', 'again');
  const hasSaid = (words: string) => () =>
    running.soFar().includes(words) || running.child.exitCode !== null;
  await eventually('the gate is passed', hasSaid('] recover:'));
  const putBack = await hide(walFile(lastSegment));
  await eventually('it has noticed', hasSaid('recovering again'));
  await putBack();
  expect((await succeeding(running)).output).toContain('recovering again');
  expect(await shop.rows()).toBe(`${rows},f`);
});
