import { succeeding } from '../../support/process';
import { Writer } from '../support/client';
import { eventually, get } from '../support/cluster';
import {
  asSuperuser,
  describeInLab,
  disksOf,
  LITTLE_WAL,
  SIZED,
  underWriter,
} from '../support/disks';
import { COMMAND_IMAGE } from '../support/project';
import { Shop, TWO_INSTANCES } from '../support/shop';

const MIB = 2 ** 20;
const IDLE_SLOT = "SELECT pg_create_physical_replication_slot('forgotten', true)";
const FILL_A_SEGMENT = ["SELECT pg_logical_emit_message(false, '', '')", 'SELECT pg_switch_wal()'];
const DROP_SLOT = "SELECT pg_drop_replication_slot('forgotten')";

describeInLab('a disk that fills', () => {
  const shop = new Shop('filling', {
    storage: { size: '400Mi', growTo: '2Gi', storageClass: SIZED },
    parameters: LITTLE_WAL,
  });
  const { project, namespace } = shop;
  const addTenMegabytes = () =>
    shop.sql("INSERT INTO ballast SELECT repeat('x', 1000) FROM generate_series(1, 9000)");
  const number = async (sql: string) => Number(await asSuperuser(shop, sql));
  const dataBytes = () => number('SELECT sum(pg_database_size(oid)) FROM pg_database');
  const walBytes = () => number('SELECT sum(size) FROM pg_ls_waldir()');

  beforeAll(async () => {
    shop.environment.commandImage = COMMAND_IMAGE;
    await shop.start();
    await shop.sql(`${Writer.TABLE}; CREATE TABLE ballast (line text)`);
  });
  afterAll(() => shop.remove());

  test('grows without an outage, names the idle slot, and is no drift', async () => {
    const started = await asSuperuser(shop, 'SELECT pg_postmaster_start_time()');
    await underWriter(shop, async () => {
      await asSuperuser(shop, IDLE_SLOT);
      while ((await dataBytes()) + (await walBytes()) < 325 * MIB) await addTenMegabytes();
      await eventually('the CronJob has grown the claim', async () =>
        (await disksOf(shop)).every((disk) => disk !== `400Mi ${SIZED}`),
      );
      expect((await project.keelson('status')).stdout).toMatch(
        /claim orders-1 grew to .*slot forgotten is idle/,
      );
      await asSuperuser(shop, DROP_SLOT, 'CHECKPOINT');
      // More than the volume held at first.
      while ((await dataBytes()) < 410 * MIB) await addTenMegabytes();
    });
    expect(await asSuperuser(shop, 'SELECT pg_postmaster_start_time()')).toBe(started);
    expect((await shop.cluster()).spec.storage.size).toBe('400Mi');
    await succeeding(project.keelson('grow'));
    await project.expectNoChanges();
  });

  test('its restore gets the room that it needs, and the file still applies', async () => {
    const rows = await shop.sql('SELECT count(*) FROM ballast');
    shop.append({ id: 'roomy', to: 'latest' });
    await project.up();
    expect(await shop.sql('SELECT count(*) FROM ballast')).toBe(rows);
    const name = (await shop.clusterNames()).find((it) => it !== 'orders')!;
    expect((await get(namespace, 'cluster', name)).spec.storage.size).toBe('400Mi');
    expect(await disksOf(shop, name)).toEqual([expect.not.stringMatching(/^400Mi/)]);
  });
});

describeInLab('a disk that is full', () => {
  const shop = new Shop('full', {
    ...TWO_INSTANCES,
    storage: { size: '256Mi', storageClass: SIZED },
    parameters: LITTLE_WAL,
    backup: false,
  });
  const { project } = shop;
  const status = async () => (await shop.cluster()).status;

  beforeAll(async () => {
    shop.environment.stores = {};
    await shop.start();
    await shop.sql(Writer.TABLE);
  });
  afterAll(() => shop.remove());

  test('is repaired on the same primary, with no commit lost', async () => {
    await underWriter(shop, async () => {
      await asSuperuser(shop, IDLE_SLOT);
      await eventually('the primary has stopped', async () => {
        await asSuperuser(shop, ...FILL_A_SEGMENT).catch(() => undefined);
        const { containerStatuses } = (await get(shop.namespace, 'pod', 'orders-1')).status;
        const hasStopped = containerStatuses[0].lastState?.terminated?.exitCode === 4;
        return hasStopped && (await status()).phase === 'Not enough disk space';
      });
      expect((await project.keelson('doctor')).stdout).toMatch(/DiskFull[^]*grow-disk orders/);
      const { output } = await succeeding(
        project.keelson('repair', ['grow-disk', 'orders', '--yes']),
      );
      expect(output).toMatch(/orders-1 is still the primary[^]*slot forgotten is idle/);
    });
    expect(await disksOf(shop)).toEqual(Array(2).fill(`512Mi ${SIZED}`));
    await asSuperuser(shop, DROP_SLOT);
    await eventually('both instances are ready', async () => (await status()).readyInstances === 2);
  });
});
