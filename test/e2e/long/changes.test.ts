import * as fs from 'node:fs';
import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, kubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('changes');
const { project, namespace, orders } = shop;

const psql = (...args: string[]) => project.keelson('psql', ['orders', ...args]);
const codes = async () => {
  const { findings } = JSON.parse((await project.keelson('doctor', ['--format', 'json'])).stdout);
  return findings.map(({ code }: any) => code);
};
const annotate = (annotation: string) =>
  kubectl(['-n', namespace, 'annotate', 'cluster', 'orders', annotation]);

beforeAll(() => shop.start());
afterAll(() => shop.remove());

test('psql runs a file of this machine', async () => {
  const file = path.join(project.folder, 'schema.sql');
  fs.writeFileSync(file, `-- ${'x'.repeat(300_000)}\nCREATE TABLE notes AS SELECT 'one' AS note`);
  await succeeding(psql('--', '-f', file));
  expect(await shop.rows()).toBe('one');
});

test('a size that the class cannot give is refused before anything changes', async () => {
  Object.assign(orders, { storage: '2Gi', parameters: { max_connections: 150 } });
  shop.save();
  const { code, output } = await project.tryUp();
  expect(code).not.toBe(0);
  expect(output).toMatch(/VolumeCannotGrow[^]*Nothing was changed/);
  expect((await shop.cluster()).spec.storage.size).toBe('1Gi');
});

test('applied regardless, it is never called ready, and doctor names the cause', async () => {
  await succeeding(project.pulumi('config', 'set', 'keelson:preflight', 'warn'));
  const { code, output } = await project.tryUp();
  await succeeding(project.pulumi('config', 'rm', 'keelson:preflight'));
  expect(code).not.toBe(0);
  expect(output).toMatch(/Stuck: orders[^]*VolumeCannotGrow/);
  expect(await codes()).toEqual(['VolumeCannotGrow']);

  await annotate('cnpg.io/hibernation=on');
  await eventually('doctor sees it awake', async () => (await codes()).includes('NotHibernated'));
  await annotate('cnpg.io/hibernation-');
});

test('going back to the size of the claims works, and the parameter is then in effect', async () => {
  orders.storage = '1Gi';
  shop.save();
  await project.up();
  expect((await psql('--', '-Atc', 'SHOW max_connections')).stdout).toBe('150\n');
  const { spec, metadata } = await shop.cluster();
  expect([spec.storage.size, metadata.annotations['cnpg.io/validation']]).toEqual([
    '1Gi',
    undefined,
  ]);
});

test('the prompt that a paused restore offers cannot write', async () => {
  const flags = ['--yes', '--to', await shop.now(), '--pause'];
  const { code, output } = await project.keelson('restore', ['orders', ...flags]);
  expect(code).toBe(2);
  const look = /Look: +keelson psql \S+ orders (.*)/.exec(output)![1]!.split(' ');
  const write = ['-c', 'SET default_transaction_read_only = off', '-c', 'CREATE TABLE stray ()'];
  expect((await psql(...look, '--', '-Atc', 'TABLE notes')).stdout).toBe('one\n');
  expect(await psql(...look, '--superuser', '--', ...write)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/is not in service[^]*permission denied/),
  });
});
