// What an environment file can do to the process that runs it, which needs a real one.
import { scratchFolders } from '../support/folders';
import { KEELSON, run } from '../support/process';
import { environment, orders } from '../support/refusals';

const scratch = scratchFolders();
const exporting = (file: unknown) => `export default ${JSON.stringify(file)};`;
const GOOD = exporting(environment());
const keelson = (files: Record<string, string>, ...words: string[]) =>
  run(process.execPath, [KEELSON, ...words], { cwd: scratch(files) });

test('whatever a file or its packages print goes to standard error', async () => {
  const files = {
    'node_modules/noisy/index.js':
      "console.info('package');\nObject.assign(exports, { name: 'prod' });",
    'base.ts': GOOD,
    'head.ts': `import { name } from 'noisy';
      import { stdout } from 'node:process';
      import base from './base';
      console.log('loading');
      console.table(['table']);
      stdout.write('written');
      setTimeout(() => console.log('timer'));
      process.on('exit', () => process.stdout.write('leaving'));
      export default { ...base, get name() { console.log('getter'); return name; } };`,
  };
  const { stdout, stderr, code } = await keelson(
    files,
    'diff',
    'base.ts',
    'head.ts',
    '--format',
    'json',
  );
  expect(JSON.parse(stdout)).toMatchObject({ version: 1 });
  for (const word of ['package', 'loading', 'table', 'written', 'timer', 'leaving', 'getter']) {
    expect(stderr).toContain(word);
  }
  expect(code).toBe(0);
});

const NEVER = 'await new Promise(() => {});';

test.each([
  ['process.exit(0);', 'synth prod'],
  ['try { process.exit(2); } catch {}', 'status prod'],
  ['await new Promise(() => setTimeout(() => process.exit()));', 'restore prod orders'],
  ['Promise.resolve().then(() => process.exit(0));', 'synth prod'],
  [NEVER, 'synth prod'],
  ["import './lib/never';", 'diff stacks/lib/never.ts stacks/prod.ts'],
])('a file with %s fails "%s"', async (start, command) => {
  const files = { 'stacks/prod.ts': `${start}\n${GOOD}`, 'stacks/lib/never.ts': NEVER };
  const { code, output } = await keelson(files, ...command.split(' '));
  expect(output).toContain('it ended without giving an environment');
  expect(output).not.toMatch(/\n\s+at /);
  expect(code).toBe(1);
});

test('a file that ends the process after it has loaded fails the command', async () => {
  const files = { 'prod.ts': 'export default { get name() { process.exit(0); } };' };
  const { code, stderr } = await keelson(files, 'synth', 'prod.ts');
  expect(stderr).toContain('ended before it had finished');
  expect(code).toBe(1);
});

test("a file's handler cannot turn a blocked review into a success", async () => {
  const head = `process.on('beforeExit', () => process.exit(0));\n${exporting(orders({ namespace: 'elsewhere' }))}`;
  const { code } = await keelson(
    { 'base.ts': GOOD, 'head.ts': head },
    'diff',
    'base.ts',
    'head.ts',
  );
  expect(code).toBe(2);
});

test('a name that a package does not export is refused', async () => {
  const files = { 'prod.ts': `import { hostnam } from 'node:os';\nconst a = hostnam;\n${GOOD}` };
  const { code, stderr } = await keelson(files, 'synth', 'prod.ts');
  expect(stderr).toContain('"node:os" has no export "hostnam"; did you mean "hostname"?');
  expect(code).toBe(1);
});
