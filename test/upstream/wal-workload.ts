// The transactions in the WAL fixtures, and what must be listed for them.
const table = (name: string, some: object) => ({
  ...{ name, inserted: 0, updated: 0, deleted: 0, truncated: false, dropped: false },
  ...some,
});

/** Made before a fixture begins, which leaves the names only in page images. */
export const SCHEMA = `
  CREATE TABLE invoices (id int PRIMARY KEY, note text);
  CREATE TABLE events (id int, zone int) PARTITION BY LIST (zone);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
  CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
  CREATE SCHEMA "Old"; CREATE TABLE "Old"."Notes" (note text); CREATE TABLE log (n int, gone int);
  INSERT INTO invoices SELECT generate_series(1, 100);
  INSERT INTO events SELECT g, g % 2 + 1 FROM generate_series(1, 20) g;
  INSERT INTO log VALUES (1), (2), (3)`;

export const WORKLOAD = `
  BEGIN;
  DELETE FROM invoices WHERE id <= 30;
  SAVEPOINT kept; DELETE FROM invoices WHERE id <= 40; RELEASE kept;
  SAVEPOINT lost; DELETE FROM invoices; ROLLBACK TO lost;
  UPDATE invoices SET note = repeat('x', 400000) WHERE id = 100;
  COMMIT;
  BEGIN; DELETE FROM invoices; ROLLBACK;
  UPDATE events SET zone = 2 WHERE zone = 1;
  BEGIN; DELETE FROM invoices WHERE id < 46; CREATE TABLE passing (n int); DROP TABLE passing;
  PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p';
  COPY invoices (id) FROM STDIN;\n201\n202\n\\.
  CREATE TEMPORARY TABLE scratch AS SELECT 1; TRUNCATE scratch; DROP TABLE scratch;
  VACUUM FULL invoices;
  ALTER TABLE log ALTER n TYPE bigint;
  ALTER TABLE log DROP gone;
  TRUNCATE log;
  DROP SCHEMA "Old" CASCADE;
  BEGIN; DROP TABLE invoices, log; DROP TABLE events; COMMIT`;

const partitions = (...both: object[]) =>
  both.map((some, at) => table(`public.events_${at + 1}`, some));

export const LISTED = [
  [
    table('public.events', {
      dropped: true,
      partitions: partitions({ dropped: true }, { dropped: true }),
    }),
    table('public.invoices', { dropped: true }),
    table('public.log', { dropped: true }),
  ],
  [table('"Old"."Notes"', { dropped: true })],
  [table('public.log', { truncated: true })],
  [table('public.log', { droppedColumns: ['gone'] })],
  [table('public.invoices', { deleted: 40, updated: 1 })],
  [
    table('public.events', {
      updated: 10,
      partitions: partitions({ deleted: 10 }, { inserted: 10 }),
    }),
  ],
  [table('public.invoices', { deleted: 5 })],
  [table('public.log', { updated: 3 })],
  [table('public.invoices', { inserted: 2 })],
];

/** Each major's fixture compresses its page images in another way. */
export const COMPRESSION: Record<number, string> = {
  13: 'on',
  14: 'off',
  15: 'pglz',
  16: 'off',
  17: 'lz4',
  18: 'zstd',
};
