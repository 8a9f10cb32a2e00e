import { succeeding } from '../../support/process';
import { eventually, get } from '../support/cluster';
import { COMMAND_IMAGE } from '../support/project';
import { Shop } from '../support/shop';

const shop = new Shop('scheduled', {
  drill: true,
  objectives: { recoveryPoint: '30s' },
  initdb: { dataChecksums: false },
});
const { project, namespace, environment } = shop;

const lastDrill = async () =>
  JSON.parse((await get(namespace, 'configmap', 'orders-last-drill')).data['drills.json']).last;

beforeAll(() => shop.start());
afterAll(() => shop.remove());

test('one line makes `pulumi up` drill, and a database without checksums is not proved', async () => {
  expect(await shop.sql('SHOW archive_timeout')).toBe('20s');
  expect(await lastDrill()).toMatchObject({ replica: 'orders-drill', outcome: 'incomplete' });
  const { stdout } = await project.keelson('status');
  expect(stdout).toMatch(/orders-drill +replica +incomplete/);
  expect(stdout).toContain('is not proved. page checksums: data checksums are off');
  await project.expectNoChanges();
});

test('with an image, a CronJob drills each new backup and stores its record', async () => {
  environment.commandImage = COMMAND_IMAGE;
  environment.sync = { schedule: '* * * * *' };
  shop.save();
  await project.up();
  const first = await lastDrill();
  await shop.sql('CREATE TABLE notes ()');
  await succeeding(project.keelson('backup', ['orders']));
  await eventually('the CronJob has drilled it', async () => (await lastDrill()).id !== first.id);
  const { id, backup, recoveryPointSeconds } = await lastDrill();
  expect(backup > first.backup).toBe(true);
  expect(recoveryPointSeconds).toBeLessThanOrEqual(30);
  await eventually('the record is stored', async () =>
    (await shop.store(`fs.ls ${shop.archivePath('')}`)).includes(id),
  );
});
