import { execFileSync } from 'node:child_process';
import { succeeding } from '../../support/process';
import { Shop } from '../support/shop';

const shop = new Shop('tables');
const { project } = shop;

beforeAll(() => shop.start());
afterAll(() => shop.remove());

/** Runs the command that some output printed, with the words that a shell would make of it. */
function runPrinted(output: string, pattern: RegExp) {
  const script = `printf '%s\\0' ${pattern.exec(output)![1]}`;
  const words = execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\0').slice(0, -1);
  const [, command, environment, ...rest] = words;
  expect(environment).toBe(shop.environment.name);
  return succeeding(project.keelson(command!, rest));
}

test('two tables come back after a mistyped name, from one recovery, and status lists them', async () => {
  await shop.sql(`CREATE TABLE "OrderItems" (note text); INSERT INTO "OrderItems" VALUES ('a'), ('b');
    CREATE TABLE private (note text); INSERT INTO private VALUES ('c');
    ALTER TABLE private ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`);
  const time = await shop.now();
  await shop.sql('DELETE FROM "OrderItems"; DROP TABLE private');

  const tables = ['--table', 'public.OrderItems', '--table', 'private'];
  const flags = ['orders', '--yes', '--to', time, '--id', 'found', ...tables];
  const failed = await project.keelson('restore', flags);
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/did you mean public."OrderItems"\?[^]*\] preflight: /);
  const [, scratch] = await shop.clusterNames();
  expect(scratch).toMatch(/^orders-scratch-/);

  const corrected = await runPrinted(failed.stderr, /^ {2}(keelson restore .*)$/m);
  expect(corrected.stdout).toContain(
    'loaded 2 rows into "found"."OrderItems" (the live table lacks 2), 1 row into "found"."private"',
  );
  // A recovery is waited for before the scratch Cluster is tidied away.
  expect(corrected.stderr.split('] tidy: ')[0]).not.toContain(scratch);
  expect(await shop.clusterNames()).toEqual(['orders']);
  expect(await shop.rows('found."OrderItems"')).toBe('a,b');
  await expect(shop.rows('found.private')).rejects.toThrow('permission denied');
  const prompt = ['orders', '--superuser', '--', '-Atc', 'TABLE found.private'];
  expect((await succeeding(project.keelson('psql', prompt))).stdout.trim()).toBe('c');

  const status = async () => (await project.keelson('status', ['--format', 'json'])).stdout;
  const [{ notes }] = JSON.parse(await status()).rows;
  await runPrinted(notes.join('\n'), /^side schema found .* run: (keelson psql .*)$/m);
  expect(JSON.parse(await status()).rows[0].sideSchemas).toEqual([]);
});
