// Finds the rows that cannot be taken back without overwriting, or breaking, a later write.
import { block, sqlText } from '../sql/psql';
import type { ForeignKey, UniqueIndex } from './describe';
import { ROW } from './extract';
import {
  allEqual,
  asText,
  CONFLICTS,
  isUndone,
  liveUnder,
  MATCHED,
  namesOf,
  refuse,
  rowCount,
  type Side,
  staged,
  stagedUnder,
  XIDS,
} from './staging';
import type { Target } from './survey';

const MOST_PASSES = 50;

export function foreignKeysOf(targets: readonly Target[]): ForeignKey[] {
  const all = targets.flatMap(({ foreignKeys }) => foreignKeys);
  return [...new Map(all.map((key) => [`${key.child.qualified} ${key.name}`, key])).values()];
}

export const keysOf = ({ equals }: ForeignKey, alias: string): string[] =>
  equals.map((_, index) => `${alias}.k${index}`);
export const columnsOf = (columns: readonly string[], alias: string): string[] =>
  columns.map((column) => `${alias}.${column}`);

function sameKey({ parts }: UniqueIndex, left: string, right: string): string {
  return parts
    .map(({ expression, equals }) => `${left}.${expression} ${equals} ${right}.${expression}`)
    .join(' AND ');
}

/** The rows of `from` that an index covers, with its values as `k0` and on. */
export function indexed(
  { parts, predicate = 'true' }: UniqueIndex,
  from: string,
  more: string,
): string {
  const keys = parts.map(({ expression }, index) => `${expression} AS k${index}`);
  return `(SELECT ${more}, ${keys.join(', ')} FROM ${from} WHERE ${predicate})`;
}

export function sameEntry({ parts }: UniqueIndex, left: string, right: string): string {
  return parts.map(({ equals }, at) => `${left}.k${at} ${equals} ${right}.k${at}`).join(' AND ');
}

/** A truncation left only the transaction's own rows, which the copy cannot read. */
function matchAfterTruncation(target: Target, lock: string): string[] {
  const { number, qualified, columns, inserted } = target;
  const names = namesOf(columns);
  return [
    `WITH found AS (SELECT l.tableoid AS keelson_rel, l.ctid AS keelson_place, l.*
        FROM ONLY ${qualified} l WHERE l.xmin IN (SELECT xid FROM ${XIDS} WHERE is_own) ${lock}),
      numbered AS (SELECT *, -row_number() OVER () AS ${ROW} FROM found),
      kept AS (INSERT INTO ${staged('after', target)} (${[...names, ROW].join(', ')})
        SELECT ${[...names, ROW].join(', ')} FROM numbered)
    INSERT INTO ${MATCHED} SELECT ${number}, ${ROW}, keelson_rel, keelson_place FROM numbered;`,
    `INSERT INTO ${CONFLICTS} SELECT ${number}, -n, 'was changed or deleted since'
      FROM generate_series((SELECT count(*) FROM ${staged('after', target)}) + 1, ${inserted}) n;`,
  ];
}

/** Finds the rows that the transaction left. One that is gone or changed is a conflict. */
function match(target: Target, locks: boolean): string[] {
  const { number, qualified, key } = target;
  const after = staged('after', target);
  const lock = locks ? 'FOR NO KEY UPDATE OF l' : '';
  if (rowCount('after', target) === 0) return [];
  if (target.isWhole) return matchAfterTruncation(target, lock);
  // A later write of the same values is a later write all the same.
  const isOwn = `l.xmin IN (SELECT xid FROM ${XIDS})`;
  // Far quicker than their text, and true of nearly every row that has the same text.
  const rows = ['l', 'a'].map((alias) => `ROW(${namesOf(target.columns, alias).join(', ')})`);
  const sameBytes = `record_image_eq(${rows.join(', ')})`;
  const found = key
    ? `SELECT ${number}, a.${ROW}, l.tableoid, l.ctid
      FROM ${after} a JOIN ONLY ${qualified} l ON ${sameKey(key, 'l', 'a')}
      WHERE (${sameBytes} OR ${asText(target, 'l')} = ${asText(target, 'a')}) AND ${isOwn} ${lock}`
    : `SELECT ${number}, ${ROW}, rel, place
      FROM (SELECT *, row_number() OVER (PARTITION BY text) AS n
        FROM (SELECT ${ROW}, ${asText(target, 'a')} AS text FROM ${after} a) a) a
      JOIN (SELECT *, row_number() OVER (PARTITION BY text) AS n
        FROM (SELECT l.tableoid AS rel, l.ctid AS place, ${asText(target, 'l')} AS text FROM ONLY ${qualified} l
          WHERE ${isOwn} AND ${asText(target, 'l')} IN (SELECT ${asText(target, 'a')} FROM ${after} a) ${lock}) l) l
      USING (text, n)`;
  const reason = key
    ? `CASE WHEN EXISTS (SELECT FROM ONLY ${qualified} l WHERE ${sameKey(key, 'l', 'a')})
      THEN 'was changed since' ELSE 'was deleted since, or got another key' END`
    : "'was changed or deleted since'";
  return [
    `INSERT INTO ${MATCHED} ${found}; ANALYZE ${MATCHED};`,
    `INSERT INTO ${CONFLICTS} SELECT ${number}, ${ROW}, ${reason} FROM ${after} a
      WHERE NOT EXISTS (SELECT FROM ${MATCHED} m WHERE m.t = ${number} AND m.${ROW} = a.${ROW});`,
  ];
}

/** Of a live row: the undo neither replaces nor removes it. */
function stays(rel: string, place: string): string {
  return `NOT EXISTS (SELECT FROM ${MATCHED} m
    WHERE m.rel = ${rel} AND m.place = ${place} AND ${isUndone('m.t', 'm')})`;
}

function takenValues(target: Target): string[] {
  if (rowCount('before', target) === 0 || target.isDropped) return [];
  return target.uniques.flatMap((index) => {
    const live = indexed(index, `ONLY ${target.qualified}`, 'tableoid AS rel, ctid AS place');
    const reason = `cannot return, since another row now has its value in ${index.name}`;
    const taken = (isSame: string): string => `SELECT ${target.number}, b.${ROW}, ${sqlText(reason)}
      FROM ${indexed(index, staged('before', target), ROW)} b JOIN ${live} l ON ${isSame}
      WHERE ${stays('l.rel', 'l.place')}`;
    const [l, b] = ['l', 'b'].map((alias) =>
      index.parts.map((_, at) => `${alias}.k${at}`).join(', '),
    );
    const withNulls = `num_nulls(${l}) > 0 AND num_nulls(${b}) > 0 AND ROW(${l})::text = ROW(${b})::text COLLATE "C"`;
    return [sameEntry(index, 'l', 'b'), ...(index.hasEqualNulls ? [withNulls] : [])].map(taken);
  });
}

/** A key that was never validated asks nothing of a row that keeps its reference. */
export function returningChildren(key: ForeignKey, targets: readonly Target[]): string | undefined {
  const [before, after] = [
    stagedUnder('before', key.child, targets),
    stagedUnder('after', key.child, targets),
  ];
  if (key.isValidated || !before || !after) return before;
  const [b, a] = ['b', 'a'].map((alias) => `ROW(${keysOf(key, alias).join(', ')})::text`);
  return `(SELECT * FROM ${before} b WHERE NOT EXISTS (
    SELECT FROM ${after} a WHERE (a.t, a.${ROW}) = (b.t, b.${ROW}) AND ${a} = ${b}))`;
}

function brokenReferences(key: ForeignKey, targets: readonly Target[]): string[] {
  const { child, parent, equals, parentEquals } = key;
  const under = (side: Side): string | undefined => stagedUnder(side, parent, targets);
  const [children, returning, leaving] = [
    returningChildren(key, targets),
    under('before'),
    under('after'),
  ];
  const [b, q, a] = [keysOf(key, 'b'), keysOf(key, 'q'), keysOf(key, 'a')];
  const returns = (match: string): string =>
    returning
      ? `EXISTS (SELECT FROM ${returning} q WHERE ${match} AND ${isUndone('q.t', 'q')})`
      : 'false';
  const keepsItsKey = leaving
    ? `EXISTS (SELECT FROM ${leaving} a WHERE (a.t, a.${ROW}) = (q.t, q.${ROW}) AND ${allEqual(a, parentEquals, q)})`
    : 'false';
  const lacksParent = sqlText(`cannot return, since its row in ${parent.qualified} is gone`);
  return [
    children &&
      `SELECT b.t, b.${ROW}, ${lacksParent} FROM ${children} b
      WHERE num_nulls(${b.join(', ')}) = 0 AND NOT ${returns(allEqual(q, equals, b))}
        AND NOT EXISTS (SELECT FROM ${liveUnder(parent)} p
          WHERE ${allEqual(columnsOf(parent.columns, 'p'), equals, b)} AND ${stays('p.tableoid', 'p.ctid')})`,
    // Another row may have the parent's key by now, and must not get its children.
    children &&
      returning &&
      `SELECT b.t, b.${ROW}, ${sqlText(`cannot return without its row in ${parent.qualified}`)}
      FROM ${children} b JOIN ${returning} q ON ${allEqual(q, equals, b)}
      JOIN ${CONFLICTS} c ON (c.t, c.${ROW}) = (q.t, q.${ROW}) WHERE NOT ${keepsItsKey}`,
    // Nor may a later row's parent turn into another that had the same key.
    leaving &&
      `SELECT a.t, a.${ROW}, ${sqlText(`cannot go, since rows of ${child.qualified} refer to it`)}
      FROM ${leaving} a
      WHERE NOT ${returns(`(q.t, q.${ROW}) = (a.t, a.${ROW}) AND ${allEqual(q, parentEquals, a)}`)}
        AND EXISTS (SELECT FROM ${liveUnder(child)} c
          WHERE ${allEqual(a, equals, columnsOf(child.columns, 'c'))} AND ${stays('c.tableoid', 'c.ctid')})`,
  ].filter((query) => query !== undefined);
}

/** So that nobody deletes a row that a returning one refers to. */
function lockParents(key: ForeignKey, targets: readonly Target[]): string[] {
  const children = stagedUnder('before', key.child, targets);
  const refers = allEqual(columnsOf(key.parent.columns, 'p'), key.equals, keysOf(key, 'b'));
  return children
    ? [
        `SELECT count(*) FROM (SELECT FROM ${liveUnder(key.parent)} p
          WHERE EXISTS (SELECT FROM ${children} b WHERE ${refers}) FOR KEY SHARE OF p) locked;`,
      ]
    : [];
}

/** With `locks`, what it finds holds until the transaction ends. */
export function conflictsSql(targets: readonly Target[], locks: boolean): string[] {
  const keys = foreignKeysOf(targets);
  const queries = [
    ...targets.flatMap(takenValues),
    ...keys.flatMap((key) => brokenReferences(key, targets)),
  ];
  // A row that is left alone can keep others from being undone.
  const untilNoneIsAdded = `DECLARE known int8; BEGIN FOR pass IN 1..${MOST_PASSES} LOOP
    ANALYZE ${CONFLICTS};
    known := (SELECT count(*) FROM ${CONFLICTS});
    ${queries.map((query) => `EXECUTE ${sqlText(`INSERT INTO ${CONFLICTS} ${query} ON CONFLICT DO NOTHING`)};`).join('\n')}
    IF known = (SELECT count(*) FROM ${CONFLICTS}) THEN RETURN; END IF;
  END LOOP; ${refuse(`its conflicts spread along a chain of more than ${MOST_PASSES} rows`)}; END`;
  return [
    ...targets.flatMap((target) => match(target, locks)),
    ...(locks ? keys.flatMap((key) => lockParents(key, targets)) : []),
    `ANALYZE ${MATCHED};`,
    block(untilNoneIsAdded),
  ];
}
