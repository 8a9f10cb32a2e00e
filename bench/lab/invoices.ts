// Rows like an application's: keys, a time, a UUID, prose and JSON, under three indexes.
import type { Shop } from '../../test/e2e/support/shop';
import { walSince } from './orders';

/** With its share of the indexes. */
const ROW_BYTES = 450;
const BATCH = 250_000;
const UPDATED = 10_000;

const INVOICES = `CREATE TABLE invoices (id bigint, customer int, created timestamptz, status text,
    amount int, reference uuid, note text, details jsonb) WITH (autovacuum_enabled = off);
  CREATE TABLE prose AS SELECT string_agg(substr(translate(md5(word::text), '0123456789', 'etaoinshrl'),
    1, 2 + word % 8), ' ')::bytea AS words
  FROM (SELECT (3000 ^ random())::int AS word FROM generate_series(1, 200000)) drawn`;

const INDEXES = `ALTER TABLE invoices ADD PRIMARY KEY (id);
  CREATE INDEX ON invoices (customer); CREATE UNIQUE INDEX ON invoices (reference)`;

export const SUMMARY = 'SELECT count(*), coalesce(sum(amount), 0) FROM invoices';

const rowsFrom = (first: number): string => `INSERT INTO invoices
  WITH text AS MATERIALIZED (SELECT words || '' AS words FROM prose)
  SELECT n, random() * 1e6, '2020-01-01'::timestamptz + (n + random()) * interval '3 s',
    (ARRAY['open', 'paid', 'paid', 'overdue'])[1 + random() * 3], random() * 1e5, md5(n::text)::uuid,
    encode(substr(words, (random() * 900000)::int, 100 + n % 200), 'escape'),
    jsonb_build_object('currency', 'EUR', 'items', 1 + n % 7, 'channel', 'web', 'vat', n % 3 * 10)
  FROM text, generate_series(${first}, ${first + BATCH - 1}) n`;

export async function loadInvoices(shop: Shop, bytes: number): Promise<void> {
  await shop.sql(INVOICES);
  for (let rows = 0; rows * ROW_BYTES < bytes; rows += BATCH) {
    await shop.sql(rowsFrom(rows));
    // As autovacuum would, but before a checkpoint, after which it writes every page to the WAL.
    await shop.sql('VACUUM FREEZE invoices');
  }
  await shop.sql(INDEXES);
}

/** Writes that much WAL. Resolves to how much it has added to the sum of `SUMMARY`. */
export async function updateInvoices(shop: Pick<Shop, 'sql'>, walBytes: number): Promise<number> {
  const start = await shop.sql('SELECT pg_current_wal_lsn()');
  let updated = 0;
  for (; (await walSince(shop, start)) < walBytes; updated += UPDATED)
    await shop.sql(
      `UPDATE invoices SET amount = amount + 1 WHERE id >= ${updated} AND id < ${updated + UPDATED}`,
    );
  return updated;
}
