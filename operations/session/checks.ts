// What a drill or a restore has checked. It is stored, so it holds no row data and no secret.
import * as z from 'zod';
import { printable } from '../../core/printable';

export const checkFormat = z.object({
  /** One of `CHECK_TITLES`, unless a later release wrote it. */
  name: z.string(),
  result: z.enum(['passed', 'failed', 'not-possible']),
  /** Keelson's own words, with counts and the names of tables, indexes, backups and segments. */
  detail: z.string(),
});

export type Check = z.output<typeof checkFormat>;

export const CHECK_TITLES = {
  recovery: 'recovery',
  sql: 'your checks',
  amcheck: 'tables and indexes',
  checksums: 'page checksums',
  collations: 'collation versions',
  wal: 'WAL checksums',
  snapshot: "the snapshot's checksum",
  keys: 'keys',
} as const;

export type CheckName = keyof typeof CHECK_TITLES;

export function check(name: CheckName, result: Check['result'], detail: string): Check {
  return { name, result, detail: printable(detail) };
}

export function titleOf({ name }: Check): string {
  return Object.hasOwn(CHECK_TITLES, name) ? CHECK_TITLES[name as CheckName] : name;
}

/** Those with this result, in one line. Nothing if there is none. */
export function describeChecks(
  checks: readonly Check[],
  result: Check['result'],
): string | undefined {
  const found = checks.filter((item) => item.result === result);
  return found.map((item) => `${titleOf(item)}: ${item.detail}`).join('. ') || undefined;
}

/** A check that could not run is never a pass. */
export function outcomeOf(checks: readonly Check[]): 'passed' | 'incomplete' | 'failed' {
  if (checks.some(({ result }) => result === 'failed')) return 'failed';
  return checks.every(({ result }) => result === 'passed') ? 'passed' : 'incomplete';
}
