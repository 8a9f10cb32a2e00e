import { plural, show, suggest, UserError } from '../../../core/problem';
import { postgresTime, readableTime } from '../../../core/time';
import { parseLsn, segmentName, segmentNumber } from '../../../upstream/postgres/wal';
import type { ClusterApi, PodRef } from '../../kubernetes/api';
import { Failure, type Reason } from '../../session/failure';
import type { LineOfWal } from '../../session/listing';
import type {
  Commit,
  RowChanges,
  TransactionQuery,
  Transactions,
  Wal,
  WalCheck,
  WalChecked,
  WalPlace,
  WalSource,
} from '../../session/wal';
import { lineOfWal } from '../archive/continuity';
import { allRelations } from '../sql/find-tables';
import { type Listed, transactionOf } from './listed';
import type { WalProgram } from './wal-pod';

export const MOST_UNDONE_ROWS = 10_000_000;
const CHART_COLUMNS = 60;
const BACKUP_MINUTES = 10;
const REPORT_SECONDS = 5;

/** WAL counts microseconds from here, which a number holds exactly for 285 years. */
const EPOCH = Date.UTC(2000, 0);

function walTime(time: string): number {
  return (Date.parse(`${time.slice(0, 19)}Z`) - EPOCH) * 1000 + Number(time.slice(20, 26));
}

function isoTime(microseconds: number): string {
  const second = postgresTime(new Date(EPOCH + microseconds / 1000)).slice(0, 19);
  return `${second.replace(' ', 'T')}.${String(microseconds % 1e6).padStart(6, '0')}Z`;
}

interface Scan {
  readonly listed: readonly Listed[];
  readonly losses: number;
  readonly total: number;
  readonly chart: readonly number[];
  readonly firstSegment: number;
  readonly hasNames: boolean;
  readonly unread: number;
  readonly databases: readonly string[];
  readonly unknownTables: readonly string[];
  readonly tables: readonly string[];
}

/** A misspelt name must not read as "nothing happened". */
function requireKnownNames(scan: Scan, { database }: TransactionQuery): void {
  if (!scan.hasNames) return;
  if (database !== undefined && !scan.databases.includes(database)) {
    const fix = suggest(database, scan.databases);
    throw new UserError(`--database: there is no database ${show(database)}; ${fix}`);
  }
  const [table] = scan.unknownTables;
  if (table === undefined) return;
  const known = scan.tables.map((name) =>
    table.includes('.') ? name : name.replace(/^.*?\./, ''),
  );
  const fix = known.length > 0 ? suggest(table, known) : 'leave it out';
  throw new UserError(
    `--table: no table ${show(table)} exists, or was dropped in that period; ${fix}`,
  );
}

function noticesOn(scan: Scan, { runs, segmentBytes }: LineOfWal, listed: number): string[] {
  const holes = runs.flatMap(({ last, timeline }, index) =>
    last >= scan.firstSegment && (runs[index + 1]?.first ?? 0) > last + 1
      ? segmentName(timeline, last + 1, segmentBytes)
      : [],
  );
  return [
    ...holes.map((name) => `The archive lacks WAL ${name}, so what happened there is not listed.`),
    scan.losses > listed &&
      `${plural(scan.losses - listed, 'more transaction')} dropped or truncated something; raise --limit.`,
    !scan.hasNames &&
      `The backup did not give every name within ${BACKUP_MINUTES} minutes, so some tables show as files.`,
    scan.unread > 0 &&
      'Some changes to the catalogs could not be read, so a drop or a truncation may be missing.',
  ].filter((notice) => notice !== false);
}

export class WalReader implements Wal {
  constructor(
    private readonly api: ClusterApi,
    private readonly program: WalProgram,
  ) {}

  async check(place: WalPlace, wal: LineOfWal, query: WalCheck): Promise<WalChecked> {
    type Found = Omit<WalChecked, 'lastCommit'> & { lastCommit?: number };
    const { lastCommit, longestWait, ...found } = await this.ask<Found>(place, wal, 'check', query);
    return {
      ...found,
      longestWait: longestWait && Math.ceil(longestWait),
      lastCommit: lastCommit ? new Date(EPOCH + lastCommit / 1000).toISOString() : undefined,
    };
  }

  async transactions(source: WalSource, query: TransactionQuery): Promise<Transactions> {
    const { names, since, until, ...filters } = query;
    const newest = source.listing.backups.at(-1);
    const backup = newest && {
      id: newest.id,
      segment: segmentNumber(newest.beginWal, newest.segmentBytes),
      seconds: BACKUP_MINUTES * 60,
    };
    const scan = await this.run<Scan>(source, 'transactions', {
      ...filters,
      since: walTime(since),
      until: walTime(until),
      columns: CHART_COLUMNS,
      databases: names ? await allRelations(this.api, names) : [],
      backup: names ? undefined : backup,
    });
    requireKnownNames(scan, query);
    const transactions = scan.listed.map((item) => transactionOf(item, isoTime(item.time)));
    const losses = scan.listed.filter(
      ({ tables, dropsDatabase }) => dropsDatabase || tables.some(({ events }) => events.length),
    );
    const notices = noticesOn(scan, lineOfWal(source.listing), losses.length);
    const [first] = source.listing.backups;
    if (first && since < first.endTime) {
      const opens = readableTime(first.endTime);
      notices.push(`The oldest backup ended at ${opens}, so nothing earlier can be taken back.`);
    }
    return { transactions, total: scan.total, chart: scan.chart, notices };
  }

  async commit(source: WalSource, lsn: string): Promise<Commit> {
    type Found = Omit<Commit, 'committedAt'> & { time: number };
    const { time, ...commit } = await this.run<Found>(source, 'commit', {
      lsn: String(parseLsn(lsn)),
    });
    return { ...commit, committedAt: isoTime(time) };
  }

  async changes(source: WalSource, lsn: string, names: PodRef): Promise<RowChanges> {
    return this.run(source, 'changes', {
      lsn: String(parseLsn(lsn)),
      mostRows: MOST_UNDONE_ROWS,
      databases: await allRelations(this.api, names),
    });
  }

  private async run<T>(source: WalSource, job: string, query: object): Promise<T> {
    const { plan, listing } = source;
    const wal = lineOfWal(listing);
    if (wal.runs.length === 0)
      throw new Failure('MissingWal', `archive ${listing.serverName} holds no WAL; check its name`);
    const list = `"keelson transactions ${plan.environment} ${plan.name}" lists their ids`;
    return this.ask(source, wal, job, query, ` in archive ${listing.serverName}; ${list}`);
  }

  private async ask<T>(
    place: WalPlace,
    wal: LineOfWal,
    job: string,
    query: object,
    ifUnreachable = '',
  ): Promise<T> {
    const output = await this.program(place, { job, query, wal, reportSeconds: REPORT_SECONDS });
    const { result, refusal } = JSON.parse(
      output,
      (_key, value: unknown) => value ?? undefined,
    ) as {
      result: T;
      refusal?: [Reason, string];
    };
    if (!refusal) return result;
    const [reason, detail] = refusal;
    throw new Failure(reason, detail + (reason === 'TargetUnreachable' ? ifUnreachable : ''));
  }
}
