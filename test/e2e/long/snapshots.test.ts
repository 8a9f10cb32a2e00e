import { succeeding } from '../../support/process';
import { eventually, get, IN_LAB, items, kubectl } from '../support/cluster';
import { COMMAND_IMAGE } from '../support/project';
import { Shop, TWO_INSTANCES } from '../support/shop';

const className = IN_LAB ? 'lab' : process.env.KEELSON_E2E_SNAPSHOT_CLASS;
const snapshots = { className, schedule: '0 0 29 2 *', keep: 7, standbysAbove: '1Mi' };
const shop = new Shop('snapshots', { walStorage: '1Gi', backup: { store: 'main', snapshots } });
const { project, namespace, orders, environment } = shop;

const json = async (command: string, ...args: string[]) =>
  JSON.parse((await succeeding(project.keelson(command, [...args, '--format', 'json']))).stdout);
const note = (text: string) => shop.sql(`INSERT INTO notes VALUES ('${text}')`);
const sourceOf = async (claim: string) =>
  (await get(namespace, 'pvc', claim)).spec.dataSource?.name;
const lastRestore = async () => (await shop.journal()).restores.at(-1);

async function rowsOn(pod: string): Promise<string> {
  const database = await shop.sql('SELECT current_database()');
  const sql = "SELECT string_agg(note, ',' ORDER BY note) FROM notes";
  const exec = ['-n', namespace, 'exec', pod, '-c', 'postgres'];
  return kubectl([...exec, '--', 'psql', '-d', database, '-Atc', sql]);
}

(className ? describe : describe.skip)('with volume snapshots', () => {
  let [early, late, first] = ['', '', ''];

  beforeAll(async () => {
    await shop.start();
    await shop.sql('CREATE TABLE notes (note text)');
    await note('a');
    early = await shop.now();
    await note('b');
    first = (await json('backup', 'orders', '--snapshot')).volumeSnapshot.id;
    // The operator records a snapshot's end in whole seconds.
    const { stoppedAt } = (await get(namespace, 'backup', first)).status;
    const isPast = `SELECT now() > '${stoppedAt}'::timestamptz + interval '1 s'`;
    await eventually('that second has passed', async () => (await shop.sql(isPast)) === 't');
    await note('c');
    late = await shop.now();
    await note('d');
    await shop.archiveAll();
  });
  afterAll(() => shop.remove());

  test('a snapshot is listed, and is no backup', async () => {
    const { archives, volumeSnapshots } = await json('backups', 'orders');
    expect(volumeSnapshots).toMatchObject([{ name: first, archive: 'orders' }]);
    expect(archives[0].backups).toHaveLength(1);
    const [row] = (await json('status')).rows;
    expect(row.volumeSnapshots.count).toBe(1);
    expect(row.lastBackup < row.volumeSnapshots.newest).toBe(true);
  });

  test('a drill proves the store first, and then starts from the snapshot', async () => {
    const [ofStore] = (await json('drill', 'orders')).drills;
    expect([ofStore.outcome, ofStore.volumeSnapshot]).toEqual(['passed', undefined]);
    const [next] = (await json('drill', 'orders')).drills;
    expect([next.outcome, next.volumeSnapshot, next.backup]).toEqual(['passed', first, undefined]);
  });

  test('a new standby is made from the snapshot, and catches up', async () => {
    Object.assign(orders, TWO_INSTANCES);
    shop.save();
    await project.up();
    expect(await sourceOf('orders-2')).toBe(first);
    await eventually('it has every row', async () => (await rowsOn('orders-2')) === 'a,b,c,d');
  });

  test('a restore to a time starts from the snapshot, and its standby from a new one', async () => {
    const plan = await shop.restore('--to', late, '--dry-run');
    expect(plan.stdout + plan.stderr).toContain(`starting from snapshot ${first}`);
    orders.synchronous = { number: 1, dataDurability: 'required' };
    shop.append({ id: 'late', to: { time: late } });
    await project.up();
    expect(await shop.rows()).toBe('a,b,c');
    const { point, failedSnapshots, standbySnapshot } = await lastRestore();
    expect([point.snapshot.name, failedSnapshots]).toEqual([first, undefined]);
    expect(await sourceOf('orders-late-1')).toBe(first);
    expect(await sourceOf('orders-late-1-wal')).toBe(`${first}-wal`);
    expect(await sourceOf('orders-late-2')).toBe(standbySnapshot);
    expect(await rowsOn('orders-late-2')).toBe('a,b,c');
    await project.expectNoChanges();
  });

  test('a restore to a time before every snapshot uses the store', async () => {
    Object.assign(orders, { instances: 1, synchronous: undefined });
    shop.append({ id: 'early', to: { time: early }, from: 'orders' });
    await project.up();
    expect(await shop.rows()).toBe('a');
    expect((await lastRestore()).point.snapshot).toBeUndefined();
    expect(await sourceOf('orders-early-1')).toBeUndefined();
  });

  test("the schedule's snapshots push out those of earlier generations, by the CronJob", async () => {
    Object.assign(snapshots, { schedule: '* * * * *', keep: 1 });
    Object.assign(environment, { commandImage: COMMAND_IMAGE, sync: { schedule: '* * * * *' } });
    shop.save();
    await project.up();
    await eventually('only those of the schedule are left', async () => {
      const contents = await items(namespace, 'volumesnapshotcontents');
      const left = contents
        .map(({ spec }) => spec.volumeSnapshotRef)
        .filter((snapshot) => snapshot.namespace === namespace);
      return left.length > 0 && left.every(({ name }) => name.includes('-keelson-snapshots-'));
    });
    expect(await get(namespace, 'backup', first)).toBeUndefined();
  });
});
