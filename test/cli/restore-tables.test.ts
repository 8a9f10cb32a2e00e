// `keelson restore --table`, from the shell's words on, so that printed commands are run as printed.
import { execFileSync } from 'node:child_process';
import { connect, loadDatabases } from '../../cli/connect';
import { main } from '../../cli/main';
import { scratchName } from '../../operations/restore-common/marked-objects';
import { statusOf } from '../../operations/status/status';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { killAt } from '../support/cluster/faults';
import { command, journalOf } from '../support/cluster/postgres/entry-points';
import { crash, GOOD_TIME, PLAIN, promised, shop } from '../support/cluster/postgres/fixtures';
import { sessionOn } from '../support/cluster/session';

jest.mock('../../cli/connect', () => ({ loadDatabases: jest.fn(), connect: jest.fn() }));

const RESTORE = 'keelson restore prod orders';
const FOUND = `${RESTORE} --id found --to ${GOOD_TIME}`;

function wordsOf(line: string): string[] {
  const words = execFileSync('sh', ['-c', `printf '%s\\0' ${line}`], { encoding: 'utf8' });
  return words.split('\0').slice(0, -1);
}

/** Resolves to all that it printed. */
async function shell(k8s: FakeCluster, line: string, { yes = true } = {}): Promise<string> {
  jest.mocked(loadDatabases).mockResolvedValue({ ...PLAIN, file: 'prod.ts' });
  jest.mocked(connect).mockResolvedValue(sessionOn(k8s) as any);
  const printed: string[] = [];
  for (const stream of ['log', 'error'] as const)
    jest.spyOn(console, stream).mockImplementation((text) => printed.push(String(text)));
  const { isTTY } = process.stdin;
  process.stdin.isTTY = false;
  try {
    await main(['node', ...wordsOf(line), ...(yes ? ['--yes'] : [])]);
    return printed.join('\n');
  } finally {
    process.exitCode = undefined;
    process.stdin.isTTY = isTTY;
    jest.restoreAllMocks();
  }
}

const commandIn = (output: string): string => /^ {2}(keelson .*)$/m.exec(output)![1]!;
const sideTables = (k8s: FakeCluster) =>
  k8s.pg.serverOf(k8s.pg.serving()[0])!.log.flatMap(({ sideTable }) => sideTable ?? []);
const recoveries = ({ recorder: { events } }: FakeCluster) =>
  events.filter(({ what }) => what === 'created').length;
const loaded = (k8s: FakeCluster, ...names: string[]) => {
  const rows = promised(k8s, ({ time }) => time <= Date.parse(GOOD_TIME));
  return names.map((name) => ({ name: `found.${name}`, rows }));
};

test('each table that is named is planned and loaded once, from one recovery', async () => {
  const k8s = await shop();
  const tables = `--table orders --table '"OrderItems"' --table public.orders`;
  const output = await shell(k8s, `${FOUND} ${tables}`);
  expect(output).toContain('(table) of tables orders, "OrderItems", public.orders of shop/orders');
  expect(output).toMatch(
    /loaded \d+ rows into found.orders \(the live table lacks \d+\), \d+ rows into found.OrderItems /,
  );
  expect(sideTables(k8s)).toEqual(loaded(k8s, 'orders', 'OrderItems'));
  expect(recoveries(k8s)).toBe(1);
});

describe('a mistyped name', () => {
  const MISTYPED = `${FOUND} --table orders --table public.OrderItems`;

  test('draws a near one before the question is asked', async () => {
    const k8s = await shop();
    expect(await shell(k8s, MISTYPED, { yes: false })).toMatch(
      /no table public.OrderItems \(did you mean public."OrderItems"\?\)[^]*no terminal to confirm/,
    );
    expect(journalOf(k8s).restores).toEqual([]);
  });

  test('is put right by the printed command, which recovers nothing again', async () => {
    const k8s = await shop();
    const failed = await shell(k8s, MISTYPED);
    expect(sideTables(k8s)).toEqual([]);
    expect(await shell(k8s, commandIn(failed), { yes: false })).toContain('"found" finished');
    expect(sideTables(k8s)).toEqual(loaded(k8s, 'orders', 'OrderItems'));
    expect([recoveries(k8s), k8s.pg.clusterNames()]).toEqual([1, ['orders']]);
    expect(journalOf(k8s).restores).toMatchObject([
      { request: `tables orders, public."OrderItems" of app from orders to ${GOOD_TIME}` },
    ]);
  });

  test('does not let another target use the recovered copy', async () => {
    const k8s = await shop();
    await shell(k8s, MISTYPED);
    const other = await shell(k8s, `${RESTORE} --to 2026-03-01T12:01:05Z --table orders`);
    expect(other).toContain('ConcurrentRestore');
    expect(await shell(k8s, `${RESTORE} --abort`)).toContain('"found" aborted');
    expect([sideTables(k8s), k8s.pg.clusterNames()]).toEqual([[], ['orders']]);
  });

  test('is refused at once for latest, with a command that works', async () => {
    const k8s = await shop();
    const refused = await shell(k8s, `${RESTORE} --id found --to latest --table order`);
    expect([journalOf(k8s).restores, recoveries(k8s)]).toEqual([[], 0]);
    await shell(k8s, commandIn(refused));
    expect(sideTables(k8s)).toMatchObject([{ name: 'found.orders' }]);
  });
});

test('the tables of a restore that is running cannot be replaced', async () => {
  const k8s = await shop();
  const entry = { id: 'found', to: { time: GOOD_TIME } };
  const table = { name: 'orders', database: 'app' };
  await killAt(k8s, 'step load', command(PLAIN, { entry, table }));
  expect(await shell(k8s, `${FOUND} --table '"OrderItems"'`)).toContain('ConcurrentRestore');
});

test('an unlogged table is refused, and the printed command loads the others', async () => {
  const k8s = await shop();
  const failed = await shell(k8s, `${FOUND} --table sessions --table orders`);
  expect(failed).toMatch(/TargetUnreachable: .*public.sessions is unlogged, so no backup has/);
  expect(sideTables(k8s)).toEqual([]);
  await shell(k8s, commandIn(failed));
  expect(sideTables(k8s)).toEqual(loaded(k8s, 'orders'));
});

test('a time before a switch draws a command for the table, and no entry', async () => {
  const k8s = await shop();
  await shell(k8s, `${RESTORE} --id moved --to latest`);
  const refused = await shell(k8s, `${FOUND} --table orders`);
  expect(refused).toContain('That time lies in archive orders');
  expect(refused).not.toMatch(/mode:|entry/);
  await shell(k8s, commandIn(refused));
  expect(sideTables(k8s)).toEqual(loaded(k8s, 'orders'));
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});

test('consent for a dead source is asked for by its flag alone', async () => {
  const k8s = await shop();
  crash(k8s);
  expect(await shell(k8s, `${FOUND} --table orders`)).toContain(
    'To accept that, pass --accept-archive-end',
  );
});

describe('a journal of the first release', () => {
  /** Stops a restore in its load, and leaves only what that release wrote of it. */
  async function stopped(name: string, more: object): Promise<FakeCluster> {
    const k8s = await shop();
    const entry = { id: 'found', to: { time: GOOD_TIME } };
    const table = { name, database: 'app' };
    const scratch = scratchName({ database: PLAIN.plan, record: entry } as any);
    await killAt(k8s, `findTables ${scratch}-1`, command(PLAIN, { entry, table }));
    const { old, seal, point, startedAt } = journalOf(k8s).restores[0]!;
    const record = {
      id: 'found',
      mode: 'table',
      request: `table ${name} of app from orders to ${GOOD_TIME}`,
      entry: { ...entry, mode: 'switch' },
      table,
      state: 'running',
      step: 'load',
      runner: 'gone',
      startedAt,
      source: { objectStore: 'orders', serverName: 'orders' },
      old: { name: 'orders', uid: old!.uid },
      seal: { marker: seal!.marker, segment: seal!.segment, systemId: seal!.systemId },
      point: { backup: point!.backup, timeline: point!.timeline, systemId: point!.systemId },
      ...more,
    };
    const data = { 'journal.json': JSON.stringify({ version: 1, restores: [record], holds: [] }) };
    k8s.api.patch(k8s.api.get('ConfigMap', 'orders-restores', 'shop'), { data });
    return k8s;
  }

  test.each([RESTORE, `${FOUND} --table orders`])('goes on with "%s"', async (line) => {
    const k8s = await stopped('orders', {});
    expect(await shell(k8s, line, { yes: false })).toContain('goes on from step load');
    expect([sideTables(k8s), recoveries(k8s)]).toEqual([loaded(k8s, 'orders'), 1]);
  });

  test('takes a correction of the name that it failed on', async () => {
    const outcome = 'TargetUnreachable: database app had no table order at that point';
    const k8s = await stopped('order', { state: 'failed', outcome });
    await shell(k8s, `${RESTORE} --to ${GOOD_TIME} --table orders`);
    expect([sideTables(k8s), recoveries(k8s)]).toEqual([loaded(k8s, 'orders'), 1]);
  });
});

test('status lists a side schema, with the command that drops it', async () => {
  const k8s = await shop();
  await shell(k8s, `${FOUND} --table orders`);
  const [row] = (await statusOf(sessionOn(k8s), PLAIN.rendering)).rows;
  expect(row).toMatchObject({ sideSchemas: [{ database: 'app', schema: 'found' }] });
  expect(wordsOf(row!.notes.at(-1)!.split('run: ')[1]!)).toEqual([
    ...'keelson psql prod orders --superuser -- -c'.split(' '),
    'DROP TABLE found.orders; DROP SCHEMA found CASCADE',
  ]);
});
