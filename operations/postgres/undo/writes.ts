// The statements that take the rows back, and those that then show it by the data.
import { sqlName } from '../sql/psql';
import {
  columnsOf,
  foreignKeysOf,
  indexed,
  keysOf,
  returningChildren,
  sameEntry,
} from './conflicts';
import { ROW } from './extract';
import {
  allEqual,
  asText,
  failIf,
  findsAny,
  hasVersion,
  isUndone,
  liveUnder,
  MATCHED,
  namesOf,
  rowCount,
  staged,
  stagedUnder,
} from './staging';
import type { Target } from './survey';

const WRITTEN = 'pg_temp.written';
const replaces = ({ number }: Target): string => `replaces_${number}`;

/**
 * An UPDATE cannot swap two unique values or set an identity, so such rows are deleted and inserted.
 * A session that waited for one of them would then find none, so writers wait for the table instead.
 */
export function lockTablesSql(target: Target): string[] {
  const [before, after] = [staged('before', target), staged('after', target)];
  const identities = namesOf(target.columns.filter(({ isAlwaysIdentity }) => isAlwaysIdentity));
  const reasons = [
    ...target.uniques.map((index) =>
      findsAny(`SELECT FROM ${indexed(index, before, ROW)} b JOIN ${indexed(index, after, ROW)} a
        ON ${sameEntry(index, 'a', 'b')} AND a.${ROW} <> b.${ROW}`),
    ),
    ...identities.map((name) =>
      findsAny(
        `SELECT FROM ${before} b JOIN ${after} a USING (${ROW}) WHERE a.${name} <> b.${name}`,
      ),
    ),
    String(target.hasExclusion && target.updated > 0),
    String(target.isWhole && target.inserted > 0),
    String(target.updated > 0 && settable(target).length === 0),
  ];
  return [
    `SELECT ${reasons.join(' OR ')} AS ${replaces(target)} \\gset`,
    `\\if :${replaces(target)}\nLOCK ONLY ${target.qualified} IN EXCLUSIVE MODE;\n\\endif`,
    ...target.switches.map(({ before: statement }) => `${statement};`),
  ];
}

const settable = ({ columns }: Target): Target['columns'] =>
  columns.filter(({ isGenerated, isAlwaysIdentity }) => !isGenerated && !isAlwaysIdentity);

const digest = (text: string): string =>
  `count(*), coalesce(sum(pg_catalog.hashtextextended(${text}, 0::int8)), 0)`;

function writeTable(target: Target): string[] {
  const { number, qualified } = target;
  const before = staged('before', target);
  const noted = (statement: string): string =>
    `WITH done AS (${statement} RETURNING ${asText(target, 'l')} AS text)
    INSERT INTO ${WRITTEN} SELECT ${number}, ${digest('text')} FROM done;`;
  const isMatch = `m.t = ${number} AND l.ctid = m.place AND ${isUndone(number, 'm')}`;
  const remove = (which: string): string =>
    `DELETE FROM ONLY ${qualified} l USING ${MATCHED} m WHERE ${isMatch} AND ${which};`;
  const stored = target.columns.filter(({ isGenerated }) => !isGenerated);
  const list = stored.length > 0 ? `(${namesOf(stored).join(', ')})` : '';
  const insert = (which: string): string =>
    noted(`INSERT INTO ${qualified} AS l ${list} OVERRIDING SYSTEM VALUE
      SELECT ${namesOf(stored, 'b').join(', ')} FROM ${before} b WHERE ${isUndone(number, 'b')} AND ${which}`);
  const sets = settable(target).map(({ name }) => `${sqlName(name)} = b.${sqlName(name)}`);
  const update = noted(`UPDATE ONLY ${qualified} l SET ${sets.join(', ')}
    FROM ${MATCHED} m JOIN ${before} b USING (${ROW}) WHERE ${isMatch}`);
  return [
    `\\if :${replaces(target)}`,
    remove('true'),
    insert('true'),
    '\\else',
    ...(target.inserted > 0 ? [remove(`NOT ${hasVersion('before', target, 'm')}`)] : []),
    ...(target.updated > 0 ? [update] : []),
    ...(target.deleted > 0 ? [insert(`NOT ${hasVersion('after', target, 'b')}`)] : []),
    '\\endif',
  ];
}

function verifyTable(target: Target): string[] {
  const { number, qualified } = target;
  const written = `SELECT coalesce(sum(rows), 0) AS rows, coalesce(sum(hash), 0) AS hash FROM ${WRITTEN} WHERE t = ${number}`;
  const wanted = `SELECT ${digest(asText(target, 'b'))} FROM ${staged('before', target)} b WHERE ${isUndone(number, 'b')}`;
  const remains = `SELECT FROM ${MATCHED} m JOIN ONLY ${qualified} l ON l.ctid = m.place
    WHERE m.t = ${number} AND ${isUndone(number, 'm')}`;
  const fault = `the rows of ${qualified} would not be as they were`;
  return [
    failIf(findsAny(`${written} EXCEPT ${wanted}`), fault),
    ...(rowCount('after', target) > 0 ? [failIf(findsAny(remains), fault)] : []),
  ];
}

export function writesSql(targets: readonly Target[]): string[] {
  return [
    `CREATE TABLE ${WRITTEN} (t int, rows int8, hash numeric);`,
    // Checks and generated columns may call functions that name others without their schema.
    'SET search_path = pg_catalog, public, pg_temp;',
    ...targets.flatMap(writeTable),
    'SET CONSTRAINTS ALL IMMEDIATE;',
    'SET search_path = pg_catalog, pg_temp;',
    ...targets.flatMap(({ switches }) => switches.map(({ after }) => `${after};`)),
    ...targets.flatMap(verifyTable),
  ];
}

/** No trigger fired, so nothing else has checked them. A later write may have come in between. */
export function verifyForeignKeysSql(targets: readonly Target[]): string[] {
  return foreignKeysOf(targets).flatMap((key) => {
    const { child, parent, equals } = key;
    const lacksParent = (columns: readonly string[]): string =>
      `NOT EXISTS (SELECT FROM ${liveUnder(parent)} p WHERE ${allEqual(columnsOf(parent.columns, 'p'), equals, columns)})`;
    const [returned, gone] = [
      returningChildren(key, targets),
      stagedUnder('after', parent, targets),
    ];
    const [b, c] = [keysOf(key, 'b'), columnsOf(child.columns, 'c')];
    const orphans = [
      returned &&
        `SELECT FROM ${returned} b WHERE ${isUndone('b.t', 'b')} AND num_nulls(${b.join(', ')}) = 0 AND ${lacksParent(b)}`,
      gone &&
        `SELECT FROM ${gone} a JOIN ${liveUnder(child)} c ON ${allEqual(keysOf(key, 'a'), equals, c)}
        WHERE ${isUndone('a.t', 'a')} AND ${lacksParent(c)}`,
    ];
    const fault = `rows of ${child.qualified} would break its foreign key ${key.name}`;
    return orphans.flatMap((query) => (query ? failIf(findsAny(query), fault) : []));
  });
}
