import * as fs from 'node:fs';
import * as path from 'node:path';
import { ROOT, run } from '../support/process';

test('actionlint accepts every workflow', async () => {
  const folder = path.join(ROOT, '.github', 'workflows');
  const files = fs.readdirSync(folder).map((name) => path.join(folder, name));
  expect(files).not.toEqual([]);
  expect(await run('actionlint', files)).toMatchObject({ code: 0, output: '' });
});
