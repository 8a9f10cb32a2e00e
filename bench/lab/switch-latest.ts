import assert from 'node:assert/strict';
import { Client, Writer } from '../../test/e2e/support/client';
import { Shop } from '../../test/e2e/support/shop';
import type { Figure } from '../figure';

/** About 1 MB of WAL a statement. */
const LOAD = `INSERT INTO orders SELECT n, md5(random()::text) || repeat(md5(n::text), 8)
  FROM generate_series(1, 3000) n`;

export async function switchToLatest(): Promise<Figure[]> {
  const shop = new Shop('bench-latest', { instances: 3, storage: '5Gi' });
  try {
    await shop.start();
    await shop.sql(`CREATE TABLE orders (n int, note text); ${Writer.TABLE}`);
    const position = "SELECT pg_current_wal_lsn() - '0/0'";
    const start = Number(await shop.sql(position));
    const load = new Client(shop.namespace, 'deploy/api', `${LOAD}; SELECT 'loaded'`);
    const writer = new Writer(shop);
    await load.hears('loaded');
    await shop.restore('--to', 'latest');
    await load.longestSilence();
    const seconds = await writer.longestSilence();
    assert.deepEqual(await writer.lost(), [], 'acknowledged commits are missing');
    const written = Math.round((Number(await shop.sql(position)) - start) / 2 ** 20);
    return [
      {
        work: 'writes unanswered in a switch to latest',
        seconds,
        atMost: 15,
        remark: `three instances, ${written} MiB of WAL meanwhile; none of ${writer.answers.length} commits lost`,
      },
    ];
  } finally {
    await shop.remove();
  }
}
