import { Failure } from '../../failure';
import { primaryOf } from '../../health';
import { sideSchema } from '../describe';
import { scratchName } from '../manifests';
import type { Step } from '../run';
import { recoverScratch } from './recover';

export const loadTable: Step = {
  name: 'load',
  says: 'recovering a temporary Cluster, and loading the table from it',
  async act(run) {
    const { id, table } = run.record;
    const scratch = await recoverScratch(run);
    const live = await run.oldCluster();
    if (!live || !table)
      throw new Failure('ClusterUnhealthy', 'no Cluster is in service to load the table into');
    const { name, rows } = await run.session.postgres.copyTable(
      primaryOf(scratch),
      primaryOf(live),
      {
        database: table.database,
        table: table.name,
        schema: sideSchema(id),
        origin: `Keelson restore ${id}, begun at ${run.record.startedAt}`,
        host: `${scratchName(run)}-rw`,
      },
    );
    await run.save({ outcome: `loaded ${rows} rows into ${name}; nothing else changed` });
  },
};
