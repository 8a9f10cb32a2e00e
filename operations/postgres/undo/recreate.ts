// Makes dropped tables again, and moves sequences past the rows that return.
import type { ClusterApi } from '../../kubernetes/api';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { UndoRequest } from '../../session/undo';
import { outputOf, sqlName, sqlText } from '../sql/psql';
import type { Extract } from './extract';

/** Indexes, constraints, triggers and policies come after the rows. */
export async function dumpDropped(
  api: ClusterApi,
  { from, database }: UndoRequest,
  { dropped, droppedSchemas }: Extract,
  section: 'pre-data' | 'post-data',
): Promise<string[]> {
  const tables = dropped.filter(
    ({ isTable, schema }) => isTable && !droppedSchemas.includes(schema),
  );
  // With --table, pg_dump ignores --schema.
  const selections = [
    droppedSchemas.map((name) => `--schema=${sqlName(name)}`),
    tables.map(
      ({ qualified }) => `--table=${qualified.replace(/"(?:[^"]|"")*"|[^."]+/g, asPattern)}`,
    ),
  ];
  const scripts: string[] = [];
  for (const selection of selections.filter(({ length }) => length > 0)) {
    const options = [
      `--section=${section}`,
      '--strict-names',
      '--encoding=UTF8',
      '--no-publications',
    ];
    const command = ['env', `PGDATABASE=${database}`, 'pg_dump', ...options, ...selection];
    const script = outputOf(await api.exec(from, POSTGRES_CONTAINER, command), from);
    scripts.push(
      script.replace(/^SET lock_timeout = 0;$/m, ''),
      'RESET search_path; RESET check_function_bodies;',
    );
  }
  return scripts;
}

const asPattern = (name: string): string => (name.startsWith('"') ? name : sqlName(name));

export function finishDroppedSql({ dropped }: Extract): string[] {
  return dropped.flatMap(({ qualified, grants, attach }) => [
    // Default privileges may have granted what the original never did.
    `SELECT format('REVOKE %s ON %s FROM %s', privilege_type, oid::regclass,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
      FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass(${sqlText(qualified)}) AND grantee <> relowner
        AND grantee::regrole || ' ' || privilege_type <> ALL (ARRAY[${grants.map(sqlText).join(', ')}]::text[]) \\gexec`,
    ...(attach ? [`${attach};`] : []),
  ]);
}

/** Never backwards, since later rows have used its values. */
export function advanceSequencesSql({ sequences }: Extract): string[] {
  return sequences.map(
    ({ qualified, value }) => `SELECT setval(seqrelid, ${value}) FROM pg_sequence
      WHERE seqrelid = to_regclass(${sqlText(qualified)}) AND ${value} BETWEEN seqmin AND seqmax
        AND (sign(seqincrement) * (${value}::numeric - pg_sequence_last_value(seqrelid)) > 0) IS NOT FALSE;`,
  );
}
