import * as path from 'node:path';
import { ROOT, run, succeeding } from '../../support/process';
import { CONTEXT, KUBECONFIG } from '../support/cluster';
import { installOperators } from '../support/project';
import { Shop } from '../support/shop';

const shop = new Shop('demo');
const { folder, file } = shop.project;

function demo() {
  const args = [
    path.join(ROOT, 'dist/scripts/demo.js'),
    '--context',
    CONTEXT,
    '--environment',
    file,
  ];
  return succeeding(run(process.execPath, args, { cwd: folder, env: { KUBECONFIG } }));
}

beforeAll(installOperators);
afterAll(() => shop.remove());

test('the demo restores a drop and undoes a delete, and a second run keeps its history', async () => {
  expect((await demo()).output).toMatch(
    /keelson_demo is back, with 1000 rows[^]*the new rows stayed: 1005 rows/,
  );
  expect((await demo()).output).not.toContain('dropping it');
  expect(await shop.sql('SELECT count(*) FROM keelson_demo; SHOW cluster_name')).toBe(
    '1005\norders-undo-drop',
  );
});
