import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolders } from '../support/folders';
import { ROOT, run } from '../support/process';

const LOADER = path.join(ROOT, 'bin', 'require-cached.js');
const scratch = scratchFolders();

function program(word: string) {
  const folder = scratch();
  const file = path.join(folder, 'program.js');
  const cache = path.join(folder, 'keelson', `bytecode-${process.version}-slot`);
  const write = (text: string) => fs.writeFileSync(file, `module.exports = () => '${text}';`);
  const script =
    'const [, loader, file, code] = process.argv;' +
    "process.stdout.write(require(loader)(file, 'slot')()); process.exitCode = code;";
  const start = async (env = {}, code = 0) => {
    const args = ['-e', script, LOADER, file, String(code)];
    const given = { XDG_CACHE_HOME: folder, NODE_DISABLE_COMPILE_CACHE: undefined, ...env };
    return (await run(process.execPath, args, { env: given })).output;
  };
  write(word);
  return { file, cache, write, start };
}

test('bytecode is written once, and serves until the source changes', async () => {
  const { cache, write, start } = program('apple');
  expect(await start()).toBe('apple');
  fs.utimesSync(cache, 0, 0);
  expect(await start()).toBe('apple');
  expect(fs.statSync(cache).mtimeMs).toBe(0);
  // Of the same length, which is all that V8 compares.
  write('other');
  expect(await start()).toBe('other');
});

test.each([
  ['altered', (kept: string) => kept.replace('apple', 'wrong')],
  ['cut short', (kept: string) => kept.slice(0, 2)],
])('bytecode that is %s is replaced', async (_, damage) => {
  const { cache, start } = program('apple');
  await start();
  fs.writeFileSync(cache, damage(fs.readFileSync(cache, 'latin1')), 'latin1');
  expect(await start()).toBe('apple');
  expect(fs.readFileSync(cache, 'latin1')).toContain('apple');
});

test('nothing is kept of a failed run, when told not to, or where it cannot be', async () => {
  const { file, cache, start } = program('apple');
  expect(await start({}, 1)).toBe('apple');
  expect(await start({ NODE_DISABLE_COMPILE_CACHE: '1' })).toBe('apple');
  expect(await start({ XDG_CACHE_HOME: file })).toBe('apple');
  expect(fs.existsSync(cache)).toBe(false);
});
