import type { DatabasePlan } from '../../charts/plans/rendering';
import { UserError } from '../../core/problem';
import { asSource } from '../../operations/journal/requests';
import { primaryOf } from '../../operations/postgres/cluster/pods';
import { servingCluster } from '../../operations/postgres/cluster/serving';
import { outputOf, runSql } from '../../operations/postgres/sql/psql';
import type { Session } from '../../operations/session/session';
import type { LocalStack } from './local-stack';
import { announce } from './programs';

const TABLE = 'keelson_demo';

type Sql = (...statements: string[]) => Promise<string>;

/** Drops a table, and brings it back the way a user would: one entry, and `pulumi up`. */
async function restoreADrop(sql: Sql, stack: LocalStack, plan: DatabasePlan): Promise<void> {
  announce(`Filling the table ${TABLE} of ${plan.name} with 1000 rows, then dropping it`);
  const time = await sql(
    `DROP TABLE IF EXISTS ${TABLE}; CREATE TABLE ${TABLE} AS SELECT generate_series(1, 1000) AS n`,
    `GRANT SELECT ON ${TABLE} TO PUBLIC`,
    'SELECT clock_timestamp()',
    `DROP TABLE ${TABLE}`,
  );

  const entry = { id: 'undo-drop', to: { time }, checks: [`SELECT count(*) = 1000 FROM ${TABLE}`] };
  announce(`Appending to its restores, and deploying again: ${asSource(entry)}`);
  stack.up({ databases: { [plan.name]: { restores: [entry] } } });
  announce(`${TABLE} is back, with ${await sql(`SELECT count(*) FROM ${TABLE}`)} rows`);
}

async function undoADelete(sql: Sql, stack: LocalStack, { name }: DatabasePlan): Promise<void> {
  announce(`Deleting from ${TABLE} without a WHERE, and then adding 5 new rows`);
  await sql(`DELETE FROM ${TABLE}`, `INSERT INTO ${TABLE} SELECT generate_series(1001, 1005)`);
  const listing = stack.keelson('transactions', name, '--since', '5m', '--table', TABLE);
  const id = /keelson undo .* (\S+)$/m.exec(listing)?.[1];
  if (!id) throw new UserError('"keelson transactions" did not list the DELETE');
  stack.keelson('undo', name, id, '--yes');
  announce(
    `The DELETE is undone, and the new rows stayed: ${await sql(`SELECT count(*) FROM ${TABLE}`)} rows`,
  );
}

export async function showAccidents(
  session: Session,
  stack: LocalStack,
  plan: DatabasePlan,
): Promise<void> {
  const sql: Sql = async (...statements) => {
    const primary = primaryOf(await servingCluster(session, plan));
    return outputOf(await runSql(session.api, primary, plan.database, ...statements), primary);
  };
  await restoreADrop(sql, stack, plan);
  await undoADelete(sql, stack, plan);
}
