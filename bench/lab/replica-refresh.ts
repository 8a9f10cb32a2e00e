import { startAnalyst } from '../../test/e2e/support/analyst';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { Client } from '../../test/e2e/support/client';

const ANALYTICS = 'bench-refresh-analytics';
const SYNC = 'bench-refresh-sync';
const NEVER_DUE = '0 0 29 2 *';

export async function refresh(): Promise<Figure[]> {
  const shop = new Shop('bench-refresh');
  const { environment, project } = shop;
  const backUp = async (sql: string): Promise<void> => {
    await shop.sql(sql);
    await succeeding(project.keelson('backup', ['orders']));
  };
  try {
    await shop.start();
    await backUp("CREATE TABLE marker AS SELECT 'stale' AS state");
    environment.sync = { namespace: SYNC };
    environment.replicas = {
      warehouse: {
        namespace: ANALYTICS,
        intent: 'analytics-dbt',
        source: { database: 'orders' },
        schedule: NEVER_DUE,
        // So that the old copy's removal falls within the measurement.
        grace: '0',
      },
    };
    shop.save();
    await project.up();
    await startAnalyst(ANALYTICS, 'warehouse');
    await backUp("UPDATE marker SET state = 'fresh'");

    const client = new Client(ANALYTICS, 'client', 'SELECT state FROM public.marker');
    await client.hears('stale');
    await succeeding(project.keelson('sync', ['warehouse', '--now']));
    await client.hears('fresh');
    const seconds = await client.longestSilence();
    return [{ work: 'clients unanswered in a replica refresh', seconds, atMost: 5 }];
  } finally {
    await shop.remove(ANALYTICS, SYNC);
  }
}
