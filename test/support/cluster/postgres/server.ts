// PostgreSQL as far as a restore can tell: commits, in WAL segments, on timelines.

import type { Slot, Subscription } from '../../../../operations/session/catalogs';
import type { Confined } from './analytics';

export const SEGMENT_BYTES = 16 * 2 ** 20;
const COMMITS_PER_SEGMENT = 60;

export interface Change {
  readonly row?: number;
  /** Drops the table, and with it every earlier row. */
  readonly drop?: true;
  readonly marker?: string;
  readonly restorePoint?: string;
  readonly undone?: { readonly origin: string; readonly rows: readonly number[] };
  readonly sideTable?: { readonly name: string; readonly rows: readonly number[] };
}

export interface Commit extends Change {
  readonly lsn: number;
  readonly time: number;
}

export interface Segment {
  readonly name: string;
  readonly systemId: string;
  readonly commits: readonly Commit[];
  /** When it was closed, or in the store when it was uploaded. */
  readonly time: number;
}

/** The contents of a data volume, and the process on it. */
export interface Server {
  hasAmcheck?: boolean;
  readonly systemId: string;
  readonly major: number;
  /** A killed one has a pod again, and starts unless it is fenced. A crashed one stays dead. */
  process: 'primary' | 'standby' | 'restarting' | 'shut down' | 'killed' | 'crashed';
  archiveMode: string;
  timeline: number;
  history: string;
  /** The one being written, or on a standby the next to replay. */
  segment: number;
  /** Every commit since `initdb`, and how many of them lie in closed segments. */
  log: Commit[];
  closed: number;
  unarchived: readonly Segment[];
  passwords: Readonly<Record<string, string>>;
  tablespaces?: readonly string[];
  /** What ALTER SYSTEM has set. A backup has it too. */
  overrides?: Readonly<Record<string, string>>;
  /** As it read them when it started. */
  workers?: number;
  subscriptions?: readonly Subscription[];
  /** No backup has these two. */
  slots?: readonly Slot[];
  unlogged?: readonly string[];
  /** Of a replica's copy, once it is prepared. */
  confined?: Confined;
}

const hex = (value: number): string => value.toString(16).toUpperCase();

export function walName(timeline: number, segment: number): string {
  return [timeline, segment >> 8, segment & 255].map((part) => hex(part).padStart(8, '0')).join('');
}

export function lsnText(lsn: number): string {
  return `${hex(Math.floor(lsn / 2 ** 32))}/${hex(lsn % 2 ** 32)}`;
}

export function lsnNumber(text: string): number {
  const [high = '', low = ''] = text.split('/');
  return parseInt(high, 16) * 2 ** 32 + parseInt(low, 16);
}

export function initdb(systemId: string, major: number): Server {
  return {
    systemId,
    major,
    process: 'primary',
    archiveMode: 'on',
    timeline: 1,
    history: '',
    // Close to where the middle part of a segment's name first changes.
    segment: 0xfc,
    log: [],
    closed: 0,
    unarchived: [],
    passwords: {},
  };
}

export function insertPosition({ segment, log, closed }: Server): number {
  return segment * SEGMENT_BYTES + 40 + (log.length - closed) * 256;
}

export function switchSegment(server: Server, time: number): string {
  const name = walName(server.timeline, server.segment++);
  const commits = server.log.slice(server.closed);
  server.unarchived = [...server.unarchived, { name, systemId: server.systemId, commits, time }];
  server.closed = server.log.length;
  return name;
}

export function commit(server: Server, change: Change, time: number): Commit {
  if (server.log.length - server.closed >= COMMITS_PER_SEGMENT) switchSegment(server, time);
  const made = { time, lsn: insertPosition(server), ...change };
  server.log.push(made);
  return made;
}

export function openTimeline(server: Server, lsn: number): void {
  server.history += `${server.timeline++}\t${lsnText(lsn)}\tno recovery target specified\n`;
}

/** The shutdown checkpoint starts a new segment, which is never archived. */
export function shutDown(server: Server, time: number): void {
  switchSegment(server, time);
  server.process = 'shut down';
}

export function rowsOf(log: readonly Change[]): number[] {
  let rows: number[] = [];
  for (const { row, drop } of log) {
    if (drop) rows = [];
    else if (typeof row === 'number') rows.push(row);
  }
  return rows;
}
