import assert from 'node:assert/strict';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { Client, seconds } from '../../test/e2e/support/client';
import { recoverByHand } from './hand-written';
import { addOrders, ORDERS, SEGMENT_BYTES, SUMMARY, walSince } from './orders';

const DATABASE_BYTES = 2 ** 30;
const SEGMENTS = 64;
const UPDATED = 10_000;

const STATE = 'SELECT state FROM marker';

async function loadBase(shop: Shop): Promise<void> {
  await shop.sql(`CREATE TABLE marker AS SELECT 'good' AS state; ${ORDERS}`);
  const size = async (): Promise<number> =>
    Number(await shop.sql('SELECT pg_database_size(current_database())'));
  while ((await size()) < DATABASE_BYTES) await addOrders(shop);
  // Otherwise the first reading of each page would write it to the WAL, and double the segments.
  await shop.sql('VACUUM (FREEZE, ANALYZE) orders');
  await shop.archiveAll();
}

/**
 * Takes the backup, then updates rows, so that the database keeps its size while the WAL grows.
 * Resolves to what `SUMMARY` must now answer. Asking it would prune pages, and so write more WAL.
 */
async function backUpAndWrite(shop: Shop, start: string): Promise<string> {
  const [rows, sum] = (await shop.sql(SUMMARY)).split('|');
  await succeeding(shop.project.keelson('backup', ['orders']));
  let updated = 0;
  while ((await walSince(shop, start)) < SEGMENTS * SEGMENT_BYTES) {
    await shop.sql(`UPDATE orders SET amount = amount + 1
      WHERE id > ${updated} AND id <= ${updated + UPDATED}`);
    updated += UPDATED;
  }
  return `${rows}|${Number(sum) + updated}`;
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
    const start = await shop.sql('SELECT pg_current_wal_lsn()');
    const summary = await backUpAndWrite(shop, start);
    const target = await shop.now();
    await shop.sql("UPDATE marker SET state = 'bad'");
    const segments = Math.floor((await walSince(shop, start)) / SEGMENT_BYTES);
    await shop.archiveAll();

    const byHand = await recoverByHand(shop, target, SUMMARY);
    assert.equal(byHand.answer, summary, 'the hand-written recovery has other rows');
    const ours = await recoverByKeelson(shop, target);
    assert.equal(await shop.sql(SUMMARY), summary, 'the restore has other rows');
    return [
      {
        work: `switch 1 GiB and ${segments} segments, until read`,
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
