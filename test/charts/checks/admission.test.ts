import { ADMISSION_CASES, ADMISSION_SETTINGS } from '../../support/admission-cases';
import {
  environment,
  expectPair,
  orders,
  overriding,
  pair,
  problemsOf,
} from '../../support/refusals';

test.each(ADMISSION_CASES)(
  'an override of $kind $path: $says',
  ({ kind, path, says, bad, good }) => {
    const [problem, ...others] = problemsOf(overriding(kind, bad, ADMISSION_SETTINGS));
    expect(problem).toContain(`databases.orders.overrides.${kind}.spec.${path}: `);
    expect(problem).toContain(says);
    expect(others).toEqual([]);
    expect(problemsOf(overriding(kind, good, ADMISSION_SETTINGS))).toEqual([]);
  },
);

const from = { host: 'old.example.org', user: 'postgres' };
const parameters = (given: object) => orders({ parameters: given });
const load = (given: object) =>
  orders({ load: { kind: 'import', from, databases: ['a'], ...given } });
const image = (given: unknown) => orders({ image: given });
const monolith = { type: 'monolith' };
const DIGEST = `@sha256:${'a'.repeat(64)}`;

test.each(
  [
    pair(
      'parameters.shared_buffers: "256Mi" is not in PostgreSQL\'s units (kB, MB, GB, TB); write "256MB"',
      parameters,
      { shared_buffers: '256Mi' },
      { shared_buffers: '256 MB' },
    ),
    pair(
      'parameters.work_mem: "64kb" is not in',
      parameters,
      { work_mem: '64kb' },
      { work_mem: 64, wal_buffers: -1 },
    ),
    // Admission lets this one through, and quietly turns it on again.
    pair('parameters.archive_mode: is set by', parameters, { archive_mode: false }, { jit: false }),
    pair(
      'parameters.Archive_Command: is set by CloudNativePG',
      parameters,
      { Archive_Command: 'true' },
      { TimeZone: 'UTC' },
    ),
    pair(
      'parameters.shared_preload_libraries: is set by CloudNativePG alone; remove it, and use "preloadLibraries"',
      orders,
      { parameters: { shared_preload_libraries: 'a' } },
      { preloadLibraries: ['a'] },
    ),
    pair('parameters["a.b.c"]: is not a parameter name', parameters, { 'a.b.c': 1 }, { 'a.b': 1 }),
    pair(
      'parameters.max_wal_size: min_wal_size 80MB is not below',
      parameters,
      { max_wal_size: 80 },
      { max_wal_size: 81 },
    ),
    pair(
      'parameters.hot_standby_feedback: is off',
      parameters,
      { 'pg_failover_slots.x': 1 },
      { 'pg_failover_slots.x': 1, hot_standby_feedback: true },
    ),
    pair(
      'parameters.shared_buffers: "1GB" is more than',
      (memory) =>
        orders({ parameters: { shared_buffers: '1GB' }, resources: { limits: { memory } } }),
      '1G',
      '1Gi',
    ),
    pair(
      'synchronous.number: 2 needs 3 instances, not 2',
      (instances) => orders({ instances, synchronous: { number: 2 } }),
      2,
      3,
    ),
    pair(
      'update.strategy: "supervised"',
      (instances) => orders({ instances, update: { strategy: 'supervised' } }),
      1,
      2,
    ),
    pair('env.PGDATA: is reserved', (env) => orders({ env }), { PGDATA: '/a' }, { TZ: 'UTC' }),
    pair(
      'roles.postgres: "postgres" is reserved',
      (roles) => orders({ roles }),
      { postgres: {} },
      { postgresql: {} },
    ),
    pair(
      'databases.postgres: "postgres" belongs',
      (databases) => orders({ databases }),
      { postgres: {} },
      { Postgres: {} },
    ),
    pair(
      'databases.a.extensions: has "citext" twice',
      (extensions) => orders({ databases: { a: { extensions } } }),
      ['citext', { name: 'citext' }],
      ['citext'],
    ),
    pair(
      'poolers.rw.parameters.max_client_con: is not a PgBouncer parameter that CloudNativePG allows; did you mean "max_client_conn"?',
      (given) => orders({ poolers: { rw: { parameters: given } } }),
      { max_client_con: 1 },
      { max_client_conn: 1 },
    ),
    pair(
      'initdb.icuLocale: "en" needs localeProvider "icu"',
      (localeProvider) => orders({ initdb: { icuLocale: 'en', localeProvider } }),
      'libc',
      'icu',
    ),
    pair(
      'initdb.localeProvider: "builtin" needs PostgreSQL 17',
      (postgres) => orders({ postgres, initdb: { localeProvider: 'builtin' } }),
      '16.10',
      '17.6',
    ),
    pair(
      'load.databases: has "a", "b"',
      load,
      { databases: ['a', 'b'] },
      { ...monolith, databases: ['a', 'b'] },
    ),
    pair(
      'load.roles: a microservice import',
      load,
      { roles: ['a'] },
      { ...monolith, roles: ['a'] },
    ),
    pair(
      'load.roles: has "*" beside',
      load,
      { ...monolith, roles: ['a', '*'] },
      { ...monolith, roles: ['*'] },
    ),
    pair(
      'load.sql: runs only after',
      load,
      { ...monolith, sql: ['ANALYZE'] },
      { sql: ['ANALYZE'] },
    ),
    pair(
      'image: "example.org/pg:16.4" is PostgreSQL 16, but "postgres" says 17',
      image,
      'example.org/pg:16.4',
      'example.org/pg:17.4',
    ),
    pair(
      'image: "example.org/postgresql:v17" has no tag',
      image,
      { registry: 'example.org', tag: 'v17' },
      { registry: 'example.org/' },
    ),
    pair(
      'image: "example.org:17/pg@sha256',
      image,
      `example.org:17/pg${DIGEST}`,
      `example.org:17/pg:17${DIGEST}`,
    ),
    pair(
      'objects[0].metadata.name: "a.b" is not allowed',
      (name) =>
        environment({
          objects: [
            {
              apiVersion: 'postgresql.cnpg.io/v1',
              kind: 'Cluster',
              metadata: { name, namespace: 'shop' },
              spec: { instances: 1, storage: { size: '1Gi' } },
            },
          ],
        }),
      'a.b',
      'a-b',
    ),
    pair(
      'overrides.Cluster.spec.instances: 0',
      (instances) => environment({ overrides: { Cluster: { spec: { instances } } } }),
      0,
      1,
    ),
    pair(
      'overrides.Cluster.spec.sharding: is not a field',
      (version) =>
        environment({
          operator: { version },
          overrides: { Cluster: { spec: { sharding: true } } },
        }),
      '1.30.9',
      '1.31.0',
    ),
  ].map((row) => [row[0], row] as const),
)('%s', (_, row) => expectPair(row));
