import { printable } from '../core/printable';
import { show, UserError } from '../core/problem';
import { shellWord } from '../core/shell-word';
import { postgresTime, readableTime } from '../core/time';
import {
  type ListedTransactions,
  listTransactions,
} from '../operations/postgres/manage-archives/list-transactions';
import { timeOf } from '../operations/restore-common/flags';
import type { TableChanges, Transaction, TransactionQuery } from '../operations/session/wal';
import { connectToDatabase } from './connect';
import { count, type Format, report, table } from './output';
import { timeFlag } from './time-flag';

interface TransactionsOptions {
  readonly since: string;
  readonly until?: string;
  readonly table?: readonly string[];
  readonly database?: string;
  readonly from?: string;
  readonly limit: number;
  readonly format: Format;
}

const BARS = '▁▂▃▄▅▆▇█';
const MOST_TABLES = 8;

const toSecond = (time: string): string => time.slice(0, 19).replace('T', ' ');

function chartOf({ chart }: ListedTransactions, { since, until }: TransactionQuery): string[] {
  const highest = Math.max(...chart);
  const bars = chart.map((rows) =>
    rows > 0 ? BARS[Math.ceil((rows / highest) * BARS.length) - 1] : ' ',
  );
  return [
    `Rows changed over time, in UTC (the highest bar is ${count(highest)}):`,
    `|${bars.join('')}|`,
    toSecond(since) + toSecond(until).padStart(chart.length + 2 - toSecond(since).length),
  ];
}

function rowsOf(changes: TableChanges, indent = ''): string[][] {
  const { name, deleted, updated, inserted, droppedColumns = [], partitions = [] } = changes;
  const losses = [
    changes.dropped && 'DROPPED',
    changes.truncated && 'TRUNCATED',
    ...droppedColumns.map((column) => `column ${column} DROPPED`),
  ];
  const counts = [deleted, updated, inserted].map((rows) => (rows > 0 ? count(rows) : '-'));
  return [
    [indent + name, ...counts, losses.filter(Boolean).join(', ')],
    ...partitions.flatMap((partition) => rowsOf(partition, '  ')),
  ];
}

function linesOf({ id, committedAt, database, tables, ...flags }: Transaction): string[][] {
  const all = tables.flatMap((changes) => rowsOf(changes));
  const rows = [
    ...(flags.dropsDatabase ? [['(every table)', '-', '-', '-', 'DATABASE DROPPED']] : []),
    ...all.slice(0, MOST_TABLES),
    ...(all.length > MOST_TABLES ? [[`and ${all.length - MOST_TABLES} more`]] : []),
    ...(flags.partial ? [['and maybe more']] : []),
  ];
  const first = [id, toSecond(committedAt), database];
  return rows.map((row, index) => [...(index === 0 ? first : ['', '', '']), ...row].map(printable));
}

function textOf(
  found: ListedTransactions,
  query: TransactionQuery,
  words: readonly string[],
): string[] {
  const { transactions, total, notices, isRunning } = found;
  const [worst] = transactions;
  const period = `from ${readableTime(query.since)} to ${readableTime(query.until)}`;
  if (!worst)
    return [`No such transaction committed ${period}. Try an earlier --since.`, ...notices];
  const [env = '', name = '', ...from] = words.map(shellWord);
  const command = (...rest: string[]): string => ['  keelson', ...rest, ...from].join(' ');
  const heading = ['ID', 'COMMITTED', 'DATABASE', 'TABLE', 'DELETED', 'UPDATED', 'INSERTED', ''];
  return [
    ...(found.chart.some(Boolean) ? [...chartOf(found, query), ''] : []),
    ...table([heading, ...transactions.flatMap(linesOf)]),
    ...(total > transactions.length
      ? [`These are the ${transactions.length} most destructive of ${count(total)}.`]
      : []),
    ...notices,
    '',
    ...(isRunning && !worst.dropsDatabase
      ? [
          'To take back only the first, and keep every other write:',
          command('undo', env, name, worst.id),
        ]
      : []),
    'To rewind everything to just before the first, and lose every later write:',
    command('restore', env, name, '--before', worst.id),
  ];
}

export async function transactions(
  env: string,
  name: string,
  options: TransactionsOptions,
): Promise<void> {
  const { database, from, limit, format } = options;
  const moment = (flag: string, given: string): string => timeOf(timeFlag(flag, given)) ?? '';
  const since = moment('--since', options.since);
  const until =
    options.until === undefined ? postgresTime(new Date()) : moment('--until', options.until);
  if (since >= until) {
    const end = options.until === undefined ? 'now' : '--until';
    throw new UserError(
      `--since: ${show(options.since)} is not before ${end}; give an earlier time`,
    );
  }
  const isOpen = options.until === undefined;
  const query = { since, until, isOpen, database, tables: options.table ?? [], limit };
  const [session, plan] = await connectToDatabase(env, name, 'transactions');
  const found = await listTransactions(session, plan, query, from);
  const notices = found.notices.length > 0 && { notices: found.notices };
  const words = [env, name, ...(from === undefined ? [] : ['--from', from])];
  report(
    format,
    { version: 1, transactions: found.transactions, ...notices },
    textOf(found, query, words),
  );
}
