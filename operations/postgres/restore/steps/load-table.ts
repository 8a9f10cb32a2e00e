import { plural } from '../../../../core/problem';
import { scratchName } from '../../../restore-common/marked-objects';
import { Failure } from '../../../session/failure';
import { type LoadedTables, SIDE_SCHEMA_MARK } from '../../../session/tables';
import { primaryOf, standbysOf } from '../../cluster/pods';
import { sideSchema } from '../describe';
import { tableNames } from '../requests';
import type { Run, Step } from '../run';
import { requireTables } from '../table-request';
import { recoverScratch } from './recover';

export function describeLoad({ database }: Run, { tables, published }: LoadedTables): string {
  const loads = tables.map(
    ({ name, rows, lacked }) =>
      `${plural(rows, 'row')} into ${name} (the live table lacks ${lacked})`,
  );
  const closed = tables.filter(({ superuserOnly }) => superuserOnly).map(({ name }) => name);
  return [
    `loaded ${loads.join(', ')}; nothing else changed`,
    closed.length > 0 &&
      `Only a superuser may read ${closed.join(', ')}: ` +
        `use "keelson psql ${database.environment} ${database.name} --superuser"`,
    published &&
      'A publication covers all tables, so this schema takes no writes. Subscribers carry on, ' +
        'but drop it before you create or refresh a subscription',
  ]
    .filter(Boolean)
    .join('. ');
}

export const loadTable: Step = {
  name: 'load',
  says: 'recovering a temporary Cluster, and loading the tables from it',
  async act(run) {
    const { session, restore } = run;
    const { id, table, startedAt } = run.record;
    const scratch = primaryOf(await recoverScratch(run));
    const live = await run.oldCluster();
    if (!live || !table || 'undo' in table)
      throw new Failure('ClusterUnhealthy', 'no Cluster is in service to load the table into');
    const primary = primaryOf(live);
    const lookups = await session.postgres.findTables(scratch, table.database, tableNames(table));
    const loaded = await session.postgres.copyTables(scratch, primary, {
      database: table.database,
      tables: requireTables(restore, lookups),
      schema: sideSchema(id),
      origin: `${SIDE_SCHEMA_MARK}${id}, begun at ${startedAt}`,
      host: `${scratchName(run)}-rw`,
      standbys: await standbysOf(session, live),
    });
    await run.save({ outcome: describeLoad(run, loaded) });
  },
};
