// The operator checks only the names of PgBouncer's parameters, and nothing against the Cluster.
import { KINDS, qualifiedName } from '../../../core/manifest';
import { plural, type Problem } from '../../../core/problem';
import { parameterFault, parameterNamed, valueOf } from '../../../upstream/cnpg/pgbouncer';
import type { Fault } from '../../checks/locate';
import { checkEach, readAs, type Rule, subjectsOf, warnWhen, when } from '../../checks/rendered';
import * as views from '../../checks/views';
import type { Rendering } from '../../plans/rendering';

const MOST_INTEGER = 2 ** 31 - 1;

const at = (name: string): string[] => ['spec', 'pgbouncer', 'parameters', name];

const numberOf = ({ spec }: views.Pooler, name: string): number =>
  Number(valueOf(spec.pgbouncer.parameters ?? {}, name));

const parameters: Rule<views.Pooler> = (pooler) => {
  const given = pooler.spec.pgbouncer.parameters ?? {};
  return Object.keys(given).flatMap((name) => {
    const fault = parameterFault(given, name);
    if (fault) return when(true, at(name), fault);
    if (parameterNamed(name)?.type !== 'integer') return [];
    const value = numberOf(pooler, name);
    const least = ['max_client_conn', 'pkt_buf'].includes(name) ? 1 : 0;
    const most = name === 'max_packet_size' ? 2 * MOST_INTEGER + 1 : MOST_INTEGER;
    return warnWhen(
      value < least || value > most,
      at(name),
      `PgBouncer starts with ${given[name]}, but may serve no client; use ${least} to ${most}`,
    );
  });
};

const relations: Rule<views.Pooler> = (pooler) => {
  const least = numberOf(pooler, 'min_pool_size');
  return [
    ...['default_pool_size', 'max_db_connections', 'max_user_connections'].flatMap((name) => {
      const limit = numberOf(pooler, name);
      return warnWhen(
        limit > 0 && least > limit,
        at('min_pool_size'),
        `${least} is never reached, since ${name} is ${limit}; lower it, or raise that`,
      );
    }),
    ...warnWhen(
      valueOf(pooler.spec.pgbouncer.parameters ?? {}, 'auth_type') === 'any',
      at('auth_type'),
      '"any" fails every login, since it needs a fixed user, which a Pooler cannot have; remove it',
    ),
  ];
};

const fields: Rule<views.Pooler> = ({ metadata, spec: { pgbouncer, cluster, monitoring } }) => [
  ...when(metadata.name === cluster.name, 'metadata.name', "is its Cluster's name; use another"),
  ...when(
    !pgbouncer.authQuery !== !(pgbouncer.authQuerySecret ?? pgbouncer.serverTLSSecret),
    'spec.pgbouncer',
    'needs both authQuery and its serverTLSSecret, or neither; give the other',
  ),
  ...when(
    pgbouncer.image && pgbouncer.imageCatalogRef,
    'spec.pgbouncer',
    'has both image and imageCatalogRef; remove one of them',
  ),
  ...when(
    monitoring?.enablePodMonitor && monitoring.tls?.enabled && !pgbouncer.clientTLSSecret,
    'spec.monitoring',
    'TLS with a generated PodMonitor needs a certificate; give "pgbouncer.clientTLSSecret"',
  ),
];

/** A Pooler always connects to the operator's Service `<cluster>-<type>`. */
function targetFaults({ spec: { type } }: views.Pooler, { spec }: views.Cluster): Fault[] {
  if (spec.managed?.services?.disabledDefaultServices?.some((disabled) => disabled === type)) {
    const message =
      `"${type}" connects to the Cluster's Service of that type, which disabledDefaultServices ` +
      'turns off; take it out of that list, or use another type';
    return when(true, 'spec.type', message);
  }
  return warnWhen(
    type === 'ro' && spec.instances === 1,
    'spec.type',
    '"ro" leads only to standbys, and one instance has none, so no client can connect; ' +
      'use "r", or raise "instances"',
  );
}

/** Counts one pool, though each pair of a role and a database has its own. */
function capacityFaults(pooler: views.Pooler, { spec }: views.Cluster): Fault[] {
  const { type = 'rw', instances: pods = 1, pgbouncer } = pooler.spec;
  const name = ['default_pool_size', 'reserve_pool_size'].find(
    (key) => pgbouncer.parameters?.[key],
  );
  if (!name) return [];
  const limits = ['max_db_connections', 'max_user_connections', 'max_client_conn'];
  const size = Math.min(
    numberOf(pooler, 'default_pool_size') + numberOf(pooler, 'reserve_pool_size'),
    ...limits.map((limit) => numberOf(pooler, limit) || Infinity),
  );
  const servers = Math.max(1, { rw: 1, ro: spec.instances - 1, r: spec.instances }[type]);
  const [, given = 100] =
    Object.entries(spec.postgresql?.parameters ?? {}).find(
      ([key]) => key.toLowerCase() === 'max_connections',
    ) ?? [];
  return warnWhen(
    pods * size > servers * Number(given),
    at(name),
    `lets ${plural(pods, 'pod')} open ${pods * size} connections for one role, but ` +
      `max_connections is ${given}, so PostgreSQL turns clients away under load; ` +
      'lower it, or raise max_connections',
  );
}

export function checkPoolers(rendering: Rendering): Problem[] {
  const clusters = new Map(
    subjectsOf(rendering, KINDS.cluster).map(({ object }) => [qualifiedName(object), object]),
  );
  const againstCluster: Rule<views.Pooler> = (pooler, { object: { metadata } }) => {
    const { name } = pooler.spec.cluster;
    const object = clusters.get(qualifiedName({ metadata: { ...metadata, name } }));
    const cluster = object && readAs(views.cluster, object).data;
    return cluster ? [...targetFaults(pooler, cluster), ...capacityFaults(pooler, cluster)] : [];
  };
  const rules = [parameters, relations, fields, againstCluster];
  return checkEach(KINDS.pooler, views.pooler, rules)(rendering);
}
