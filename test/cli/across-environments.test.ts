import { environment, orders } from '../review/cases/kind';
import { scratchFolders, writeFiles } from '../support/folders';
import { KEELSON, run } from '../support/process';

const scratch = scratchFolders();
const keelson = (cwd: string, ...args: string[]) =>
  run(process.execPath, [KEELSON, ...args], { cwd });
const stacks = (files: Record<string, object>) =>
  Object.fromEntries(
    Object.entries(files).map(([name, patch]) => [
      `stacks/${name}.json`,
      JSON.stringify(environment({ name, ...patch })),
    ]),
  );

/** A project whose folder `old` holds the trees of `before`, and whose files are `after`. */
async function changed(before: Record<string, object>, after: Record<string, object>) {
  const project = scratch(stacks(before));
  expect(await keelson(project, 'synth', '--out', 'old')).toMatchObject({ code: 0 });
  writeFiles(project, stacks(after));
  return project;
}

test('two environments that render one Cluster are refused by synth, and block the review', async () => {
  const project = await changed({ prod: {} }, { staging: orders({ instances: 1 }) });
  const both = /stacks\/\w+\.json and stacks\/\w+\.json both render Cluster shop\/orders/;
  for (const [code, stream, ...args] of [
    [1, 'stderr', 'synth'],
    [1, 'stderr', 'synth', 'staging'],
    [2, 'stdout', 'diff', './old'],
    [2, 'stdout', 'diff', './old', '--env', 'staging'],
  ] as const) {
    expect(await keelson(project, ...args)).toMatchObject({
      code,
      [stream]: expect.stringMatching(both),
    });
  }
});

test('a restore names the standby of another environment, between trees and with --env', async () => {
  const archive = { store: 'main', path: 'prod/shop/orders', serverName: 'orders' };
  const dr = {
    target: { context: 'dr' },
    ...orders({ ownerPassword: { secret: 'orders-login' }, standbyOf: { archive } }),
  };
  const restores = [{ id: 'undo', to: { time: '2026-12-24T18:04:00Z' } }];
  const project = await changed({ prod: {}, dr }, { prod: orders({ restores }) });
  await keelson(project, 'synth', '--out', 'new');
  for (const args of [['./new'], ['--env', 'prod']]) {
    expect(await keelson(project, 'diff', './old', ...args)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('The standby shop/orders of dr is left behind'),
    });
  }
});

test('each format carries the warnings that only the head has', async () => {
  const project = await changed(
    { prod: {} },
    { prod: orders({ backup: { schedule: '* * * * *' } }) },
  );
  for (const format of ['text', 'markdown', 'json']) {
    const { code, stdout } = await keelson(project, 'diff', './old', '--format', format);
    expect([code, stdout]).toEqual([0, expect.stringContaining('starts a backup every minute')]);
    // The base has this one too.
    expect(stdout).not.toContain('age-keygen');
  }
});
