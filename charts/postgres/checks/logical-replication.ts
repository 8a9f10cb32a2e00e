import { NO_SUBSCRIPTIONS } from '../../../constructs/postgres/quiet';
import { isKind, KINDS } from '../../../core/manifest';
import { formatPath, textAt, valueAt } from '../../../core/path';
import type { Problem } from '../../../core/problem';
import { refuseIf } from '../../checks/problems';
import type { DatabasePlan, Rendering } from '../../plans/rendering';
import type { Database } from '../../schema/database';
import { entryOf } from '../../schema/references';

const KEEPS_SLOTS = 'replicationSlots.highAvailability.synchronizeLogicalDecoding';
const LISTS_SINCE = 15;

function publicationProblems({ name, major }: DatabasePlan, { publications }: Database): Problem[] {
  return Object.entries(publications).flatMap(([key, { schemas, tables = [] }]) => {
    const path = formatPath(['databases', name, 'publications', key]);
    const hasColumns = tables.some((table) => 'columns' in table && table.columns);
    const old = `has schemas or columns, which need PostgreSQL ${LISTS_SINCE}; list whole tables`;
    const both = 'has both schemas and columns, which PostgreSQL refuses; make two publications';
    return [
      ...refuseIf((schemas || hasColumns) && major < LISTS_SINCE, path, old),
      ...refuseIf(schemas && hasColumns, path, both),
    ];
  });
}

function clusterProblems({ name, objects }: DatabasePlan, database: Database): Problem[] {
  const spec = objects.find((object) => isKind(object, KINDS.cluster))?.spec;
  const parameter = (key: string): string | undefined =>
    textAt(spec, ['postgresql', 'parameters', key]);
  const [publishes, subscribes] = [database.publications, database.subscriptions].map(
    (entries) => Object.keys(entries).length > 0,
  );
  const path = `databases.${name}.publications`;
  const losesSlots =
    publishes && Number(valueAt(spec, 'instances')) > 1 && !valueAt(spec, KEEPS_SLOTS);
  const slots =
    "a failover or a switchover loses its subscribers' slots, and they then stop; " +
    'to keep them, see "Keep slots through a failover" in docs/logical-replication.md';
  return [
    ...refuseIf(
      publishes && (parameter('wal_level') ?? 'logical').toLowerCase() !== 'logical',
      path,
      'need the wal_level "logical"; remove that parameter',
    ),
    ...refuseIf(
      subscribes && parameter(NO_SUBSCRIPTIONS) === '0',
      `databases.${name}.subscriptions`,
      `would never run, since ${NO_SUBSCRIPTIONS} is 0; remove that parameter, or set load.quiet to false`,
    ),
    ...(losesSlots ? [{ path, message: slots, warning: true }] : []),
  ];
}

export function checkLogicalReplication({ environment, databases }: Rendering): Problem[] {
  return databases.flatMap((plan) => {
    const database = entryOf(environment.databases, plan.name);
    return [...publicationProblems(plan, database), ...clusterProblems(plan, database)];
  });
}
