// Decides whether a transaction can be undone exactly, from what the two servers say of its tables.
import { plural } from '../../../core/problem';
import type { Described, UniqueIndex } from './describe';
import type { Extract, ExtractedTable } from './extract';

/** A table as it is now, or as it will be made again. */
export interface Target extends Described, Omit<ExtractedTable, 'oid'> {
  readonly isDropped: boolean;
  readonly isTruncated: boolean;
  readonly key?: UniqueIndex;
  /** Rows left it for another partition. */
  readonly hasMoves: boolean;
}

export interface Survey {
  readonly extract: Extract;
  /** As they were. */
  readonly originals: readonly Described[];
  readonly targets: readonly Target[];
  readonly obstacles: readonly string[];
  readonly notices: readonly string[];
}

const MOST_NAMED = 30;

function listed(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : '';
  return names.slice(0, MOST_NAMED).join(', ') + more;
}

function changedColumns(was: Described, is: Described): string[] {
  // A column that was dropped and added again has other values.
  const shapes = ({ columns }: Described): Map<string, string> =>
    new Map(
      columns.map(({ name, type, isGenerated, number }) => [
        name,
        JSON.stringify([type, isGenerated, was.oid === is.oid && number]),
      ]),
    );
  const [old, now] = [shapes(was), shapes(is)];
  // Rows travel as text, so a renamed label would become another value.
  const labels = new Set(is.columns.flatMap((column) => column.labels));
  for (const column of was.oid === is.oid ? was.columns : []) {
    if (column.labels.some((label) => !labels.has(label))) now.delete(column.name);
  }
  return [...new Set([...old.keys(), ...now.keys()])].filter(
    (name) => old.get(name) !== now.get(name),
  );
}

function obstacleOf(extract: Extract, was: Described, is: Target | undefined): string | undefined {
  const did = (word: string): boolean =>
    extract.changes.events.some((event) => event.word === word && event.table === was.oid);
  const name = was.qualified;
  if (!is) return `${name} has been dropped since; undo that first`;
  if (is.isDropped) return undefined;
  const columns = changedColumns(was, is);
  if (columns.length > 0)
    return `${name} no longer has the same columns: ${listed(columns)} changed`;
  if (did('rewritten') || did('droppedColumn'))
    return `the transaction altered the columns of ${name}`;
  if (is.isWhole && !is.isTruncated) return `the transaction moved ${name} to another tablespace`;
  if (is.updated > 0 && !is.key)
    return `${name} has no primary key, so its ${plural(is.updated, 'updated row')} cannot be found`;
  if (is.updated + is.inserted > 0 && !is.isWhole && !extract.hasNewRows)
    return `the rows that it wrote into ${name} cannot be read without pg_surgery, which PostgreSQL has from 14 on`;
  const temporal = is.foreignKeys.find(({ hasPeriod }) => hasPeriod);
  return (
    temporal && `the foreign key ${temporal.name} of ${name} has a PERIOD, which undo cannot check`
  );
}

function wholeObstacles({ changes, catalogs, tables, dropped }: Extract): string[] {
  const followed = ['pg_class', 'pg_attribute'].flatMap((name) => catalogs[name] ?? []);
  const isBlind =
    followed.length > 0 &&
    (changes.events.some(({ word }) => word === 'unread') ||
      followed.some((filenode) => !changes.followed.includes(filenode)));
  return [
    isBlind && 'it changed the schema, and the WAL does not show in what way',
    Object.keys(catalogs).some((name) => name.startsWith('pg_largeobject')) &&
      'it changed large objects, which undo does not bring back',
    tables.length + dropped.length === 0 && 'it changed no row of a table that existed before it',
  ].filter((obstacle) => obstacle !== false);
}

/** What a truncation, a drop or ANALYZE writes to by itself. */
const BOOKKEEPING = /^pg_(class|statistic.*|toast\..*)$/;

function noticesOf(extract: Extract, targets: readonly Target[]): string[] {
  const { changes, lost, altered, withoutRows, catalogs, dropped } = extract;
  const created = changes.events.flatMap(({ word, name }) =>
    word === 'created' ? `table ${name}` : [],
  );
  const cascaded = targets
    .filter(({ deleted, updated }) => deleted + updated > 0)
    .flatMap(({ foreignKeys }) => foreignKeys.filter(({ child }) => child.isUnlogged));
  const unlogged = [...new Set([...withoutRows, ...cascaded.map(({ child }) => child.qualified)])];
  const named = [...created, ...altered];
  const changedSchema =
    named.length > 0 ||
    (dropped.length + lost.length === 0 &&
      Object.keys(catalogs).some((name) => !BOOKKEEPING.test(name)));
  return [
    lost.length > 0 && `It also dropped these, which do not come back: ${listed(lost)}.`,
    changedSchema &&
      `What else it did to the schema stays as it is${named.length > 0 ? `: ${listed(named)}` : ''}.`,
    unlogged.length > 0 &&
      `The rows of unlogged tables and materialized views do not come back: ${listed(unlogged)}.`,
  ].filter((notice) => notice !== false);
}

export function survey(
  extract: Extract,
  originals: readonly Described[],
  live: readonly Described[],
): Survey {
  const { events, files } = extract.changes;
  const pairs = extract.tables.flatMap(({ oid, ...counts }) => {
    const was = originals.find(({ number }) => number === counts.number);
    if (!was) return [];
    const isDropped = extract.dropped.some((relation) => relation.oid === oid);
    // It comes back with its own foreign keys. Those of other tables were dropped for good.
    const own = was.foreignKeys.filter(({ child }) => was.lineage.includes(child.qualified));
    const now = isDropped
      ? { ...was, foreignKeys: own, switches: [] }
      : live.find(({ number }) => number === counts.number);
    const is = now && {
      ...now,
      ...counts,
      ...(isDropped && { inserted: 0 }),
      isDropped,
      isTruncated: events.some(({ word, table }) => word === 'truncated' && table === oid),
      key: now.uniques.find(({ isKey }) => isKey),
      hasMoves: files.some(({ filenode, moves }) => filenode === was.filenode && moves > 0),
    };
    return { was, is };
  });
  const targets = pairs.flatMap(({ is }) => is ?? []);
  const obstacles = [
    ...wholeObstacles(extract),
    ...pairs.flatMap(({ was, is }) => obstacleOf(extract, was, is) ?? []),
  ];
  return { extract, originals, targets, obstacles, notices: noticesOf(extract, targets) };
}
