// Accidents on a real server. After an undo, the database equals a control that never had them.
import { run } from '../support/process';
import { until } from './local-postgres';
import { UndoLab } from './undo-lab';

const lab = new UndoLab();
beforeAll(() => lab.start());
afterAll(() => lab.stop());

const LARGE = "(SELECT string_agg(md5(n || '/' || g), '') FROM generate_series(1, 400) n)";
const ODD = `"it's ""$(odd)"" \\ :x.*"`;
const SHOP = `
  CREATE TYPE mood AS ENUM ('new', 'paid');
  CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text UNIQUE, notes text,
    score float8 DEFAULT 0.1::float8 + 0.2, data json DEFAULT '{"b": 1,  "a": 2}');
  CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE,
    state mood DEFAULT 'new', total numeric CHECK (total >= 0), tax numeric GENERATED ALWAYS AS (total / 5) STORED);
  CREATE TABLE lines (ord int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, n int, PRIMARY KEY (ord, n));
  CREATE TABLE log (what text);
  INSERT INTO customers (email, notes) SELECT g || '@example.org', CASE WHEN g % 5 = 0 THEN ${LARGE} END
    FROM generate_series(1, 20) g;
  INSERT INTO orders (customer, total) SELECT g % 20 + 1, g FROM generate_series(1, 100) g;
  INSERT INTO lines SELECT id, n FROM orders, generate_series(1, 2) n;
  INSERT INTO log VALUES ('a'), ('a'), (NULL)`;
const PARTS = `
  CREATE TABLE events (id int, zone int, note text, PRIMARY KEY (id, zone)) PARTITION BY LIST (zone);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
  CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
  CREATE INDEX ON events (note);
  INSERT INTO events SELECT g, g % 2 + 1, 'n' || g FROM generate_series(1, 20) g`;
const AUDITED = `${SHOP};
  CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO public.log VALUES (TG_OP); RETURN NULL; END $$;
  CREATE TRIGGER plain AFTER INSERT OR UPDATE OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION audit();
  CREATE TRIGGER always AFTER INSERT OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION audit();
  CREATE TRIGGER replica AFTER INSERT ON lines FOR EACH ROW EXECUTE FUNCTION audit();
  ALTER TABLE lines ENABLE ALWAYS TRIGGER always, ENABLE REPLICA TRIGGER replica`;
const LATER = "INSERT INTO log VALUES ('later')";
const NEW_CUSTOMER = "INSERT INTO customers OVERRIDING SYSTEM VALUE VALUES (900, 'late')";

const expectControl = async () =>
  expect(await lab.contents('app')).toEqual(await lab.contents('control'));

test.each([
  ['a cascading delete', SHOP, 'DELETE FROM customers WHERE id > 3', NEW_CUSTOMER],
  ['a mass update', SHOP, "UPDATE orders SET total = 0, state = 'paid'", NEW_CUSTOMER],
  ['an update of TOASTed values', SHOP, `UPDATE customers SET notes = reverse(notes) || id`, LATER],
  [
    'inserts, by COPY too',
    SHOP,
    "INSERT INTO log VALUES ('a'), (NULL); COPY lines FROM STDIN;\n1\t7\n1\t8\n\\.\nSELECT",
    LATER,
  ],
  [
    'an upsert',
    SHOP,
    'INSERT INTO lines VALUES (1, 1), (1, 9) ON CONFLICT (ord, n) DO UPDATE SET n = 5',
    LATER,
  ],
  ['a delete without a key', SHOP, 'DELETE FROM log', LATER],
  ['a new key, which cascades', SHOP, 'UPDATE orders SET id = id + 1000', LATER],
  [
    'a new identity',
    SHOP,
    'DELETE FROM orders WHERE customer = 1; UPDATE customers SET id = DEFAULT WHERE id = 1',
    LATER,
  ],
  [
    'swapped unique values',
    SHOP,
    "UPDATE customers SET email = 'x' || id; UPDATE customers SET email = 21 - id || '@example.org'",
    LATER,
  ],
  [
    'rows changed several times, and savepoints',
    SHOP,
    `UPDATE orders SET total = 1; SAVEPOINT a; UPDATE orders SET total = 2 WHERE id < 50; RELEASE a;
    SAVEPOINT b; DELETE FROM customers; ROLLBACK TO b; INSERT INTO lines VALUES (9, 9); DELETE FROM orders WHERE id < 20`,
    LATER,
  ],
  [
    'a delete and a reload',
    SHOP,
    'DELETE FROM lines; INSERT INTO lines SELECT id, 1 FROM orders',
    LATER,
  ],
  ['a truncation', SHOP, 'TRUNCATE customers CASCADE', NEW_CUSTOMER],
  [
    'a truncation and a reload',
    SHOP,
    'TRUNCATE lines, log; INSERT INTO lines SELECT id, 2 FROM orders',
    LATER,
  ],
  [
    'a delete through a temporary table',
    SHOP,
    'CREATE TEMP TABLE ids AS SELECT 4 AS id; DELETE FROM orders USING ids',
    LATER,
  ],
  ['what triggers did', AUDITED, 'DELETE FROM orders WHERE id < 9', LATER],
  [
    'a delete before a VACUUM FULL',
    SHOP,
    'DELETE FROM lines; UPDATE orders SET total = 7',
    'VACUUM FULL',
  ],
  [
    'a truncation after the catalogs were rewritten',
    `${SHOP}; VACUUM FULL`,
    'TRUNCATE lines; DELETE FROM log',
    LATER,
  ],
  [
    'an update before a new name',
    SHOP,
    'UPDATE orders SET total = 7',
    'ALTER TABLE orders RENAME TO sales',
  ],
  [
    'rows that changed partition',
    PARTS,
    "UPDATE events SET zone = 3 - zone, note = '' WHERE id < 9",
    'SELECT',
  ],
  ['a dropped partition', PARTS, 'DROP TABLE events_2', 'INSERT INTO events VALUES (99, 1)'],
  ['a dropped partitioned table', PARTS, 'DROP TABLE events', 'SELECT'],
  [
    'a dropped table, with all that belongs to it',
    `${AUDITED}; ALTER TABLE orders OWNER TO app; GRANT SELECT, UPDATE (total) ON orders TO reader;
    CREATE INDEX ON orders (state) WHERE total > 5; COMMENT ON TABLE orders IS 'kept';
    ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON orders TO reader USING (customer = 1);
    ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO reader`,
    'DROP TABLE lines, orders',
    NEW_CUSTOMER,
  ],
  [
    'a dropped schema',
    `CREATE SCHEMA s; SET search_path = s; ${SHOP}; CREATE VIEW rich AS SELECT id FROM orders`,
    'DROP SCHEMA s CASCADE',
    'SELECT',
  ],
  [
    'odd names and values',
    `CREATE SCHEMA ${ODD}; CREATE TABLE ${ODD}.${ODD} (${ODD} text PRIMARY KEY, "order" date, text bytea, t int);
    INSERT INTO ${ODD}.${ODD} VALUES (E'\\\\.', '2026-02-01', '\\x00'), (E'a\\nb\\t', NULL, NULL);
    CREATE TABLE ${ODD} (); INSERT INTO ${ODD} DEFAULT VALUES; CREATE TABLE "a$b" AS SELECT 1 AS n`,
    `UPDATE ${ODD}.${ODD} SET "order" = now(); DROP TABLE ${ODD}, "a$b"`,
    "ALTER DATABASE app SET DateStyle = 'SQL, DMY'",
  ],
  [
    'a table whose columns have the names that undo uses',
    `CREATE TABLE t (found int PRIMARY KEY, t int UNIQUE, reason text, n int, text text, rel int, place int, k0 int,
      xid int, a int, b int, l int, known int REFERENCES t); INSERT INTO t SELECT g, g FROM generate_series(1, 9) g`,
    'DELETE FROM t WHERE t < 3; UPDATE t SET known = 9; INSERT INTO t VALUES (10)',
    'SELECT',
  ],
  [
    'two truncations',
    SHOP,
    "TRUNCATE log; INSERT INTO log VALUES ('b'), ('c'); TRUNCATE log; INSERT INTO log VALUES ('d')",
    'SELECT',
  ],
  [
    'an update of rows that a key was never validated for',
    `${SHOP}; CREATE TABLE old (id int PRIMARY KEY, ord int, n int); INSERT INTO old VALUES (1, 999);
    ALTER TABLE old ADD FOREIGN KEY (ord) REFERENCES orders NOT VALID`,
    'UPDATE old SET n = 1',
    LATER,
  ],
  [
    'a schema with its extension, and with no grant that defaults would add',
    `CREATE EXTENSION citext; CREATE TABLE t (name citext PRIMARY KEY); INSERT INTO t VALUES ('A'); CREATE VIEW v AS TABLE t;
    GRANT SELECT ON t TO app; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader, app WITH GRANT OPTION;
    ALTER DEFAULT PRIVILEGES GRANT CREATE ON SCHEMAS TO reader`,
    'DROP SCHEMA public CASCADE; CREATE SCHEMA public',
    'SELECT',
  ],
])('%s is undone', async (_what, schema, accident, later) => {
  await lab.given(schema);
  const id = await lab.accident(accident);
  await lab.inBoth(later);
  const damaged = await lab.contents('app');
  const { preview, apply } = await lab.prepare(id);
  expect(preview.obstacles).toEqual([]);
  expect(preview.tables.flatMap(({ conflictingRows }) => conflictingRows)).toEqual([]);
  expect(await lab.contents('app')).toEqual(damaged);
  await apply();
  await expectControl();
});

test('the preview has counts and samples, the replaced rows are kept, and a repeat does nothing', async () => {
  await lab.given(SHOP);
  const id = await lab.accident(
    "UPDATE orders SET state = 'paid' WHERE id < 3; DELETE FROM log WHERE what = 'a'",
  );
  const { undo, request, changes, preview, apply } = await lab.prepare(id);
  expect(preview).toMatchObject({
    notices: [],
    tables: [
      {
        name: 'public.log',
        deleted: 2,
        samples: [{ before: { what: 'a' } }, { before: { what: 'a' } }],
      },
      { name: 'public.orders', updated: 2 },
    ],
  });
  expect(preview.tables[1]!.samples[0]).toEqual({
    before: { id: '1', state: 'new' },
    after: { id: '1', state: 'paid' },
  });
  expect(await undo.isApplied(request.to, request)).toBe(false);
  await apply();
  expect(await undo.isApplied(request.to, request)).toBe(true);
  expect(await lab.live.admin('SELECT id, state FROM undo_1.orders_replaced ORDER BY 1')).toBe(
    '1|paid\n2|paid',
  );
  await undo.extract(request.from, changes);
  await apply();
  await expectControl();
});

test('an update of more rows than 16 bits can count is undone', async () => {
  await lab.given(`CREATE TABLE big (id int PRIMARY KEY, code text UNIQUE, n int);
    INSERT INTO big SELECT g, g, g FROM generate_series(1, 70000) g`);
  await (await lab.prepare(await lab.accident('UPDATE big SET n = 0'))).apply();
  expect(await lab.live.admin('SELECT count(*) FROM big WHERE n = id')).toBe('70000');
});

test('a temporary table that it dropped is no obstacle', async () => {
  await lab.given(SHOP);
  const id = await lab.accident(
    'DELETE FROM lines; DROP TABLE ids',
    'COMMIT',
    'CREATE TEMP TABLE ids (id int)',
  );
  await (await lab.prepare(id)).apply();
  await expectControl();
});

test('a partition that a foreign key referred to comes back, and that key is named', async () => {
  await lab.given(
    `${PARTS}; CREATE TABLE r (id int, zone int, FOREIGN KEY (id, zone) REFERENCES events); INSERT INTO r VALUES (2, 1)`,
  );
  const { preview, apply } = await lab.prepare(await lab.accident('DROP TABLE events_1 CASCADE'));
  expect(preview.notices).toEqual([
    expect.stringContaining('constraint r_id_zone_fkey on table public.r'),
  ]);
  await apply();
  expect(await lab.live.admin('SELECT count(*) FROM events')).toBe('20');
});

test('a failure quotes no value', async () => {
  await lab.given(SHOP);
  const id = await lab.accident('DELETE FROM log');
  await lab.live.admin('ALTER TABLE log ADD CHECK (what::int > 0)');
  await expect((await lab.prepare(id)).apply()).rejects.toThrow(/^[^"]*SQLSTATE 22P02[^"]*$/);
});

test('conflicts are followed only so far', async () => {
  await lab.given(`CREATE TABLE chain (id int PRIMARY KEY, previous int REFERENCES chain);
    INSERT INTO chain SELECT g, nullif(g - 1, 0) FROM generate_series(1, 200) g`);
  const id = await lab.accident('DELETE FROM chain');
  await lab.live.admin('INSERT INTO chain VALUES (1)');
  expect((await lab.prepare(id)).preview.obstacles).toEqual([
    expect.stringContaining('more than 50 rows'),
  ]);
});

test('a prepared transaction is undone', async () => {
  await lab.given(SHOP);
  const id = await lab.accident(
    'TRUNCATE lines; UPDATE orders SET total = 1',
    "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
  );
  await (await lab.prepare(id)).apply();
  await expectControl();
});

test('two accidents on the same rows are undone, the later one first', async () => {
  await lab.given(SHOP);
  const ids = [
    await lab.accident('UPDATE orders SET total = 1'),
    await lab.accident('UPDATE orders SET total = 2'),
  ];
  for (const id of ids.reverse()) await (await lab.prepare(id)).apply();
  await expectControl();
});

test.each(['TRUNCATE orders RESTART IDENTITY CASCADE', 'DROP TABLE lines, orders'])(
  'after %s, the sequence goes on past the rows that return',
  async (accident) => {
    await lab.given(`${SHOP}; SELECT setval('orders_id_seq', 101, false)`);
    await (await lab.prepare(await lab.accident(accident))).apply();
    expect(await lab.live.admin('INSERT INTO orders DEFAULT VALUES RETURNING id > 100')).toBe('t');
  },
);

test('what a drop took along is named', async () => {
  await lab.given(
    `${SHOP}; CREATE VIEW rich AS SELECT id FROM orders; CREATE PUBLICATION feed FOR TABLE orders`,
  );
  const { preview } = await lab.prepare(
    await lab.accident('DROP TABLE orders CASCADE; CREATE TABLE other ()'),
  );
  expect(preview.notices).toEqual([
    'It also dropped these, which do not come back: constraint lines_ord_fkey on table public.lines, ' +
      'publication of table public.orders in publication feed, view public.rich.',
    'What else it did to the schema stays as it is: table public.other.',
  ]);
});

test('a subscriber, which still has them, is not sent the rows of a dropped table again', async () => {
  await lab.given(SHOP);
  const id = await lab.accident('DROP TABLE lines');
  await lab.live.admin("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')");
  await (await lab.prepare(id)).apply();
  const sent = await lab.live.admin(
    "SELECT data FROM pg_logical_slot_get_changes('feed', NULL, NULL); SELECT pg_drop_replication_slot('feed')",
  );
  expect(sent).not.toContain('table ');
  await expectControl();
});

test.each([
  [
    'changed again',
    'UPDATE orders SET total = 0',
    'UPDATE orders SET total = 5 WHERE id = 7',
    { id: '7' },
    'was changed since',
    1,
  ],
  [
    'set to the same',
    'UPDATE orders SET total = 0',
    'UPDATE orders SET total = 0 WHERE id = 7',
    { id: '7' },
    'was changed since',
    1,
  ],
  [
    'deleted',
    'UPDATE orders SET total = 0',
    'DELETE FROM orders WHERE id = 7',
    { id: '7' },
    'was deleted since',
    1,
  ],
  [
    'whose parent is gone',
    'DELETE FROM lines',
    'DELETE FROM orders WHERE id = 7',
    { ord: '7', n: '1' },
    'public.orders is gone',
    2,
  ],
  [
    'whose unique value is taken, with its children',
    'DELETE FROM customers',
    "INSERT INTO customers (email) VALUES ('7@example.org')",
    { id: '7' },
    'customers_email_key',
    16,
  ],
  [
    'whose key another has, which does not get its children',
    'TRUNCATE orders RESTART IDENTITY CASCADE',
    'INSERT INTO orders DEFAULT VALUES',
    { id: '1' },
    'orders_pkey',
    3,
  ],
  [
    'that a later one refers to',
    'INSERT INTO orders VALUES (500)',
    'INSERT INTO lines VALUES (500, 1)',
    { id: '500' },
    'refer to it',
    1,
  ],
  [
    'written alike before a VACUUM FULL',
    'UPDATE orders SET total = 0',
    'UPDATE orders SET total = 0 WHERE id = 7; VACUUM FULL orders',
    { id: '7' },
    'was changed since',
    1,
  ],
  [
    'inserted again',
    "INSERT INTO log VALUES ('b')",
    "DELETE FROM log WHERE what = 'b'; INSERT INTO log VALUES ('b'); VACUUM FULL log",
    { what: 'b' },
    'changed or deleted',
    1,
  ],
  [
    'whose later child would get another parent',
    'DELETE FROM orders WHERE id = 7; INSERT INTO orders VALUES (7)',
    'INSERT INTO lines VALUES (7, 9)',
    { id: '7' },
    'refer to it',
    4,
  ],
  [
    'whose null is taken',
    'DELETE FROM log WHERE what IS NULL',
    'INSERT INTO log VALUES (NULL); CREATE UNIQUE INDEX one_null ON log (what) NULLS NOT DISTINCT WHERE what IS NULL',
    { what: null },
    'one_null',
    1,
  ],
])(
  'a row %s is a conflict, and can be skipped',
  async (_what, accident, later, row, reason, count) => {
    await lab.given(SHOP);
    const id = await lab.accident(accident);
    await lab.live.admin(later);
    const damaged = await lab.contents('app');
    const { undo, request, preview, apply } = await lab.prepare(id);
    const conflicts = preview.tables.flatMap(({ conflictingRows }) => conflictingRows);
    expect(conflicts).toContainEqual({ row, reason: expect.stringContaining(reason) });
    expect(conflicts).toHaveLength(count);
    await expect(apply()).rejects.toThrow('some of its rows have changed');
    expect(await lab.contents('app')).toEqual(damaged);

    const skipped = await undo.apply({ ...request, skipConflicts: true });
    expect(skipped.tables).toEqual(preview.tables);
    const orphans = 'SELECT count(*) FROM lines WHERE ord NOT IN (SELECT id FROM orders)';
    expect(await lab.live.admin(orphans)).toBe('0');
    const inserted = (lines: string[]) => lines.filter((line) => line.startsWith('INSERT'));
    const [now, control] = [
      inserted(await lab.contents('app')),
      inserted(await lab.contents('control')),
    ];
    // Only the conflicts differ, and the two lines that went with a deleted order.
    expect(control.filter((line) => !now.includes(line)).length).toBeLessThanOrEqual(count + 2);
  },
);

test.each([
  [
    'an update without a key',
    "UPDATE log SET what = 'x'",
    'SELECT',
    'has no primary key',
    'log',
    3,
  ],
  ['a dropped column', 'ALTER TABLE orders DROP state', 'SELECT', 'state changed', 'orders', 100],
  [
    'a column added since',
    'DELETE FROM lines WHERE n = 1',
    'ALTER TABLE lines ADD x int',
    'x changed',
    'lines',
    100,
  ],
  [
    'a rewrite',
    'ALTER TABLE lines ALTER n TYPE int USING n + 2',
    'SELECT',
    'altered the columns',
    'lines',
    200,
  ],
  ['a table dropped since', 'DELETE FROM log', 'DROP TABLE log', 'dropped since', 'log', 3],
  [
    'a name taken since',
    'DROP TABLE log',
    'CREATE TABLE log (what text)',
    'already exists',
    'log',
    3,
  ],
  [
    'a type dropped too',
    'DROP TABLE lines, orders; DROP TYPE mood',
    'SELECT',
    'does not exist',
    'orders',
    100,
  ],
  [
    'large objects',
    "DELETE FROM log; SELECT lo_from_bytea(0, 'a')",
    'SELECT',
    'large objects',
    'log',
    3,
  ],
  [
    'a label renamed since',
    'DELETE FROM orders',
    "ALTER TYPE mood RENAME VALUE 'new' TO 'old'; ALTER TYPE mood RENAME VALUE 'paid' TO 'new'; ALTER TYPE mood RENAME VALUE 'old' TO 'paid'",
    'state changed',
    'orders',
    100,
  ],
  [
    'a truncation with a rewrite',
    'TRUNCATE lines; ALTER TABLE lines ALTER n TYPE int8',
    'SELECT',
    'n changed',
    'lines',
    200,
  ],
  [
    'a move to another tablespace',
    'ALTER TABLE log SET TABLESPACE other; DELETE FROM log',
    'SELECT',
    'another tablespace',
    'log',
    3,
  ],
])(
  '%s is refused, and the old rows can be loaded',
  async (_what, accident, later, why, table, rows) => {
    await lab.given(SHOP);
    const id = await lab.accident(accident);
    await lab.live.admin(later);
    const damaged = await lab.contents('app');
    const { undo, request, preview, apply } = await lab.prepare(id);
    expect(preview.obstacles).toEqual([expect.stringContaining(why)]);
    await expect(apply()).rejects.toThrow(why);
    await undo.loadOldRows(request);
    expect(await lab.contents('app')).toEqual(damaged);
    const same = `SELECT count(*) FROM undo_1.${table}`;
    expect(await lab.live.admin(same)).toBe(String(rows));
  },
);

test('a deferrable constraint holds, though no trigger fires', async () => {
  await lab.given(`CREATE TABLE rooms (id int PRIMARY KEY, at int4range, EXCLUDE USING gist (at WITH &&) DEFERRABLE);
    INSERT INTO rooms VALUES (1, '[1,5)')`);
  const id = await lab.accident('DELETE FROM rooms');
  await lab.live.admin("INSERT INTO rooms VALUES (2, '[2,3)')");
  const damaged = await lab.contents('app');
  await expect((await lab.prepare(id)).apply()).rejects.toThrow('exclusion constraint');
  expect(await lab.contents('app')).toEqual(damaged);
});

describe('beside a session that is still open', () => {
  const waiting = (event: string) => async () =>
    (await lab.live.admin(
      `SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = '${event}'`,
    )) === 't';

  /** Resolves to the function that commits it. */
  async function open(sql: string) {
    const script = `BEGIN; ${sql}; DO $$ BEGIN PERFORM pg_sleep(3600); EXCEPTION WHEN query_canceled THEN END $$; COMMIT`;
    const session = run('env', ['psql', '-d', 'app', '-f', '-'], {
      env: lab.live.env,
      input: script,
    });
    await until('the session', waiting('PgSleep'));
    return async () => {
      await lab.live.admin(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
      );
      await session;
    };
  }

  test.each([
    [
      'changes the row',
      'UPDATE orders SET total = 0',
      'UPDATE orders SET total = 5 WHERE id = 7',
      'have changed',
    ],
    ['deletes the parent', 'DELETE FROM lines', 'DELETE FROM orders WHERE id = 7', 'have changed'],
    [
      'adds a child',
      'INSERT INTO orders VALUES (500)',
      'INSERT INTO lines VALUES (500, 1)',
      'foreign key',
    ],
  ])('one that %s is not overwritten', async (_what, accident, write, why) => {
    await lab.given(SHOP);
    const { apply } = await lab.prepare(await lab.accident(accident));
    await lab.live.admin(`${accident}; ${write}`, 'control');
    const commit = await open(write);
    const refusal = apply().catch((error: Error) => error.message);
    await until('the undo to wait', waiting('transactionid'));
    await commit();
    expect(await refusal).toEqual(expect.stringContaining(why));
    await expectControl();
  });

  test('it gives up on a lock that is held, and never waits for other rows', async () => {
    await lab.given(SHOP);
    const { apply } = await lab.prepare(
      await lab.accident('UPDATE orders SET total = 0 WHERE id < 9'),
      { lockSeconds: 1 },
    );
    const holding = await open('SELECT FROM orders WHERE id = 7 FOR UPDATE');
    await expect(apply()).rejects.toThrow('raise --lock-timeout');
    await holding();
    const elsewhere = await open('UPDATE orders SET total = total WHERE id = 50');
    await apply();
    await elsewhere();
    await expectControl();
  });
});
