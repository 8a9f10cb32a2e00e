import type { DatabasePlan } from '../../charts/plans/rendering';
import { UserError } from '../../core/problem';
import { shellWord } from '../../core/shell-word';
import type { Session } from '../session/session';
import type { SideSchema } from '../session/tables';
import { journalOf, type StatusInput } from './input';
import type { Row } from './row';

function reminder(plan: DatabasePlan, { database, schema, tables }: SideSchema): string {
  // The tables go first, so that it stops if a view or a key outside the schema depends on one.
  const first = tables.length > 0 ? `DROP TABLE ${tables.join(', ')}; ` : '';
  // psql would take a name with an equals sign for a connection string.
  const name = /^[-\w]+$/.test(database)
    ? database
    : `dbname='${database.replace(/['\\]/g, '\\$&')}'`;
  const words = [
    ...['keelson', 'psql', plan.environment, plan.name, '--superuser', '--'],
    ...(database === plan.database ? [] : ['-d', name]),
    ...['-c', `${first}DROP SCHEMA ${schema} CASCADE`],
  ];
  return (
    `side schema ${schema} of database ${database} is left from a restore. ` +
    `When you are done with it, run: ${words.map(shellWord).join(' ')}`
  );
}

/** Only the server knows which are still there. It is asked if the journal has a table restore. */
export async function withSideSchemas(
  { postgres }: Pick<Session, 'postgres'>,
  input: StatusInput,
  row: Row,
): Promise<Row> {
  const plan = input.rendering.databases.find(({ name }) => name === row.name);
  if (row.kind !== 'database' || !plan || !row.primary) return row;
  try {
    const restores = journalOf(input, plan)?.restores ?? [];
    if (!restores.some(({ table, state }) => table && state !== 'refused')) return row;
    const sideSchemas = await postgres.sideSchemas({ name: row.primary, namespace: row.namespace });
    const notes = [...row.notes, ...sideSchemas.map((side) => reminder(plan, side))];
    return { ...row, sideSchemas, notes };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // Only a note, so that a user who may not exec in pods still gets exit code 0.
    const note = `its side schemas could not be listed: ${error.message}`;
    return { ...row, notes: [...row.notes, note] };
  }
}
