import type { DatabasePlan } from '../../charts/plans/rendering';
import { asSource } from '../../operations/journal/requests';
import { primaryOf } from '../../operations/postgres/cluster/pods';
import { servingCluster } from '../../operations/postgres/cluster/serving';
import { outputOf, runSql } from '../../operations/postgres/sql/psql';
import type { Session } from '../../operations/session/session';
import type { LocalStack } from './local-stack';
import { announce } from './programs';

const TABLE = 'keelson_demo';

/** Drops a table, and brings it back the way a user would: one entry, and `pulumi up`. */
export async function undoADrop(
  session: Session,
  stack: LocalStack,
  plan: DatabasePlan,
): Promise<void> {
  const sql = async (...statements: string[]): Promise<string> => {
    const primary = primaryOf(await servingCluster(session, plan));
    return outputOf(await runSql(session.api, primary, plan.database, ...statements), primary);
  };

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
