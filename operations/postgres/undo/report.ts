// What the user is shown of each table, before and after an undo.
import type { RowValues, TableUndo } from '../../session/undo';
import { sqlName } from '../sql/psql';
import { ROW } from './extract';
import { CONFLICTS, namesOf, staged } from './staging';
import type { Target } from './survey';

const MARK = 'KEELSON ';
const SAMPLES = 3;
const MOST_LISTED = 100;
const VALUE_LENGTH = 60;

type Values = readonly (string | null)[];

interface Reported {
  readonly number: number;
  readonly samples: readonly [before: Values | null, after: Values | null, changed: boolean[]][];
  readonly conflicts: number;
  readonly rows: readonly [reason: string, values: Values | null][];
}

export function reportSql(target: Target): string {
  const { number, columns } = target;
  const [before, after] = [staged('before', target), staged('after', target)];
  const values = (alias: string): string =>
    `CASE WHEN ${alias}.${ROW} IS NOT NULL THEN ARRAY[${namesOf(columns, alias)
      .map((name) => `left(${name}::text, ${VALUE_LENGTH})`)
      .join(', ')}]::text[] END`;
  const changed = namesOf(columns).map(
    (name) => `b.${name}::text IS DISTINCT FROM a.${name}::text`,
  );
  const joined = `LEFT JOIN ${before} b USING (${ROW}) LEFT JOIN ${after} a USING (${ROW})`;
  const sampled = `(SELECT ${ROW} FROM ${before} LIMIT ${SAMPLES}) UNION ALL
    (SELECT ${ROW} FROM ${after} ${target.inserted > 0 ? `EXCEPT SELECT ${ROW} FROM ${before}` : 'WHERE false'}
      ORDER BY 1 LIMIT ${SAMPLES})`;
  return `SELECT '${MARK}' || jsonb_build_object('number', ${number},
    'samples', ARRAY(SELECT jsonb_build_array(${values('b')}, ${values('a')}, ARRAY[${changed.join(', ')}]::bool[])
      FROM (${sampled}) s ${joined} ORDER BY ${ROW}),
    'conflicts', (SELECT count(*) FROM ${CONFLICTS} WHERE t = ${number}),
    'rows', ARRAY(SELECT jsonb_build_array(c.reason, coalesce(${values('b')}, ${values('a')}))
      FROM (SELECT * FROM ${CONFLICTS} WHERE t = ${number} ORDER BY ${ROW} LIMIT ${MOST_LISTED}) c ${joined}
      ORDER BY ${ROW}))::text;`;
}

/** Without `output`, only the counts. */
export function tablesOf(targets: readonly Target[], output = ''): TableUndo[] {
  const lines = output.split('\n').filter((line) => line.startsWith(MARK));
  const reports = lines.map((line) => JSON.parse(line.slice(MARK.length)) as Reported);
  return targets.map((target) => {
    const { qualified: name, deleted, updated, inserted, columns, key } = target;
    const report = reports.find(({ number }) => number === target.number);
    const isInKey = columns.map((column) =>
      key?.parts.some(({ expression }) => [column.name, sqlName(column.name)].includes(expression)),
    );
    const row = (values: Values | null, shown: (at: number) => unknown): RowValues | undefined =>
      values
        ? Object.fromEntries(
            columns.flatMap((column, at) => (shown(at) ? [[column.name, values[at] ?? null]] : [])),
          )
        : undefined;
    const samples = (report?.samples ?? []).map(([before, after, changed]) => {
      const shown = (at: number): unknown => !before || !after || isInKey[at] || changed[at];
      return { before: row(before, shown), after: row(after, shown) };
    });
    const conflictingRows = (report?.rows ?? []).map(([reason, values]) => ({
      row: row(values, (at) => !key || isInKey[at]) ?? {},
      reason,
    }));
    const did = { truncated: target.isTruncated, dropped: target.isDropped };
    const conflicts = report?.conflicts ?? 0;
    return { name, deleted, updated, inserted, ...did, samples, conflicts, conflictingRows };
  });
}
