import assert from 'node:assert/strict';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { Client, seconds } from './client';
import { recoverByHand } from './hand-written';

const DATABASE_BYTES = 2 ** 30;
const SEGMENTS = 64;
const SEGMENT_BYTES = 16 * 2 ** 20;
const BATCH = 100_000;
const UPDATED = 10_000;

const STATE = 'SELECT state FROM marker';
const SUMMARY = 'SELECT count(*), sum(amount) FROM orders';

/** Rows with a key, an index and text that compresses about as well as an application's. */
function addOrders(shop: Shop): Promise<string> {
  return shop.sql(`INSERT INTO orders (customer, amount, note)
    SELECT random() * 1e6, random() * 1e4, md5(random()::text) || repeat(md5(n::text), 8)
    FROM generate_series(1, ${BATCH}) n`);
}

async function loadBase(shop: Shop): Promise<void> {
  await shop.sql(`CREATE TABLE marker AS SELECT 'good' AS state;
    CREATE TABLE orders (id bigserial PRIMARY KEY, customer int, amount int, note text)
    WITH (autovacuum_enabled = off)`);
  const size = async (): Promise<number> =>
    Number(await shop.sql('SELECT pg_database_size(current_database())'));
  while ((await size()) < DATABASE_BYTES) await addOrders(shop);
  // Otherwise the first reading of each page would write it to the WAL, and double the segments.
  await shop.sql('VACUUM (FREEZE, ANALYZE) orders');
  await shop.archiveAll();
}

/** Takes the backup, then updates rows, so that the database keeps its size while WAL grows. */
async function backUpAndWrite(shop: Shop): Promise<void> {
  const start = await shop.sql('SELECT pg_current_wal_lsn()');
  await succeeding(shop.project.keelson('backup', ['orders']));
  const written = async (): Promise<number> =>
    Number(await shop.sql(`SELECT pg_current_wal_lsn() - '${start}'`));
  for (let from = 0; (await written()) < SEGMENTS * SEGMENT_BYTES; from += UPDATED) {
    await shop.sql(`UPDATE orders SET amount = amount + 1
      WHERE id > ${from} AND id <= ${from + UPDATED}`);
  }
}

/** Restores under a client. The time ends when that client reads the restored row. */
async function recoverByKeelson(
  shop: Shop,
  target: string,
): Promise<{ seconds: number; silence: number }> {
  const client = new Client(shop.namespace, 'deploy/api', STATE);
  await client.hears('bad');
  const started = seconds();
  await shop.restore('--to', target);
  const { at } = await client.hears('good');
  return { seconds: at - started, silence: await client.longestSilence() };
}

export async function switchRestore(): Promise<Figure[]> {
  const shop = new Shop('bench-switch', { storage: '5Gi' });
  try {
    await shop.start();
    await loadBase(shop);
    await backUpAndWrite(shop);
    const target = await shop.now();
    const summary = await shop.sql(SUMMARY);
    await shop.sql("UPDATE marker SET state = 'bad'");
    await shop.archiveAll();

    const byHand = await recoverByHand(shop, target, SUMMARY);
    assert.equal(byHand.answer, summary, 'the hand-written recovery has other rows');
    const ours = await recoverByKeelson(shop, target);
    assert.equal(await shop.sql(SUMMARY), summary, 'the restore has other rows');
    return [
      {
        work: `switch 1 GiB and ${SEGMENTS} segments, until read`,
        seconds: ours.seconds,
        beside: { what: 'a hand-written recovery, until Ready', seconds: byHand.seconds },
        atMost: 1,
        remark: `one run each; both have the source's count and sum, ${summary}`,
      },
      { work: 'clients unanswered in that switch', seconds: ours.silence, atMost: 5 },
    ];
  } finally {
    await shop.remove();
  }
}
