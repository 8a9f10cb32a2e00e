// The one transaction in the live database, which a preview rolls back before it writes a row.
import { SIDE_SCHEMA_MARK } from '../../session/tables';
import type { UndoRequest } from '../../session/undo';
import { quitIf } from '../sql/analytics-sql';
import { EXACT_VALUES } from '../sql/copy-table';
import { sqlText } from '../sql/psql';
import { sideNames, sideSchemaSql, type SideTable } from '../sql/side-schema-sql';
import type { Destination } from '../sql/table-room';
import { conflictsSql } from './conflicts';
import { advanceSequencesSql } from './recreate';
import { reportSql } from './report';
import {
  CONFLICTS,
  failIf,
  isUndone,
  namesOf,
  rowCount,
  type Side,
  staged,
  stagingSql,
  XIDS,
} from './staging';
import type { Survey, Target } from './survey';
import { lockTablesSql, verifyForeignKeysSql, writesSql } from './writes';

export interface Scripted {
  readonly request: UndoRequest;
  readonly survey: Survey;
  /** The psql commands that lead its child processes to the copy. */
  readonly reader: readonly string[];
  readonly preData: readonly string[];
}

/** Only one undo of a database writes at a time. */
export const ONE_AT_A_TIME = "SELECT pg_advisory_xact_lock(hashtext('keelson_undo'));";

const SCHEMA_COMMENTS = "pg_description WHERE classoid = 'pg_namespace'::regclass";

export function isAppliedSql({ origin }: Pick<UndoRequest, 'origin'>): string {
  return `SELECT EXISTS (SELECT FROM ${SCHEMA_COMMENTS} AND description = ${sqlText(origin)})`;
}

function opening({ request, survey, reader, preData }: Scripted): string[] {
  const { extract, originals, targets } = survey;
  return [
    `SET lock_timeout = '${request.lockSeconds}s'; ${EXACT_VALUES};`,
    'SET jit = off; SET default_statistics_target = 10;',
    // Its joins would spill to disk. The server already allows one session this much for an index.
    `SELECT set_config('work_mem', max(setting::int)::text, false) AS work_mem FROM pg_settings
      WHERE name IN ('work_mem', 'maintenance_work_mem') \\gset`,
    'SET hash_mem_multiplier = 1;',
    // For the SQLSTATE of an error.
    '\\set VERBOSITY verbose',
    ...reader,
    ...preData,
    `CREATE TABLE ${XIDS} AS SELECT unnest('{${extract.changes.xids.join(',')}}'::xid[]) AS xid, true AS is_own
      UNION ALL SELECT xmin, false FROM ${SCHEMA_COMMENTS} AND starts_with(description, '${SIDE_SCHEMA_MARK}');`,
    `ANALYZE ${XIDS};`,
    ...stagingSql(
      targets,
      ({ number }) => originals.find((was) => was.number === number)?.columns ?? [],
    ),
  ];
}

export function previewScript(scripted: Scripted): string {
  const { targets } = scripted.survey;
  return [
    'BEGIN ISOLATION LEVEL REPEATABLE READ;',
    ...opening(scripted),
    ...conflictsSql(targets, false),
    ...targets.map(reportSql),
    'ROLLBACK;',
  ].join('\n');
}

/** The rows that are replaced or removed, and the old ones that a conflict leaves out. */
function keptRows({ request, survey }: Scripted): SideTable[] {
  const kept = (side: Side, suffix: string, which: (target: Target) => string): SideTable[] => {
    const targets = survey.targets.filter((target) => rowCount(side, target) > 0);
    const names = sideNames(request.schema, targets, suffix);
    return targets.map((target, index) => ({
      ...target,
      name: names[index] ?? '',
      rows: `SELECT ${namesOf(target.columns).join(', ')} FROM ${staged(side, target)} r WHERE ${which(target)}`,
    }));
  };
  return [
    ...kept('after', '_replaced', ({ number }) => isUndone(number, 'r')),
    ...(request.skipConflicts
      ? kept('before', '_skipped', ({ number }) => `NOT ${isUndone(number, 'r')}`)
      : []),
  ];
}

/** The WAL does not say which new row a moved one became, so neither can be skipped alone. */
export function withMoves(targets: readonly Target[]): Target[] {
  const roots = targets.filter(({ hasMoves }) => hasMoves).map(({ lineage }) => lineage.at(-1));
  return targets.filter(({ lineage }) => roots.includes(lineage.at(-1)));
}

export function applyScript(
  scripted: Scripted,
  postData: readonly string[],
  { decoded, logicalSlots }: Destination,
): string {
  const { request, survey } = scripted;
  const { targets, extract } = survey;
  const strict = (request.skipConflicts ? withMoves(targets) : targets).map(({ number }) => number);
  // A subscriber still has a dropped table's rows, and would halt on getting them again.
  const unseen = targets.filter(
    ({ isDropped, deleted }) => isDropped && deleted > 0 && logicalSlots > 0,
  );
  const setLogging = (state: string): string[] =>
    unseen.map(({ qualified }) => `ALTER TABLE ${qualified} SET ${state};`);
  return [
    'BEGIN;',
    ONE_AT_A_TIME,
    `${isAppliedSql(request)} AS is_done \\gset`,
    quitIf('is_done'),
    ...opening(scripted),
    ...targets.flatMap(lockTablesSql),
    ...conflictsSql(targets, true),
    failIf(
      `EXISTS (SELECT FROM ${CONFLICTS} WHERE t = ANY ('{${strict.join(',')}}'))`,
      'some of its rows have changed since they were compared',
    ),
    ...targets.map(reportSql),
    ...advanceSequencesSql(extract),
    ...setLogging('UNLOGGED'),
    ...writesSql(targets),
    ...setLogging('LOGGED'),
    ...postData,
    ...verifyForeignKeysSql(targets),
    ...sideSchemaSql(request, keptRows(scripted), decoded).map((statement) => `${statement};`),
    'COMMIT;',
  ].join('\n');
}
