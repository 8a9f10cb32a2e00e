// What `--table` asks of a server. Every table has the rows of `orders`.
import type { PodRef } from '../../../../operations/kubernetes/api';
import { nearNames } from '../../../../operations/postgres/sql/find-tables';
import type { Table, Tables } from '../../../../operations/session/tables';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import { commit, rowsOf, type Server } from './server';

type Reach = (pod: PodRef) => Server;

const table = (name: string, more: Partial<Table> = {}): Table => ({
  qualified: /[A-Z]/.test(name) ? `public."${name}"` : `public.${name}`,
  schema: 'public',
  name,
  owner: 'app',
  columns: [],
  rowSecurity: false,
  forced: false,
  ...more,
});

const KNOWN = [
  table('orders'),
  table('OrderItems'),
  table('sessions', { notBackedUp: { qualified: 'public.sessions', is: 'unlogged' } }),
];

export function tables(k8s: FakeCluster, call: Caller, running: Reach, primary: Reach): Tables {
  const sideTablesOf = ({ log }: Server) => log.flatMap(({ sideTable }) => sideTable?.name ?? []);
  return {
    findTables: (pod, _database, names) =>
      call(`findTables ${pod.name}`, false, () => {
        running(pod);
        return names.map((given) => {
          const table = KNOWN.find(({ qualified }) =>
            [given, `public.${given}`].includes(qualified),
          );
          return { given, table, near: table ? [] : nearNames(given, KNOWN) };
        });
      }),
    copyTables: (from, to, copy) =>
      call(`copyTables ${from.name}`, true, () => {
        const rows = rowsOf(running(from).log);
        const live = primary(to);
        const names = copy.tables.map(({ name }) => `${copy.schema}.${name}`);
        for (const name of names) {
          if (!sideTablesOf(live).includes(name))
            commit(live, { sideTable: { name, rows } }, k8s.now);
        }
        const loaded = names.map((name) => ({
          name,
          rows: rows.length,
          lacked: rows.length,
          superuserOnly: false,
        }));
        return { tables: loaded, published: false };
      }),
    sideSchemas: (pod) =>
      call(`sideSchemas ${pod.name}`, false, () => {
        const names = sideTablesOf(running(pod));
        return [...new Set(names.map((name) => name.split('.')[0]!))].map((schema) => ({
          database: 'app',
          schema,
          tables: names.filter((name) => name.startsWith(`${schema}.`)),
        }));
      }),
  };
}
