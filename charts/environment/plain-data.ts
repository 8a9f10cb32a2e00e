// Checks that a file exported plain data of bounded size, before any other code reads it.
import { fieldsAt, formatPath, type Path, valueAt } from '../../core/path';
import type { Problem } from '../../core/problem';

export const LIMITS = {
  values: 500_000,
  depth: 64,
  textLength: 2 ** 20,
  databases: 1000,
  restores: 1000,
  objects: 10_000,
} as const;

const IS_OUTPUT =
  "is a Pulumi Output; Environment takes one only for a store's address and credentials, the " +
  "target, an image or an application's variable, so write this value out";

class Refusal extends Error {
  constructor(
    readonly keys: Path,
    message: string,
  ) {
    super(message);
  }
}

function copy(input: unknown): unknown {
  const open = new Set<object>();
  let values = 0;
  const visit = (value: unknown, keys: Path): unknown => {
    if (++values > LIMITS.values) {
      throw new Refusal([], `holds over ${LIMITS.values} values; split the environment`);
    }
    if (typeof value === 'string' && value.length > LIMITS.textLength) {
      throw new Refusal(keys, 'is over 1 MiB of text, more than Kubernetes stores; shorten it');
    }
    if (typeof value !== 'object' || value === null || value instanceof Date) return value;
    if ('__pulumiOutput' in value) throw new Refusal(keys, IS_OUTPUT);
    if (open.has(value)) throw new Refusal(keys, 'contains itself; refer to things by name');
    if (keys.length >= LIMITS.depth) {
      throw new Refusal(keys.slice(0, 6), `is nested over ${LIMITS.depth} deep; flatten it`);
    }
    const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (!['Object', 'Module', 'Array'].includes(type)) {
      throw new Refusal(keys, `is a ${type}; use only text, numbers, booleans, lists and maps`);
    }
    if (Object.hasOwn(value, '__proto__')) {
      throw new Refusal([...keys, '__proto__'], 'is a name that JavaScript reserves; use another');
    }
    open.add(value);
    const result = Array.isArray(value)
      ? Array.from(value, (item, index) => visit(item, [...keys, index]))
      : Object.fromEntries(
          Object.entries(value)
            .filter(([, item]) => item !== undefined)
            .map(([key, item]) => [key, visit(item, [...keys, key])]),
        );
    open.delete(value);
    return result;
  };
  return visit(input, []);
}

function itemsOf(root: unknown, path: string): unknown[] {
  return path.split('.').reduce(
    (values: unknown[], key) =>
      values.flatMap((value) => {
        if (key !== '*') return [valueAt(value, [key])];
        return typeof value === 'object' && value !== null ? Object.values(value) : [];
      }),
    [root],
  );
}

/** The entries that each become one object or a few. */
const OBJECTS = [
  ...['stores', 'apps', 'namespaces', 'objects', 'databases', 'staticVolumes.*.volumes'],
  ...['etcd', 'etcdStrategies'],
  ...[
    'roles',
    'databases',
    'poolers',
    'services',
    'before',
    'backup.schedules',
    'connections',
    'publications',
    'subscriptions',
  ].map((key) => `databases.*.${key}`),
];

function checkCounts(data: unknown): void {
  const atMost = (keys: Path, count: number, what: keyof typeof LIMITS): void => {
    if (count <= LIMITS[what]) return;
    const fix = what === 'restores' ? 'continue in a copy' : 'split the environment';
    throw new Refusal(keys, `has ${count} ${what}, over the limit of ${LIMITS[what]}; ${fix}`);
  };
  for (const section of ['databases', 'etcd']) {
    const entries = Object.entries(fieldsAt(data, [section]));
    atMost([section], entries.length, 'databases');
    for (const [name, entry] of entries) {
      atMost([section, name], itemsOf(entry, 'restores.*').length, 'restores');
    }
  }
  atMost([], OBJECTS.flatMap((path) => itemsOf(data, `${path}.*`)).length, 'objects');
}

/** A private copy without the keys whose value is `undefined`, or the reason why there is none. */
export function plainData(input: unknown): { data: unknown } | { problem: Problem } {
  try {
    const data = copy(input);
    checkCounts(data);
    return { data };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { problem: { path: formatPath(error.keys), message: error.message } };
  }
}
