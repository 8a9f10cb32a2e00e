// What `--table` asks of a server.
import type { PodRef } from '../../../operations/cluster/api';
import type { Postgres } from '../../../operations/postgres/postgres';
import { commit, rowsOf, type Server } from './server';
import type { Caller } from './session';
import type { World } from './world';

type Reach = (pod: PodRef) => Server;

export function tables(
  world: World,
  call: Caller,
  running: Reach,
  primary: Reach,
): Pick<Postgres, 'copyTable'> {
  return {
    copyTable: (from, to, { schema, table }) =>
      call(`copyTable ${from.name}`, true, () => {
        const sideTable = { name: `${schema}.${table}`, rows: rowsOf(running(from).log) };
        const live = primary(to);
        if (!live.log.some((item) => item.sideTable?.name === sideTable.name))
          commit(live, { sideTable }, world.now);
        return { name: sideTable.name, rows: sideTable.rows.length };
      }),
  };
}
