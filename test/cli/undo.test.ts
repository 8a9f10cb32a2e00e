// `keelson transactions`, `undo` and `mark` on the fake cluster. test/upstream has their SQL.
import { connect, connectToDatabase, loadDatabases } from '../../cli/connect';
import { main } from '../../cli/main';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { everyKill } from '../support/cluster/faults';
import { journalOf } from '../support/cluster/postgres/entry-points';
import {
  crash,
  dropOf,
  GOOD_TIME,
  PLAIN,
  promised,
  shop,
} from '../support/cluster/postgres/fixtures';
import { type FakeSession, sessionOn } from '../support/cluster/session';

jest.mock('../../cli/connect');

async function keelson(session: FakeSession, ...words: string[]) {
  const loaded = { ...PLAIN, file: 'prod.ts' };
  jest.mocked(connectToDatabase).mockResolvedValue([session as any, PLAIN.plan, loaded]);
  jest.mocked(loadDatabases).mockResolvedValue(loaded);
  jest.mocked(connect).mockResolvedValue(session as any);
  const printed = { log: '', error: '' };
  for (const stream of ['log', 'error'] as const)
    jest.spyOn(console, stream).mockImplementation((text) => (printed[stream] += `${text}\n`));
  const [command = '', ...rest] = words;
  process.stdin.isTTY = false;
  process.exitCode = undefined;
  await main(['node', 'keelson', command, 'prod', 'orders', ...rest]);
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  return { code, output: printed.log, errors: printed.error };
}
afterEach(() => jest.restoreAllMocks());

const undo = (k8s: FakeCluster, ...flags: string[]) =>
  keelson(sessionOn(k8s), 'undo', dropOf(k8s).id, ...flags);
const logOf = (k8s: FakeCluster) => k8s.pg.serverOf(k8s.pg.serving()[0])!.log;
const undos = (k8s: FakeCluster) =>
  logOf(k8s).flatMap(({ undone }) => (undone ? [undone.rows] : []));
const dropped = (k8s: FakeCluster) => promised(k8s, ({ lsn }) => lsn < dropOf(k8s).lsn);

function expectTidy(k8s: FakeCluster, applied: number[][]) {
  expect(undos(k8s)).toEqual(applied);
  expect(k8s.pg.clusterNames()).toEqual(['orders']);
  expect(journalOf(k8s).restores.filter(({ endedAt }) => !endedAt)).toEqual([]);
}

test('an undo shows its rows, which the journal never holds, and a second one does nothing', async () => {
  const k8s = await shop('flux');
  const { code, output } = await undo(k8s, '--yes');
  expect(code).toBe(0);
  expect(output).toMatch(
    /make the table again, bring back \d+ dropped rows\n {4}\+ secret=a value\\u001b\[2J\nNo trigger/,
  );
  expect(JSON.stringify(journalOf(k8s))).not.toContain('a value');
  expect(k8s.gitops.isHeld()).toBe(false);
  const again = sessionOn(k8s);
  expect((await keelson(again, 'undo', dropOf(k8s).id.toLowerCase(), '--yes')).output).toContain(
    'undone before',
  );
  expect(again.calls.filter(({ writes }) => writes)).toEqual([]);
  expectTidy(k8s, [dropped(k8s)]);
});

test('without its journal, the database itself says that it was undone', async () => {
  const k8s = await shop();
  await undo(k8s, '--yes');
  k8s.api.delete(k8s.api.get('ConfigMap', 'orders-restores', 'shop'));
  expect((await undo(k8s, '--yes')).output).toContain('undone before');
  expectTidy(k8s, [dropped(k8s)]);
});

test.each([
  [['--dry-run'], {}, 0, 'Nothing was changed'],
  [['--yes'], { conflicts: 1 }, 2, '1 conflict in public.orders:\n  id=7 was changed since'],
  [['--dry-run'], { conflicts: 1 }, 2, 'add --skip-conflicts'],
  [
    ['--dry-run'],
    { obstacles: ['no key'] },
    2,
    'cannot be undone exactly: no key.\nKeelson can load the rows',
  ],
])('%j with %j changes nothing, and leaves nothing', async (flags, faults, code, said) => {
  const k8s = await shop();
  k8s.faults.undo = faults;
  expect(await undo(k8s, ...flags)).toMatchObject({ code, output: expect.stringContaining(said) });
  expect(logOf(k8s).filter(({ sideTable }) => sideTable)).toEqual([]);
  expectTidy(k8s, []);
});

test('conflicts are skipped only on request, and what cannot be undone is loaded beside the tables', async () => {
  const k8s = await shop();
  k8s.faults.undo = { obstacles: ['no key'] };
  expect(await undo(k8s, '--yes')).toMatchObject({
    code: 2,
    output: expect.stringContaining('_old_rows.orders'),
  });
  k8s.faults.undo = { conflicts: 1 };
  const { output } = await undo(k8s, '--yes', '--skip-conflicts', '--format', 'json');
  expect(JSON.parse(output)).toMatchObject({
    version: 1,
    undone: true,
    outcome: expect.stringContaining('skipped 1 conflict'),
  });
  expectTidy(k8s, [dropped(k8s)]);
});

test('a conflict that comes after the question stops it, and the next run asks again', async () => {
  const k8s = await shop();
  k8s.afterCall = ({ name }) => name === 'preview' && (k8s.faults.undo = { conflicts: 1 });
  const { code, errors } = await undo(k8s, '--yes');
  expect([code, errors]).toEqual([
    1,
    expect.stringContaining(`run "keelson undo prod orders ${dropOf(k8s).id}"`),
  ]);
  const resumed = await keelson(sessionOn(k8s), 'restore', '--continue');
  expect([resumed.code, resumed.output]).toEqual([
    2,
    expect.stringContaining('waits for your decision'),
  ]);
  expect((await undo(k8s, '--yes')).output).toContain('1 conflict in');
  expectTidy(k8s, []);
});

test('killed at any write, it is finished once, or aborted and says truly whether it was applied', async () => {
  const start = await shop();
  const all = await everyKill(start, (session) =>
    keelson(session, 'undo', dropOf(start).id, '--yes'),
  );
  const kills = all.filter(({ call }) => call.writes);
  const endings = new Set();
  for (const kill of kills) {
    const resumed = kill.k8s.snapshot();
    await undo(resumed, '--dry-run');
    expect([kill.where, undos(resumed)]).toEqual([kill.where, undos(kill.k8s)]);
    expect([kill.where, (await undo(resumed, '--yes')).code]).toEqual([kill.where, 0]);
    expectTidy(resumed, [dropped(start)]);

    const aborted = kill.k8s.snapshot();
    await undo(aborted, '--abort');
    const state = journalOf(aborted).restores.at(-1)?.state;
    endings.add(state);
    expectTidy(aborted, state === 'finished' ? [dropped(start)] : []);
  }
  expect(kills.length).toBeGreaterThan(40);
  expect(endings).toEqual(new Set([undefined, 'aborted', 'finished']));
});

test.each([
  [['739', '--yes'], '"739" is not the id of a transaction'],
  [['0/FC000001', '--yes'], 'Undo "undo-20260301-1201" was refused'],
  [['0/FC000001'], 'there is no terminal to confirm on'],
])('undo %j is refused before a Cluster is made', async (words, said) => {
  const k8s = await shop();
  expect(await keelson(sessionOn(k8s), 'undo', ...words)).toMatchObject({
    code: 1,
    errors: expect.stringContaining(said),
  });
  expect(k8s.recorder.events).toEqual([]);
});

test.each([
  ['latest', 0, 1],
  [GOOD_TIME, 1, 0],
])('after a restore to %s, an undo from the earlier archive exits %i', async (to, code, times) => {
  const k8s = await shop();
  await keelson(sessionOn(k8s), 'restore', '--to', to, '--yes');
  expect((await undo(k8s, '--yes', '--from', 'orders')).code).toBe(code);
  expect(undos(k8s)).toHaveLength(times);
});

test('a restore to before a transaction is refused if recovery has it all the same', async () => {
  const k8s = await shop();
  k8s.faults.ignoresExclusive = true;
  const { errors } = await keelson(sessionOn(k8s), 'restore', '--before', dropOf(k8s).id, '--yes');
  expect(errors).toMatch(/VerifyFailed: .* its replay went past/);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});

test('a mark is found by its label, also after a later backup', async () => {
  const k8s = await shop();
  const { output } = await keelson(sessionOn(k8s), 'mark', 'before-v42');
  expect(output).toContain('keelson restore prod orders --point before-v42');
  const { lsn } = logOf(k8s).find(({ restorePoint }) => restorePoint)!;
  k8s.pg.write({ drop: true });
  expect((await keelson(sessionOn(k8s), 'mark', 'before-v42')).errors).toContain(
    'choose another label',
  );
  expect((await keelson(sessionOn(k8s), 'mark', "it's")).errors).toContain('cannot be a label');
  const restored = await keelson(sessionOn(k8s), 'restore', '--point', 'before-v42', '--yes');
  expect(restored.output).toMatch(/to: \{ name: 'before-v42', backup: '\d+T\d+' \}/);
  const { uid } = k8s.pg.serving()[0].metadata;
  expect(k8s.pg.rows()).toEqual(promised(k8s, (commit) => commit.lsn < lsn || commit.by === uid));
});

describe('transactions', () => {
  const nothing = { inserted: 0, updated: 0, deleted: 0, truncated: false, dropped: false };
  const tables = [
    {
      ...nothing,
      name: 'public.events',
      deleted: 2000,
      partitions: [{ ...nothing, name: 'public.old', dropped: true }],
    },
  ];
  const listed = [
    {
      id: '0/312E030',
      xid: 739,
      committedAt: '2026-12-24T18:04:07.279054Z',
      database: 'app',
      tables,
    },
  ];
  const PERIOD = ['--since', '2026-12-24T17:00Z', '--until', '2026-12-24T19:00Z'];
  async function transactions(k8s: FakeCluster, ...flags: string[]) {
    k8s.faults.transactions = {
      transactions: listed,
      total: 9,
      chart: [1, 0, 2000, ...Array(37).fill(1)],
      notices: [],
    };
    const session = sessionOn(k8s);
    return {
      ...(await keelson(session, 'transactions', ...flags)),
      last: session.calls.at(-1)?.name,
    };
  }

  test('it draws the spike, and ends with the commands to run', async () => {
    const { output, last } = await transactions(await shop(), ...PERIOD);
    expect(last).toBe('transactions, with names from orders-1');
    expect(output).toBe(`Rows changed over time, in UTC (the highest bar is 2,000):
|▁ █${'▁'.repeat(37)}|
2026-12-24 17:00:00    2026-12-24 19:00:00

ID         COMMITTED            DATABASE  TABLE          DELETED  UPDATED  INSERTED
0/312E030  2026-12-24 18:04:07  app       public.events  2,000    -        -
                                            public.old   -        -        -         DROPPED
These are the 1 most destructive of 9.

To take back only the first, and keep every other write:
  keelson undo prod orders 0/312E030
To rewind everything to just before the first, and lose every later write:
  keelson restore prod orders --before 0/312E030
`);
    const json = await transactions(await shop(), ...PERIOD, '--format', 'json');
    expect(JSON.parse(json.output)).toEqual({ version: 1, transactions: listed });
  });

  test('of a dead database, it says where the archive ends, and offers no undo', async () => {
    const k8s = await shop();
    crash(k8s);
    const { output, last } = await transactions(k8s, ...PERIOD);
    expect(last).toBe('transactions, with names from a backup');
    expect(output).toMatch(
      /It does not run, so later commits are not listed: archive orders ends with WAL/,
    );
    expect(output).not.toContain('keelson undo');
  });

  test.each([
    [['--since', '1h', '--until', '2h'], '"1h" is not before --until'],
    [['--since', 'yesterday'], '--since: "yesterday" is not a time'],
    [['--since', 'latest'], '--since: "latest" is not a time'],
    [['--from', 'order'], 'did you mean "orders"?'],
  ])('%j is refused', async (flags, said) => {
    expect(await transactions(await shop(), ...flags)).toMatchObject({
      code: 1,
      errors: expect.stringContaining(said),
    });
  });
});

test('at its --timeout it has changed nothing, and the next run goes on', async () => {
  const k8s = await shop();
  k8s.faults.recoverySeconds = 300;
  const { code, errors } = await undo(k8s, '--yes', '--timeout', '1');
  expect([code, undos(k8s), errors]).toEqual([1, [], expect.stringContaining('after 60 s')]);
  expect((await undo(k8s, '--yes')).code).toBe(0);
  expectTidy(k8s, [dropped(k8s)]);
});
