// Parameters that ask for more memory or disk than the Cluster has.
import { show } from '../../../core/problem';
import { quantity } from '../../../core/quantity';
import type { ServerParameters } from '../../../upstream/cnpg/parameters';
import { MEGABYTE } from '../../../upstream/postgres/parameter-values';
import { isAdopted } from '../../checks/locate';
import { warnWhen, when } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';
import { fieldOf, type ParameterRule } from './parameter-rule';

/** Of the memory limit. Connections and the instance manager need the rest. */
const MOST_FOR_BUFFERS = 0.75;

/** How many times over even a quiet server may take each at once. */
export const TAKEN_AT_ONCE = new Map([
  ['work_mem', 4],
  ['temp_buffers', 2],
  ['maintenance_work_mem', 1],
  ['autovacuum_work_mem', 2],
  ['logical_decoding_work_mem', 1],
  ['wal_buffers', 1],
  // A count, and less than an idle connection takes.
  ['max_connections', MEGABYTE / 2],
]);

/** Whether that parameter by itself can take all that shared_buffers leaves. */
export function exhaustsMemory(parameters: ServerParameters, name: string, limit: number): boolean {
  const left = limit - parameters.amount('shared_buffers');
  return parameters.amount(name) * (TAKEN_AT_ONCE.get(name) ?? NaN) > left;
}

function hugePagesOf({ spec: { resources } }: Cluster): number {
  const amounts = Object.entries({ ...resources?.requests, ...resources?.limits });
  const huge = amounts.filter(([name]) => name.startsWith('hugepages-'));
  return Math.max(0, ...huge.map(([, amount]) => quantity(amount) ?? 0));
}

const memory: ParameterRule = (parameters, cluster) => {
  const { requests = {}, limits = {} } = cluster.spec.resources ?? {};
  const buffers = parameters.amount('shared_buffers');
  const given = parameters.given.get('shared_buffers')?.text;
  const field = fieldOf(parameters, 'shared_buffers');
  // A bare number has a fault of its own, and huge pages count against no limit on memory.
  if (/^\d+$/.test(given ?? '') || buffers <= hugePagesOf(cluster)) return [];
  // Kubernetes takes a limit alone as the request too.
  const request = requests.memory ?? limits.memory;
  if (given && buffers > (quantity(request) || NaN)) {
    const fault = `${show(given)} is more than the memory of ${request}`;
    return when(true, field, `${fault}; lower it, or raise "resources"`);
  }
  const limit = quantity(limits.memory) || NaN;
  const shared = `shared_buffers of ${parameters.shown('shared_buffers')}`;
  if (buffers > limit * MOST_FOR_BUFFERS) {
    return warnWhen(
      true,
      given ? field : 'spec.resources.limits.memory',
      `${shared} leaves too little of the memory limit of ${limits.memory} for connections, so ` +
        'the pod is killed as the buffers fill; give them half of it at most, or raise the limit',
    );
  }
  return [...TAKEN_AT_ONCE.keys()].flatMap((name) =>
    warnWhen(
      parameters.given.has(name) && exhaustsMemory(parameters, name, limit),
      fieldOf(parameters, name),
      `${name} of ${parameters.shown(name)} beside ${shared} can exceed the memory limit of ` +
        `${limits.memory}, and the pod is then killed; lower it, or raise the limit`,
    ),
  );
};

/** The usual limit of 8MB on the stack, less what PostgreSQL keeps spare. */
const DEEPEST_STACK = 7.5 * MEGABYTE;

const stack: ParameterRule = (parameters) =>
  warnWhen(
    parameters.amount('max_stack_depth') > DEEPEST_STACK,
    fieldOf(parameters, 'max_stack_depth'),
    `max_stack_depth ${parameters.shown('max_stack_depth')} keeps PostgreSQL from starting ` +
      'under the usual stack limit of 8MB; use 7MB or less',
  );

const hugePages: ParameterRule = (parameters, cluster) => {
  if (parameters.value('huge_pages') !== 'on') return [];
  const field = fieldOf(parameters, 'huge_pages');
  const needed = `more than the ${parameters.shown('shared_buffers')} of shared_buffers`;
  return [
    ...when(
      hugePagesOf(cluster) <= parameters.amount('shared_buffers'),
      field,
      `"on" keeps PostgreSQL from starting unless it gets huge pages for ${needed}; ` +
        'ask for them in "resources", as "hugepages-2Mi", or use "try"',
    ),
    ...when(
      parameters.value('shared_memory_type') === 'sysv',
      field,
      '"on" keeps PostgreSQL from starting while shared_memory_type is "sysv"; remove one of them',
    ),
  ];
};

const walSizes: ParameterRule = (parameters, { spec: { bootstrap } }) => {
  const names = ['min_wal_size', 'max_wal_size'] as const;
  const [least, most] = names.map((name) => parameters.shown(name));
  // A Cluster that is recovered or cloned has its source's, which may be as small as 1MB.
  const segment = bootstrap?.initdb ? (bootstrap.initdb.walSegmentSize ?? 16) : 1;
  return [
    ...when(
      parameters.amount('min_wal_size') >= parameters.amount('max_wal_size'),
      fieldOf(parameters, ...names),
      `min_wal_size ${least} is not below max_wal_size ${most}; lower the one or raise the other`,
    ),
    ...when(
      parameters.given.has('min_wal_size') &&
        parameters.amount('min_wal_size') < 2 * segment * MEGABYTE,
      fieldOf(parameters, 'min_wal_size'),
      `${least} is less than two WAL segments, so PostgreSQL would not start; ` +
        `use ${2 * segment}MB or more`,
    ),
  ];
};

const walVolume: ParameterRule = (parameters, { spec: { walStorage, storage } }, subject) => {
  // A replica's volume grows with its source.
  if (subject.unit.role === 'replica' && !walStorage) return [];
  const { size, pvcTemplate } = walStorage ?? storage ?? {};
  const amount = size ?? pvcTemplate?.resources?.requests?.storage;
  const volume = `${walStorage ? 'WAL volume' : 'volume'} of ${amount}`;
  const fix = `lower it, or raise "${walStorage ? 'walStorage' : 'storage'}"`;
  const isTooLarge = (name: string): boolean =>
    parameters.given.has(name) && parameters.amount(name) >= (quantity(amount) || NaN);
  return [
    ...['min_wal_size', 'max_wal_size', 'wal_keep_size'].flatMap((name) =>
      // CloudNativePG admits the rest, so a database that is running may well have it.
      (isAdopted(subject) && (!walStorage || name === 'wal_keep_size') ? warnWhen : when)(
        isTooLarge(name),
        fieldOf(parameters, name),
        `${show(parameters.text(name))} would fill the ${volume}; ${fix}`,
      ),
    ),
    ...warnWhen(
      isTooLarge('max_slot_wal_keep_size'),
      fieldOf(parameters, 'max_slot_wal_keep_size'),
      `max_slot_wal_keep_size ${parameters.shown('max_slot_wal_keep_size')} limits nothing, ` +
        `since the ${volume} is full before that; ${fix}`,
    ),
  ];
};

export const RESOURCE_RULES = [memory, stack, hugePages, walSizes, walVolume];
