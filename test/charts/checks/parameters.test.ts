// The kinds of fault in a database's parameters are in test/review/cases/parameters.ts.
import {
  environment,
  expectPair,
  orders,
  type Pair,
  pair,
  problemsOf,
  warningsOf,
} from '../../support/refusals';

const parameters = (given: object) => orders({ parameters: given });

const replica =
  (source: object, ofOrders: object = {}) =>
  (given: object) =>
    environment(
      { replicas: { copy: { namespace: 'reports', intent: 'verify', source, parameters: given } } },
      { parameters: ofOrders },
    );
const copy = (ofOrders?: object) => replica({ database: 'orders' }, ofOrders);
const onPgro = replica({ kopiaSecret: 'kopia' });

const REFUSALS: Pair[] = [
  pair(
    'replicas.copy.parameters.work_men: is not a parameter of PostgreSQL 17',
    copy(),
    { work_men: 64 },
    { work_mem: 64 },
  ),
  pair(
    'replicas.copy.parameters.work_men: is not a parameter of PostgreSQL; did you mean',
    onPgro,
    { work_men: 64 },
    { old_snapshot_threshold: '1h', io_method: 'sync' },
  ),
  pair('replicas.copy.parameters.jit: "2" is not allowed', onPgro, { jit: 2 }, { jit: 1 }),
  pair(
    'parameters.max_connections: "many" is not a number',
    (given) => copy(given)({}),
    { max_connections: 'many' },
    { max_connections: 200 },
  ),
  pair(
    'parameters.role: "admin" is not allowed',
    parameters,
    { role: 'admin' },
    { include_if_exists: '/projected/more.conf' },
  ),
];

test.each(REFUSALS)('refuses %s', (...refusal) => expectPair(refusal));

const aboutParameters = (input: unknown) =>
  warningsOf(input).filter((line) => line.includes('.parameters'));
const on = (postgres: number) => (given: object) => orders({ postgres, parameters: given });

const WARNINGS: Pair[] = [
  pair(
    'replicas.copy.parameters.max_connections: 100 is below the 200 of its source',
    copy({ max_connections: 200 }),
    { max_connections: 100 },
    {},
  ),
  pair(
    'parameters.WORK_MEM: is the same parameter as work_mem',
    parameters,
    { WORK_MEM: 64, work_mem: 128 },
    { WORK_MEM: 64 },
  ),
  pair(
    "parameters.Archive_Timeout: is overwritten by CloudNativePG's own",
    parameters,
    { Archive_Timeout: 60 },
    { archive_timeout: 60 },
  ),
  pair(
    'parameters.allow_alter_system: is overwritten',
    parameters,
    { allow_alter_system: true },
    {},
  ),
  pair(
    'parameters.max_stack_depth: max_stack_depth 8MB keeps',
    parameters,
    { max_stack_depth: '8MB' },
    { max_stack_depth: '7MB' },
  ),
  pair(
    'parameters.autovacuum_max_workers: only 16',
    on(18),
    { autovacuum_max_workers: 17 },
    { autovacuum_max_workers: 16 },
  ),
  pair(
    'parameters.wal_level_x: is not a parameter of PostgreSQL 18, the newest',
    on(19),
    { wal_level_x: 1 },
    { jit: 1 },
  ),
  pair(
    'parameters.io_method: "new" is not allowed',
    on(19),
    { io_method: 'new' },
    { io_method: 'sync' },
  ),
];

test.each(WARNINGS)('only warns of %s', (...warning) => expectPair(warning, aboutParameters));

test('a very long value is refused without being quoted whole', () => {
  const long = '1 '.repeat(200_000);
  const problems = problemsOf(parameters({ work_mem: long, timezone: long, datestyle: long }));
  expect(problems.map((problem) => problem.length < 400)).toEqual([true, true, true]);
});
