import assert from 'node:assert/strict';
import type { DrillRecord } from '../../operations/records/format';
import { seconds } from '../../test/e2e/support/client';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { addOrders, ORDERS } from './orders';

const DATA_BYTES = 5 * 2 ** 30;

/** The window leaves out the WAL that loaded the rows, which is no part of checking their pages. */
async function timedDrill(shop: Shop, physicalChecks: boolean): Promise<[number, DrillRecord]> {
  shop.orders.drill = { window: '1s', physicalChecks };
  shop.save();
  const started = seconds();
  const drill = shop.project.keelson('drill', ['orders', '--format', 'json']);
  const { drills } = JSON.parse((await succeeding(drill)).stdout) as { drills: [DrillRecord] };
  assert.equal(drills.length, 1);
  return [seconds() - started, drills[0]];
}

export async function physicalChecks(): Promise<Figure[]> {
  const shop = new Shop('bench-drill', {
    storage: '16Gi',
    drill: { window: '1s' },
  });
  try {
    await shop.start();
    await shop.sql(`${ORDERS}; CREATE INDEX ON orders (customer)`);
    const size = 'SELECT pg_database_size(current_database())';
    while (Number(await shop.sql(size)) < DATA_BYTES) {
      await addOrders(shop);
      // As autovacuum would, but before a checkpoint, after which it writes every page to the WAL.
      await shop.sql('VACUUM orders');
    }
    await shop.archiveAll();
    await succeeding(shop.project.keelson('backup', ['orders']));
    const [without] = await timedDrill(shop, false);
    const [checked, { outcome, checkSeconds, bytes = 0 }] = await timedDrill(shop, true);
    assert.equal(outcome, 'passed');
    assert.ok(bytes >= DATA_BYTES, 'the backup is smaller than the database');
    return [
      {
        work: 'drill 5 GiB, with the physical checks',
        seconds: checked,
        beside: { what: 'the same drill without them', seconds: without },
        atMost: 1.5,
        remark: `one run each; one table with two indexes; reading the pages took ${checkSeconds} s`,
      },
    ];
  } finally {
    await shop.remove();
  }
}
