import * as path from 'node:path';
import { ROOT, run } from '../support/process';

test('results can still be printed after a library has ended standard output', async () => {
  const script = `const { print, reserveStandardOutput, standardOutput } = require(process.argv[1]);
    reserveStandardOutput();
    standardOutput.end();
    setImmediate(() => print('later'));`;
  const outcome = await run(process.execPath, [
    '-e',
    script,
    path.join(ROOT, 'dist/cli/output.js'),
  ]);
  expect(outcome).toMatchObject({ code: 0, stdout: 'later\n' });
});
