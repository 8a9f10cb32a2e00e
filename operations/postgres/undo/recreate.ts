// Makes dropped tables again, and moves sequences past the rows that return.
import type { ClusterApi } from '../../kubernetes/api';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { UndoRequest } from '../../session/undo';
import { outputOf, sqlName, sqlText } from '../sql/psql';
import type { Extract } from './extract';
import { failIf } from './staging';

/** It lives only inside the transaction. Unlike postgres, it cannot have default privileges. */
const CREATOR = 'keelson_creator';

async function dump(
  api: ClusterApi,
  { from, database }: UndoRequest,
  { dropped, droppedSchemas }: Extract,
  section: 'pre-data' | 'post-data',
): Promise<string[]> {
  const tables = dropped.filter(({ schema }) =>
    droppedSchemas.every(({ name }) => name !== schema),
  );
  // With --table, pg_dump ignores --schema.
  const selections = [
    droppedSchemas.flatMap(({ name, extensions }) => [
      `--schema=${sqlName(name)}`,
      ...extensions.map((extension) => `--extension=${sqlName(extension)}`),
    ]),
    tables.map(({ schema, name }) => `--table=${sqlName(schema)}.${sqlName(name)}`),
  ];
  const options = [
    `--section=${section}`,
    '--strict-names',
    '--encoding=UTF8',
    '--no-publications',
  ];
  const scripts: string[] = [];
  for (const selection of selections.filter(({ length }) => length > 0)) {
    const command = ['env', `PGDATABASE=${database}`, 'pg_dump', ...options, ...selection];
    const script = outputOf(await api.exec(from, POSTGRES_CONTAINER, command), from);
    scripts.push(
      `CREATE ROLE ${CREATOR} SUPERUSER; SET ROLE ${CREATOR};`,
      script.replace(/^SET lock_timeout = 0;$/m, ''),
      'RESET ROLE; RESET search_path; RESET check_function_bodies;',
      `REASSIGN OWNED BY ${CREATOR} TO CURRENT_USER; DROP OWNED BY ${CREATOR}; DROP ROLE ${CREATOR};`,
    );
  }
  return scripts;
}

/** The empty tables. A schema that was made again, and is still empty, gives way. */
export async function preDataSql(
  api: ClusterApi,
  request: UndoRequest,
  extract: Extract,
): Promise<string[]> {
  const schemas = extract.droppedSchemas.flatMap(({ name }) => [
    failIf(
      `EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
        AND refobjid = to_regnamespace(${sqlText(sqlName(name))}))`,
      `schema ${name} exists again, and is not empty`,
    ),
    `DROP SCHEMA IF EXISTS ${sqlName(name)};`,
  ]);
  return [...schemas, ...(await dump(api, request, extract, 'pre-data'))];
}

/** Indexes, constraints, triggers and policies, which come after the rows. */
export async function postDataSql(
  api: ClusterApi,
  request: UndoRequest,
  extract: Extract,
): Promise<string[]> {
  const statements = [
    ...extract.droppedSchemas.flatMap(({ grants }) => grants),
    ...extract.dropped.flatMap(({ attach }) => attach ?? []),
  ];
  return [
    ...(await dump(api, request, extract, 'post-data')),
    ...statements.map((one) => `${one};`),
  ];
}

/** Never backwards, since later rows have used its values. */
export function advanceSequencesSql({ sequences }: Extract): string[] {
  return sequences.map(
    ({
      qualified,
      value,
      isCalled,
    }) => `SELECT format('SELECT setval(%s::oid::regclass, ${value}, ${isCalled})
        FROM %s WHERE (%s * (${value}::numeric - last_value), ${isCalled}) > (0, is_called)',
        seqrelid, seqrelid::regclass, sign(seqincrement))
      FROM pg_sequence
      WHERE seqrelid = to_regclass(${sqlText(qualified)}) AND ${value} BETWEEN seqmin AND seqmax \\gexec`,
  );
}
