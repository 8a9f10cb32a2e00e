// Random schemas, an accident and later writes. The control gets all but the accident.
import fc from 'fast-check';
import { UndoLab } from './undo-lab';

const lab = new UndoLab();
beforeAll(() => lab.start());
afterAll(() => lab.stop());

const TYPES = {
  int: (n: string) => `(${n})`,
  numeric: (n: string) => `(${n}) / 7.0`,
  float8: (n: string) => `(${n}) / 3::float8`,
  text: (n: string) =>
    `CASE (${n}) % 4 WHEN 0 THEN NULL WHEN 1 THEN long(${n}) ELSE E'\\\\.\\t' || ${n} END`,
  json: (n: string) => `('{"b":  ' || ${n} || ', "a": 1}')::json`,
  'int[]': (n: string) => `ARRAY[${n}, NULL]`,
  timestamptz: (n: string) => `to_timestamp((${n}) * 1000.000001)`,
  mood: (n: string) => `(enum_range(NULL::mood))[(${n}) % 2 + 1]`,
};
const PRELUDE = `CREATE TYPE mood AS ENUM ('low', 'high');
  CREATE FUNCTION long(n int) RETURNS text LANGUAGE sql AS $$ SELECT string_agg(md5(n || '/' || g), '') FROM generate_series(1, 150) g $$`;
const ROWS = 24;

const shape = fc.record({
  name: fc.constantFrom('plain', 'Mixed Case', 'order', `a'b""c`),
  key: fc.constantFrom('primary', 'primary', 'primary', 'identity', 'unique', 'none'),
  type: fc.constantFrom(...(Object.keys(TYPES) as (keyof typeof TYPES)[])),
  onDelete: fc.constantFrom(undefined, 'CASCADE', 'CASCADE', 'SET NULL', 'NO ACTION'),
  isPartitioned: fc.boolean(),
  hasGenerated: fc.boolean(),
});
const write = (...kinds: string[]) =>
  fc.record({
    kind: fc.constantFrom(...kinds),
    table: fc.nat(2),
    every: fc.integer({ min: 1, max: 5 }),
    n: fc.nat(4),
  });
const COMMON = ['delete', 'update', 'update', 'insert'];
const history = fc.record({
  tables: fc.array(shape, { minLength: 1, maxLength: 3 }),
  accident: fc.array(
    fc.tuple(
      write(...COMMON, ...COMMON, 'rekey', 'truncate', 'drop'),
      fc.constantFrom('', '', 'RELEASE', 'ROLLBACK TO'),
    ),
    { minLength: 1, maxLength: 3 },
  ),
  later: fc.array(write(...COMMON, 'insert', 'insert', 'vacuum'), { maxLength: 3 }),
});
type History = typeof history extends fc.Arbitrary<infer T> ? T : never;
type Write = History['later'][number];

const nameOf = ({ tables }: History, at: number, suffix = '') =>
  `"${tables[at]!.name}${at}${suffix}"`;
const hasParent = ({ tables }: History, at: number) =>
  at > 0 && tables[at]!.onDelete && tables[at - 1]!.key !== 'none';

function rowsOf(given: History, at: number, first: number, last: number) {
  const parent = hasParent(given, at) ? `g % ${ROWS} + 1` : 'NULL';
  return `INSERT INTO ${nameOf(given, at)} (id, parent, value) OVERRIDING SYSTEM VALUE
    SELECT g, ${parent}, ${TYPES[given.tables[at]!.type]('g')} FROM generate_series(${first}, ${last}) g`;
}

function schemaOf(given: History): string {
  const keys = {
    primary: 'PRIMARY KEY',
    identity: 'GENERATED ALWAYS AS IDENTITY PRIMARY KEY',
    unique: 'NOT NULL UNIQUE',
    none: '',
  };
  const tables = given.tables.flatMap(
    ({ key, type, onDelete, isPartitioned, hasGenerated }, at) => {
      const name = nameOf(given, at);
      const refers = hasParent(given, at)
        ? `REFERENCES ${nameOf(given, at - 1)} (id) ON UPDATE CASCADE ON DELETE ${onDelete}`
        : '';
      const generated = hasGenerated ? ', twice int GENERATED ALWAYS AS (id * 2) STORED' : '';
      const parts = [0, 1].map(
        (n) =>
          `CREATE TABLE ${nameOf(given, at, `_${n}`)} PARTITION OF ${name} FOR VALUES WITH (MODULUS 2, REMAINDER ${n})`,
      );
      return [
        `CREATE TABLE ${name} (id int ${keys[key]}, parent int ${refers}, value ${type}${generated})` +
          (isPartitioned ? ' PARTITION BY HASH (id)' : ''),
        ...(isPartitioned ? parts : []),
        rowsOf(given, at, 1, ROWS),
      ];
    },
  );
  return [PRELUDE, ...tables].join(';\n');
}

/** `fresh` gives each write keys of its own. An accident takes many rows, and a later write one. */
function statementOf(
  given: History,
  { kind, table, every, n }: Write,
  fresh: number,
  isLater: boolean,
): string {
  const at = table % given.tables.length;
  const name = nameOf(given, at);
  const where = isLater ? `id = ${every * 4 + n}` : `id % ${every} = ${n % every}`;
  // A drop with CASCADE would take a foreign key along for good.
  const withChildren = given.tables.map((_, index) => nameOf(given, index)).slice(at);
  return {
    delete: `DELETE FROM ${name} WHERE ${where}`,
    update: `UPDATE ${name} SET value = ${TYPES[given.tables[at]!.type](`${fresh + n}`)} WHERE ${where}`,
    rekey: `UPDATE ${name} SET id = id + ${fresh} WHERE ${where}`,
    insert: rowsOf(given, at, fresh + 50, fresh + 50 + n),
    truncate: `TRUNCATE ${name} CASCADE`,
    drop: `DROP TABLE ${withChildren.join(', ')}`,
    vacuum: `VACUUM FULL ${name}`,
  }[kind]!;
}

const orNothing = (sql: string) => `DO $do$ BEGIN ${sql}; EXCEPTION WHEN OTHERS THEN END $do$`;

async function outcomeOf(given: History): Promise<'undone' | 'refused'> {
  await lab.given(schemaOf(given));
  const statements = given.accident.map(([one, ending], index) => {
    const sql = orNothing(statementOf(given, one, 100 * (index + 1), false));
    return ending ? `SAVEPOINT s; ${sql}; ${ending} s` : sql;
  });
  const id = await lab.accident(statements.join(';\n'));
  for (const [index, one] of given.later.entries()) {
    const sql = statementOf(given, one, 1000 * (index + 1), true);
    // The control gets the writes that the application really made: not one that failed, or found no row.
    const made = await lab.live.admin(`${sql};\n\\echo :ROW_COUNT`).catch(() => '0');
    if (made !== '0') await lab.live.admin(one.kind === 'vacuum' ? sql : orNothing(sql), 'control');
  }
  const damaged = await lab.contents('app');
  const prepared = await lab.prepare(id).catch((error: Error) => {
    if (error.message.includes('changed no table')) return undefined;
    throw error;
  });
  const { obstacles = ['no table'], tables = [] } = prepared?.preview ?? {};
  if (obstacles.length === 0 && tables.every(({ conflicts }) => conflicts === 0)) {
    await prepared!.apply();
    expect(await lab.contents('app')).toEqual(await lab.contents('control'));
    return 'undone';
  }
  expect(obstacles.filter((obstacle) => obstacle.startsWith('PostgreSQL refuses'))).toEqual([]);
  await expect(prepared?.apply() ?? Promise.reject(new Error('SqlFailed'))).rejects.toThrow(
    'SqlFailed',
  );
  expect(await lab.contents('app')).toEqual(damaged);
  return 'refused';
}

test('an undo leaves what the control has, or refuses and changes nothing', async () => {
  const outcomes = { undone: 0, refused: 0 };
  const runs = Number(process.env.KEELSON_RUNS ?? 40);
  await fc.assert(
    fc.asyncProperty(history, async (given) => void outcomes[await outcomeOf(given)]++),
    { seed: Number(process.env.KEELSON_SEED ?? 19), numRuns: runs, endOnFailure: true },
  );
  // Refusing everything would pass too.
  expect(outcomes.undone).toBeGreaterThan(runs / 2);
  expect(outcomes.refused).toBeGreaterThan(0);
});
