import { connect, loadDatabases } from '../../cli/connect';
import { restore, type RestoreOptions } from '../../cli/restore';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { killAt } from '../support/cluster/faults';
import { scratchFolders } from '../support/folders';
import {
  type File,
  journalOf,
  pulumiStep,
  restoring,
} from '../support/cluster/postgres/entry-points';
import {
  crash,
  GOOD_TIME,
  lastWal,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../support/cluster/session';

jest.mock('../../cli/connect', () => ({ loadDatabases: jest.fn(), connect: jest.fn() }));

const gitopsRepo = scratchFolders()();
const ENTRY = { id: 'undo', to: { time: GOOD_TIME } };

/** Runs `keelson restore prod orders --yes` with further flags. */
async function keelson(k8s: FakeCluster, flags: Partial<RestoreOptions>, file: File = PLAIN) {
  const writes: string[] = [];
  const session = sessionOn(k8s, async (call, effect) => {
    if (call.writes) writes.push(call.name);
    return effect();
  });
  jest.mocked(loadDatabases).mockResolvedValue({ ...file, file: 'prod.ts' });
  jest.mocked(connect).mockResolvedValue(session as any);
  const output = jest.spyOn(console, 'log').mockImplementation(() => {});
  const errors = jest.spyOn(console, 'error').mockImplementation(() => {});
  const { isTTY } = process.stdin;
  process.stdin.isTTY = false;
  try {
    await restore('prod', 'orders', {
      format: 'text',
      rehearse: true,
      yes: true,
      gitopsRepo,
      ...flags,
    });
    const [said, told] = [output, errors].map(({ mock }) => mock.calls.join('\n'));
    return { output: said!, progress: told!, code: process.exitCode ?? 0, writes };
  } finally {
    process.exitCode = undefined;
    process.stdin.isTTY = isTTY;
    jest.restoreAllMocks();
  }
}

test('a restore from the command line needs no edit, and Pulumi waits for the entry that it prints', async () => {
  const k8s = await shop();
  const { output, progress, code } = await keelson(k8s, { to: '2026-03-01 14:01+02' });
  const id = 'restore-20260301-1201';
  expect(progress).toContain(`Discards: every write after ${GOOD_TIME}`);
  expect(output).toContain(`{ id: '${id}', mode: 'switch', to: { time: '${GOOD_TIME}' } },`);
  expect(code).toBe(0);

  expect(await refusalOf(run(k8s, pulumiStep(PLAIN)))).toContain(`lacks restore "${id}"`);
  await run(k8s, pulumiStep(restoring({ ...ENTRY, id })));
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
});

test('the same command again, minutes later, repeats nothing', async () => {
  const k8s = await shop();
  await keelson(k8s, { to: GOOD_TIME, mode: 'in-place' });
  k8s.wait(120);
  const { output, writes } = await keelson(k8s, { to: GOOD_TIME, mode: 'in-place' });
  expect(output).toContain('No restore of orders is due');
  expect(writes).toEqual([]);
});

test.each(['switch', 'in-place'])(
  'a dry run of %s says what it would do, and changes nothing',
  async (mode) => {
    const k8s = await shop();
    const versions = () => k8s.api.everything().map(({ metadata }) => metadata.resourceVersion);
    const before = versions();
    const { output } = await keelson(k8s, { to: GOOD_TIME, mode, dryRun: true });
    expect(output).toContain('From:     s3://backups/prod/shop/orders/orders');
    expect(output).toContain(
      mode === 'switch' ? 'Destroys: nothing' : 'Destroys: the present Cluster',
    );
    expect(output).toContain('Checked: starting from backup');
    expect(versions()).toEqual(before);
  },
);

test('a time that was copied from "date" is echoed, and the entry has it as a file would', async () => {
  const to = 'Sun Mar  1 01:01:00 PM CET 2026';
  const { output, progress } = await keelson(await shop(), { to });
  expect(progress).toContain(`--to: "${to}" is ${GOOD_TIME}`);
  expect(output).toContain(`to: { time: '${GOOD_TIME}' }`);
});

test('a time ago is recorded as the instant that it was', async () => {
  const k8s = await shop();
  jest.useFakeTimers({ now: Date.parse(GOOD_TIME) + 30_000, advanceTimers: true });
  const { output } = await keelson(k8s, { to: '30s' }).finally(() => jest.useRealTimers());
  expect(output).toContain(`to: { time: '${GOOD_TIME}' }`);
});

test.each([
  [{ to: '2026-03-01T12:01:00' }, '--to: "2026-03-01T12:01:00" has no time zone'],
  [{ to: GOOD_TIME, lsn: '0/1' }, 'is not one target'],
  [{ point: 'v2' }, 'add the --backup before it'],
  [{ mode: 'in-place' }, '--mode needs a target'],
  [{ table: ['orders'] }, '--table needs a target'],
  [{ to: GOOD_TIME, database: 'app' }, '--database goes with --table'],
  [{ to: GOOD_TIME, yes: false }, 'there is no terminal to confirm on'],
  [{ abort: true }, 'no restore of orders is under way'],
])('%j is refused with nothing touched', async (flags, message) => {
  const k8s = await shop();
  expect(await refusalOf(keelson(k8s, flags))).toContain(message);
  expect(journalOf(k8s).restores).toEqual([]);
});

test('--back-to straight after a switch prints both entries, which Pulumi then takes', async () => {
  const k8s = await shop();
  await keelson(k8s, { to: 'latest', id: 'moved' });
  const { output } = await keelson(k8s, { backTo: 'orders' });
  expect(output).toContain("{ id: 'moved', mode: 'switch', to: 'latest' },");
  const [, id] = /\{ id: '([^']+)', backTo: 'orders' \},/.exec(output)!;
  const file = restoring({ id: 'moved', to: 'latest' }, { id, backTo: 'orders' });
  await run(k8s, pulumiStep(file));
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
});

test('an id that an earlier restore has is refused', async () => {
  const k8s = await shop();
  await keelson(k8s, { to: GOOD_TIME, id: 'undo' });
  expect(await refusalOf(keelson(k8s, { to: 'latest', id: 'undo' }))).toContain('is taken');
});

test('a pause exits with 2, and --continue goes on', async () => {
  const k8s = await shop();
  expect(await keelson(k8s, { to: GOOD_TIME, pause: true })).toMatchObject({
    code: 2,
    output: expect.stringContaining('--continue'),
  });
  expect(k8s.pg.rows()).toEqual(promised(k8s));
  expect((await keelson(k8s, { continue: true })).code).toBe(0);
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
});

test('it finishes what Pulumi began without asking again, or aborts it', async () => {
  const k8s = await shop();
  const file = restoring(ENTRY);
  await killAt(k8s, 'step serve', pulumiStep(file));
  const aborted = k8s.snapshot();
  expect((await keelson(k8s, { yes: false }, file)).progress).toContain('goes on from step serve');
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  expect((await keelson(aborted, { abort: true }, file)).output).toContain('Remove its entry');
  expect(aborted.pg.rows()).toEqual(promised(aborted));
});

test('GitOps is resumed only when the entry is committed and the tree merged', async () => {
  const k8s = await shop('flux');
  const file = restoring(ENTRY);
  const { output } = await keelson(k8s, { to: GOOD_TIME, id: 'undo', merged: true });
  expect(output).toContain('Restored, awaiting merge');
  expect(output).toContain('Before you run "keelson synth prod" and merge, append');
  expect(await keelson(k8s, {}, file)).toMatchObject({
    code: 2,
    progress: expect.stringContaining('not merged: '),
  });
  expect(k8s.gitops.isHeld()).toBe(true);
  expect(await keelson(k8s, { merged: true }, file)).toMatchObject({
    code: 0,
    output: 'The restore of orders is merged, and GitOps applies its tree again.',
  });
  expect(k8s.gitops.isHeld()).toBe(false);
});

test('consent for a dead source can be given on the command line', async () => {
  const k8s = await shop();
  crash(k8s);
  const file = restoring(ENTRY);
  const acceptArchiveEnd = lastWal(k8s);
  expect(await refusalOf(keelson(k8s, {}, file))).toContain(
    `--accept-archive-end ${acceptArchiveEnd}`,
  );
  await keelson(k8s, { acceptArchiveEnd }, file);
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
});

test('one table leaves no entry to commit and rewinds nothing', async () => {
  const k8s = await shop();
  const { output } = await keelson(k8s, { to: GOOD_TIME, table: ['orders'], format: 'json' });
  expect(JSON.parse(output)).toMatchObject({
    restore: { state: 'finished', outcome: expect.stringContaining('table_20260301_1201.orders') },
    uncommitted: [],
  });
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});

test('an abort that leaves no Cluster exits 2, and its command brings the data back', async () => {
  const k8s = await shop();
  const file = restoring({ ...ENTRY, mode: 'in-place' });
  await killAt(k8s, 'step recover', pulumiStep(file));
  const { code, output } = await keelson(k8s, { abort: true }, file);
  expect([code, output]).toEqual([2, expect.stringContaining('NO Cluster serves orders')]);

  const [, to, mode] = /run "keelson restore prod orders --to (\S+) --mode (\S+)"/.exec(output)!;
  const refusal = await refusalOf(keelson(k8s, { to, mode } as any));
  const [, acceptArchiveEnd] = /--accept-archive-end (\w+)/.exec(refusal)!;
  expect((await keelson(k8s, { to, mode, acceptArchiveEnd } as any)).code).toBe(0);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});

test('an abort that leaves the old Cluster in service exits 0', async () => {
  const k8s = await shop();
  const file = restoring(ENTRY);
  await killAt(k8s, 'step recover', pulumiStep(file));
  expect((await keelson(k8s, { abort: true }, file)).code).toBe(0);
});
