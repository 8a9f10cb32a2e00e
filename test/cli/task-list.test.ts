import { spawnSync } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { run, succeeding } from '../support/process';

/** In a process of its own, since listr2 imports ES modules, which Jest cannot. */
const PROGRAM = `
const { Writable } = require('node:stream');
const { setTimeout: sleep } = require('node:timers/promises');
const { taskList } = require('./dist/cli/task-list.js');
let written = '';
const write = (chunk, _encoding, done) => done(void (written += chunk));
const terminal = Object.assign(new Writable({ write }), { isTTY: true, columns: 80 });
const shown = async (pattern) => { while (!pattern.test(written)) await sleep(20); };
const { progress, showStep } = taskList(terminal);
const failure = new Error('the store is gone');
(async () => {
  progress('before');
  await showStep({ title: '[1/2] recover: recovering', coming: ['testing logins'] }, async () => {
    for (const line of ['one', 'two', 'three', 'four']) progress(line);
    await shown(/recovering \\d+s[^]*four[^]*testing logins/);
  });
  const thrown = await showStep({ title: '[2/2] prove: testing', coming: ['never run'] }, () =>
    Promise.reject(failure),
  ).catch((error) => error);
  progress('after');
  console.log(JSON.stringify({ written, rethrown: thrown === failure }));
})();`;

/** What stays on a screen, where a redraw erases a line and moves up to the one before. */
function screenOf(written: string): string[] {
  const lines = [''];
  for (const part of written.replaceAll('\x1b', '^').split(/(\n|\^\[2K|\^\[1A)/)) {
    if (part === '\n') lines.push('');
    else if (part === '^[1A') lines.pop();
    else if (part === '^[2K') lines[lines.length - 1] = '';
    else lines[lines.length - 1] += stripVTControlCharacters(part.replaceAll('^', '\x1b'));
  }
  return lines.filter(Boolean);
}

test('a terminal shows the running step live, and keeps each ended one with its time and lines', async () => {
  const env = { LISTR_FORCE_UNICODE: '1' };
  const { stdout } = await succeeding(run(process.execPath, ['-e', PROGRAM], { env }));
  const { written, rethrown } = JSON.parse(stdout);
  expect(screenOf(written)).toEqual([
    'before',
    expect.stringMatching(/^✔ \[1\/2\] recover: recovering \d+s$/),
    ...['  one', '  two', '  three', '  four'],
    expect.stringMatching(/^✖ \[2\/2\] prove: testing \d+s$/),
    'after',
  ]);
  expect(rethrown).toBe(true);
});

test('Ctrl-C prints the lines that the live list no longer showed, and still ends the process', async () => {
  const program = `
    const { progress, showStep } = require('./dist/cli/task-list.js').taskList(process.stderr);
    showStep({ title: 'recover', coming: [] }, () => new Promise(() => {
      for (const line of ['the first', 'two', 'three', 'four']) progress(line);
      process.kill(process.pid, 'SIGINT');
    }));`;
  const { signal, stderr } = spawnSync(process.execPath, ['-e', program], { encoding: 'utf8' });
  expect([signal, stderr]).toEqual(['SIGINT', expect.stringContaining('  the first\n')]);
});
