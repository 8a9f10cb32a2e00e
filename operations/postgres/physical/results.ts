// Turns what the checks printed into results. PostgreSQL's own words may quote a row, so none is kept.
import { plural } from '../../../core/problem';
import { type Check, check, type CheckName } from '../../session/checks';
import type { DatabaseResult } from './scripts';

export interface Finding {
  readonly kind: string;
  /** With its database and schema. */
  readonly name: string;
  /** None for a fault that amcheck lists, instead of raising an error. */
  readonly state?: string;
  readonly block?: string;
  readonly says: string;
}

export interface Output {
  readonly exitCode: number;
  readonly tables: number;
  readonly indexes: number;
  readonly databases: readonly DatabaseResult[];
  /** With one for each database that could not be asked. */
  readonly findings: readonly Finding[];
}

const HEADING = /^(heap table|btree index) "([^]*?)"(?:, block (\d+)[^\n"]*)?:\n((?: {4}.*\n?)+)/gm;
const stateIn = (text: string): string | undefined => /(?:ERROR|FATAL): +(\w{5})\b/.exec(text)?.[1];

/** An error on connecting has no SQLSTATE. */
export const BAD_PAGE = /page verification failed|invalid page in block/;

export function parseOutput(text: string): Output {
  const [header = '', namesLine = '[]', ...rest] = text.split('\n');
  const [exitCode = 1, tables = 0, indexes = 0] = header.split(' ').slice(1).map(Number);
  const [databases, findings]: [DatabaseResult[], Finding[]] = [[], []];
  for (const name of JSON.parse(namesLine) as string[]) {
    const line = rest.shift() ?? '';
    if (!line.startsWith('{')) {
      findings.push({
        kind: 'database',
        name,
        state: BAD_PAGE.test(line) ? 'XX001' : (stateIn(line) ?? '08000'),
        says: line,
      });
      continue;
    }
    const result = JSON.parse(line) as DatabaseResult;
    databases.push(result);
    findings.push(...(result.faults ?? []).map((it) => ({ ...it, name: `${name}.${it.name}` })));
  }
  for (const [, kind = '', name = '', block, says = ''] of rest.join('\n').matchAll(HEADING))
    findings.push({ kind: kind.slice(-5), name, block, says, state: stateIn(says) });
  return { exitCode, tables, indexes, databases, findings };
}

const INVALID_PAGE = /invalid page in block (\d+) of relation "?([\w/.]+)/;
const WAS_DROPPED = /could not open relation with OID|cache lookup failed for relation/;
const MISSING_FILE = '58P01';

/** Any other error, such as a lock or a conflict on a standby, says nothing about the data. */
function isDamage({ state, says }: Finding): boolean {
  if (state === undefined || state === MISSING_FILE) return true;
  return state.startsWith('XX') && !WAS_DROPPED.test(says);
}

function describe({ kind, name, block, state, says }: Finding): string {
  const page = INVALID_PAGE.exec(says)?.[1];
  const lost = /^lost block (\d+)$/.exec(says)?.[1];
  const fault =
    (page && `has an invalid page in block ${page}`) ??
    (lost && `has lost block ${lost}, or its visibility map is wrong`) ??
    (state === MISSING_FILE ? 'lacks a file' : undefined) ??
    (/lacks matching index tuple/.test(says) ? 'lacks a row of its table' : undefined) ??
    (/server closed the connection/.test(says)
      ? 'was being read when the server crashed'
      : undefined) ??
    `is damaged${block ? ` in block ${block}` : ''}`;
  return `${kind} ${name} ${fault}`;
}

const MOST_NAMED = 10;

export function someOf(items: readonly string[], separator = '; '): string {
  const more = items.length - MOST_NAMED;
  return [...items.slice(0, MOST_NAMED), ...(more > 0 ? [`and ${more} more`] : [])].join(separator);
}

/** One for each relation. An index is compared with its table, and so meets the table's pages too. */
function damageIn(findings: readonly Finding[]): Finding[] {
  const fileOf = ({ says }: Finding): string | undefined => INVALID_PAGE.exec(says)?.[2];
  const damage = findings.filter(isDamage);
  const ofTables = new Set(damage.flatMap((it) => (it.kind === 'table' && fileOf(it)) || []));
  const own = damage.filter((it) => it.kind !== 'index' || !ofTables.has(fileOf(it) ?? ''));
  return [...new Map(own.toReversed().map((it) => [it.name, it])).values()].reverse();
}

function verdict(
  name: CheckName,
  faults: readonly string[],
  gaps: readonly string[],
  passed: string,
): Check {
  if (faults.length > 0) return check(name, 'failed', someOf(faults));
  return gaps.length > 0
    ? check(name, 'not-possible', someOf(gaps))
    : check(name, 'passed', passed);
}

function collations({ databases }: Output, gaps: readonly string[]): Check {
  const all = databases.flatMap(({ database, collations: differing }) =>
    differing.map((it) => ({ ...it, database })),
  );
  const changed = all.flatMap(({ database, name, recorded, actual, indexes }) =>
    indexes.flatMap((index) =>
      recorded
        ? `index ${database}.${index} was sorted by version ${recorded} of collation ${name}, and the server has ${actual ?? 'another'}`
        : [],
    ),
  );
  const unknown = all
    .filter(({ recorded }) => !recorded)
    .map(({ database, name }) => `database ${database} records no version of collation ${name}`);
  const count = databases.reduce((sum, { indexes }) => sum + indexes, 0);
  const passed = `none has changed, in ${count} indexes on text`;
  return verdict('collations', changed, [...gaps, ...unknown], passed);
}

/** `closed` are the databases that take no connections. */
export function resultsOf(output: Output, closed: readonly string[]): Check[] {
  const { exitCode, tables, indexes, databases, findings } = output;
  const damage = damageIn(findings);
  const unread = (found: readonly Finding[]): string[] =>
    found.map(({ kind, name, state }) => `${kind} ${name} could not be read (SQLSTATE ${state})`);
  const skipped = findings.filter((it) => !isDamage(it) && !WAS_DROPPED.test(it.says));
  const ofDatabases = [
    ...closed.map((name) => `database ${name} takes no connections`),
    ...unread(findings.filter(({ kind }) => kind === 'database')),
  ];
  const hasEnded = tables > 0 && (exitCode === 0 || (exitCode === 2 && findings.length > 0));
  const gaps = [
    ...ofDatabases,
    ...databases.flatMap(({ database, hasAmcheck, faults }) =>
      hasAmcheck && faults
        ? []
        : `amcheck, pg_prewarm or pg_visibility could not be installed in ${database}`,
    ),
    ...unread(skipped.filter(({ kind }) => kind !== 'database')),
    ...(hasEnded ? [] : [`pg_amcheck ended with exit code ${exitCode}`]),
  ];
  const where = `in ${plural(databases.length, 'database')}`;
  const sound = `pg_amcheck found no fault in ${tables} tables and ${indexes} indexes ${where}`;
  const pages = damage.filter(({ says }) => INVALID_PAGE.test(says));
  const unfinished = damage.length > 0 ? ['a damaged relation was not read to its end'] : [];
  const ignored = databases.some(({ ignoresChecksums }) => ignoresChecksums)
    ? ['ignore_checksum_failure is on, so a damaged page can go unseen; turn it off']
    : [];
  return [
    verdict('amcheck', damage.map(describe), gaps, sound),
    databases.some(({ hasChecksums }) => !hasChecksums)
      ? check(
          'checksums',
          'not-possible',
          'data checksums are off, so a changed byte can go unseen',
        )
      : verdict(
          'checksums',
          pages.map(describe),
          [...gaps, ...unfinished, ...ignored],
          `every page matches ${where}`,
        ),
    collations(output, ofDatabases),
  ];
}
