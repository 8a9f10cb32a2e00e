import { Construct } from 'constructs';
import * as keelson from 'keelson';
import { ALERT_NAMES } from '../../constructs/monitoring/alerts';
import { CODES } from '../../operations/doctor/finding';
import { scratchFolders } from '../support/folders';
import { KEELSON, run } from '../support/process';
import { BLOCKS, inlineCodeOf } from './manual';

const scratch = scratchFolders();
const command = (files: Record<string, string>, ...args: string[]) =>
  run(process.execPath, [KEELSON, ...args], {
    cwd: scratch(files),
    env: { FORCE_COLOR: undefined },
  });

const readme = BLOCKS.filter(({ page }) => page === 'README.md');
const environment = readme.find(({ language }) => language === 'ts')!.text;

test("the README's report is what its change to its environment prints", async () => {
  const at = readme.findIndex(({ language }) => language === 'diff');
  const [change, report] = [readme[at]!.text, readme[at + 1]!.text];
  const before = change.replace(/^\+.*\n|^[- ]/gm, '');
  const after = change.replace(/^-.*\n|^[+ ]/gm, '');
  const files = { 'old.ts': environment, 'new.ts': environment.replace(before, after) };
  expect(await command(files, 'diff', 'old.ts', 'new.ts')).toMatchObject({
    code: 2,
    output: report,
  });
});

test('the problems that the page on checks quotes are printed in those words', async () => {
  const mistaken = environment
    .replace('instances:', "parameters: { shared_buffers: '256Mi' }, replicas:")
    .replace('20Gi', '20GB');
  const { text } = BLOCKS.find(({ page }) => page === 'docs/checks.md')!;
  const outcome = await command({ 'stacks/prod.ts': mistaken }, 'synth', 'prod');
  expect(outcome).toMatchObject({ code: 1, output: text });
});

const CONSTRUCTS = Object.entries(keelson)
  .filter(([, value]) => (value as any).prototype instanceof Construct)
  .map(([name]) => name);

test.each([
  ['docs/troubleshooting.md', 'code', CODES],
  ['docs/monitoring.md', 'alert', ALERT_NAMES],
  ['docs/constructs.md', 'construct', CONSTRUCTS],
])('%s names every %s', (page, _what, names) => {
  expect(names.length).toBeGreaterThan(10);
  expect(inlineCodeOf(page)).toEqual(expect.arrayContaining([...names]));
});
