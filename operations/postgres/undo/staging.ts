// The temporary tables in the live database, on which an undo works.
import { block, PSQL, sqlName, sqlText } from '../sql/psql';
import type { Column, End } from './describe';
import { ROW, WORK } from './extract';
import type { Target } from './survey';

/** The rows as the transaction found them, or left them. */
export type Side = 'before' | 'after';

export const staged = (side: Side, { number }: Target): string => `pg_temp.${side}_${number}`;
/** Where the live table has the rows that the transaction left, if they are unchanged. */
export const MATCHED = 'pg_temp.matched';
export const CONFLICTS = 'pg_temp.conflicts';
/** The transaction's, and those of earlier undos, which put rows back as it left them. */
export const XIDS = 'pg_temp.xids';

export function rowCount(side: Side, { deleted, updated, inserted }: Target): number {
  return updated + (side === 'before' ? deleted : inserted);
}

export const namesOf = (columns: readonly Pick<Column, 'name'>[], alias?: string): string[] =>
  columns.map(({ name }) => (alias ? `${alias}.` : '') + sqlName(name));

/** Not every type has an equality, and some hold unlike values equal. */
export function asText({ columns }: Target, alias: string): string {
  return `ROW(${namesOf(columns, alias).join(', ')})::text COLLATE "C"`;
}

/** A condition on a row of any of these tables. */
export function isUndone(table: string | number, alias: string): string {
  return `NOT EXISTS (SELECT FROM ${CONFLICTS} x WHERE x.t = ${table} AND x.${ROW} = ${alias}.${ROW})`;
}

export function hasVersion(side: Side, target: Target, alias: string): string {
  return `EXISTS (SELECT FROM ${staged(side, target)} v WHERE v.${ROW} = ${alias}.${ROW})`;
}

/** The staged rows of all tables under one end of a foreign key, with its columns as `k0` and on. */
export function stagedUnder(side: Side, end: End, targets: readonly Target[]): string | undefined {
  const keys = end.columns.map((column, index) => `${column} AS k${index}`).join(', ');
  const parts = targets
    .filter((target) => target.lineage.includes(end.qualified) && rowCount(side, target) > 0)
    .map((target) => `SELECT ${target.number} AS t, ${ROW}, ${keys} FROM ${staged(side, target)}`);
  return parts.length > 0 ? `(${parts.join(' UNION ALL ')})` : undefined;
}

export const liveUnder = ({ qualified, isPartitioned }: End): string =>
  isPartitioned ? qualified : `ONLY ${qualified}`;

export function allEqual(
  left: readonly string[],
  operators: readonly string[],
  right: readonly string[],
): string {
  return operators
    .map((operator, index) => `${left[index]} ${operator} ${right[index]}`)
    .join(' AND ');
}

/** The SQLSTATE of our own refusals, whose words quote no row. */
export const REFUSED = 'KE000';

export const refuse = (message: string): string =>
  `RAISE '%', ${sqlText(message)} USING ERRCODE = '${REFUSED}'`;

export function failIf(condition: string, message: string): string {
  return block(
    `#variable_conflict use_column\nBEGIN IF ${condition} THEN ${refuse(message)}; END IF; END`,
  );
}

/** With EXISTS, the planner would count on an early row, and take quadratic time to find none. */
export const findsAny = (query: string): string =>
  `(SELECT count(*) > 0 FROM (${query}) found_rows)`;

/** psql's variables name the copy. */
function load(side: Side, target: Target, order: readonly Column[]): string[] {
  const table = staged(side, target);
  const shape = [...order.map(({ name, type }) => `${sqlName(name)} ${type}`), `${ROW} int8`];
  const create = `CREATE TABLE ${table} (${shape.join(', ')});`;
  const count = rowCount(side, target);
  if (count === 0 || (side === 'after' && target.isWhole)) return [create];
  const source = `COPY (TABLE ${WORK}.${side}_${target.number}) TO STDOUT`;
  return [
    create,
    `\\copy ${table} FROM PROGRAM '${PSQL.join(' ')} --no-password --command="${source}"'`,
    `ANALYZE ${table};`,
    // A row that the copy pruned, or a pipe that broke, must not pass for a smaller transaction.
    failIf(
      `(SELECT count(*) FROM ${table}) <> ${count}`,
      `the copy did not give all ${count} rows that the WAL names`,
    ),
  ];
}

export function stagingSql(
  targets: readonly Target[],
  columnsInCopy: (target: Target) => readonly Column[],
): string[] {
  return [
    `CREATE TABLE ${MATCHED} (t int, ${ROW} int8, rel oid, place tid);`,
    `CREATE TABLE ${CONFLICTS} (t int, ${ROW} int8, reason text, PRIMARY KEY (t, ${ROW}));`,
    ...targets.flatMap((target) =>
      (['before', 'after'] as const).flatMap((side) => load(side, target, columnsInCopy(target))),
    ),
  ];
}
