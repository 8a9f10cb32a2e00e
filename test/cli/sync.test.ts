import { loadDatabases } from '../../cli/connect';
import { scratchFolders } from '../support/folders';
import { KEELSON, run } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };

test.each([
  [{}, [], 'test has no replicas; add "replicas" or "worklist"'],
  [{ replicas: { drill } }, ['dril'], 'test has no replica "dril"; did you mean "drill"?'],
])('a request that names nothing is explained before connecting', async (more, names, message) => {
  const cwd = scratch({ 'stacks/a.json': JSON.stringify({ ...SMALL, ...more }) });
  const { code, stderr } = await run(process.execPath, [KEELSON, 'sync', 'a', ...names], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});

test('a broken worklist stops a sync, and not the restore of a database', async () => {
  const worklist = { file: 'list.json', source: { kopiaSecret: 'kopia', namespace: 'keys' } };
  const overrides = { PostgresPhysicalReplica: { spec: { scheduleJitter: '1m' } } };
  const file = JSON.stringify({ ...SMALL, worklist, overrides });
  const cwd = scratch({ 'prod.json': file, 'list.json': '<html>' });
  const { code, stderr } = await run(process.execPath, [KEELSON, 'sync', './prod.json'], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining('list.json')]);
  const { rendering } = await loadDatabases(`${cwd}/prod.json`);
  expect(rendering.databases.map(({ name }) => name)).toEqual(['orders']);
});
