import type { Shop } from '../../test/e2e/support/shop';

const BATCH = 100_000;
export const ORDERS = `CREATE TABLE orders (id bigserial PRIMARY KEY, customer int, amount int, note text)
  WITH (autovacuum_enabled = off)`;
export const SUMMARY = 'SELECT count(*), sum(amount) FROM orders';

/** Rows with a key, an index and text that compresses about as well as an application's. */
export function addOrders(shop: Shop): Promise<string> {
  return shop.sql(`INSERT INTO orders (customer, amount, note)
    SELECT random() * 1e6, random() * 1e4, md5(random()::text) || repeat(md5(n::text), 8)
    FROM generate_series(1, ${BATCH}) n`);
}

export async function walSince(shop: Pick<Shop, 'sql'>, start: string): Promise<number> {
  return Number(await shop.sql(`SELECT pg_current_wal_lsn() - '${start}'`));
}
