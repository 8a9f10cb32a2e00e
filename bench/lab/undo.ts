import assert from 'node:assert/strict';
import { seconds } from '../../test/e2e/support/client';
import { get, items, kubectl, tryKubectl } from '../../test/e2e/support/cluster';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { ObjectStore } from '../../upstream/kubernetes/objects';
import type { Figure } from '../figure';
import { recoverByHand } from './hand-written';
import { addOrders, ORDERS, SUMMARY, walSince } from './orders';

const WAL_BYTES = 2 * 2 ** 30;
const HALF = 500_000;

/** One process fetches them all, which is quicker than Barman's command for each. */
const FETCH_AND_COUNT = `
import os, subprocess, sys, tempfile
from barman.clients import cloud_backup_list
from barman.cloud import CloudBackupCatalog
from barman.cloud_providers import get_cloud_interface
os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"] = sys.stdin.read().split()
cloud = get_cloud_interface(cloud_backup_list.parse_arguments(["--endpoint-url", *sys.argv[1:3], "orders"]))
paths = CloudBackupCatalog(cloud, "orders").get_wal_paths()
names = sorted(name for name in paths if len(name) == 24 and name >= sys.argv[3])
with tempfile.TemporaryDirectory(dir="/var/lib/postgresql/data") as folder:
    for name in names:
        cloud.download_file(paths[name], folder + "/" + name, "gzip")
    subprocess.run(["pg_waldump", "--stats", "--path", folder, names[0], names[-1]], check=True)`;

const PEAK_KIB = `
import glob, re
print(max(int(re.search(r"VmHWM:\\s*(\\d+)", open(it).read())[1]) for it in glob.glob("/proc/[0-9]*/status")))`;

async function timed<T>(work: () => Promise<T>): Promise<[number, T]> {
  const started = seconds();
  const result = await work();
  return [seconds() - started, result];
}

/** In the instance's pod, since the lab's image of PostgreSQL has Barman too. */
async function fetchAndCount(shop: Shop, firstSegment: string): Promise<number> {
  const { spec } = (await get(shop.namespace, 'objectstore', 'orders')) as ObjectStore;
  const { endpointURL = '', destinationPath, s3Credentials: keys } = spec.configuration;
  const values: string[] = [];
  for (const { name = '', key = '' } of [keys?.accessKeyId ?? {}, keys?.secretAccessKey ?? {}] as {
    name?: string;
    key?: string;
  }[]) {
    const { data } = (await get(shop.namespace, 'secret', name)) as {
      data: Record<string, string>;
    };
    values.push(Buffer.from(data[key] ?? '', 'base64').toString());
  }
  const python = ['python3', '-c', FETCH_AND_COUNT, endpointURL, destinationPath, firstSegment];
  const exec = ['-n', shop.namespace, 'exec', '-i', 'orders-1', '-c', 'postgres', '--', ...python];
  const [taken, statistics] = await timed(() => kubectl(exec, values.join(' ')));
  assert.match(statistics, /^Heap /m);
  return taken;
}

function transactions(shop: Shop, ...flags: string[]): ReturnType<Shop['project']['keelson']> {
  return shop.project.keelson('transactions', ['orders', '--format', 'json', ...flags]);
}

/** In a run of its own, since asking takes time from it. */
async function peakMiB(shop: Shop, ...flags: string[]): Promise<number> {
  const running = transactions(shop, ...flags);
  let peak = 0;
  while (running.child.exitCode === null) {
    const [pod] = (await items(shop.namespace, 'pods', '-l', 'keelson.dev/task=wal')) as {
      metadata: { name: string };
    }[];
    const asked =
      pod &&
      (await tryKubectl([
        '-n',
        shop.namespace,
        'exec',
        pod.metadata.name,
        '--',
        'python3',
        '-c',
        PEAK_KIB,
      ]));
    peak = Math.max(peak, Number(asked?.stdout ?? 0) / 1024);
  }
  await succeeding(running);
  return peak;
}

export async function scanAndUndo(): Promise<Figure[]> {
  const shop = new Shop('bench-undo', { storage: '12Gi' });
  try {
    await shop.start();
    await shop.sql(ORDERS);
    const [start = '', segment = ''] = (
      await shop.sql('SELECT lsn, pg_walfile_name(lsn) FROM pg_current_wal_lsn() lsn')
    ).split('|');
    const since = await shop.now();
    let quarter = '';
    for (let written = 0; written < WAL_BYTES; written = await walSince(shop, start)) {
      if (written < WAL_BYTES / 4) quarter = await shop.now();
      await addOrders(shop);
    }
    await shop.archiveAll();
    const byWaldump = await fetchAndCount(shop, segment);
    const [scan] = await timed(() => succeeding(transactions(shop, '--since', since)));
    const [few, all] = [
      await peakMiB(shop, '--since', since, '--until', quarter),
      await peakMiB(shop, '--since', since),
    ];

    const [summary, target] = [await shop.sql(SUMMARY), await shop.now()];
    await shop.sql(`BEGIN; DELETE FROM orders WHERE id <= ${HALF};
      UPDATE orders SET amount = 0 WHERE id BETWEEN ${HALF + 1} AND ${2 * HALF}; COMMIT`);
    await shop.archiveAll();
    const listed = JSON.parse((await succeeding(transactions(shop, '--since', target))).stdout) as {
      transactions: { id: string; tables: { deleted: number; updated: number }[] }[];
    };
    const [{ id = '', tables: [table] = [] } = {}] = listed.transactions;
    assert.deepEqual([table?.deleted, table?.updated], [HALF, HALF]);
    const byHand = await recoverByHand(shop, { targetTime: target }, SUMMARY);
    assert.equal(byHand.answer, summary, 'the hand-written recovery has other rows');
    const [undo] = await timed(() =>
      succeeding(shop.project.keelson('undo', ['orders', id, '--yes'])),
    );
    assert.equal(await shop.sql(SUMMARY), summary, 'the undo left other rows');
    return [
      {
        work: 'list the transactions in 2 GiB of WAL',
        seconds: scan,
        beside: { what: 'fetching it, and pg_waldump --stats', seconds: byWaldump },
        atMost: 2,
        memory: { peakMiB: all, belowMiB: Math.ceil(1.25 * few) },
        remark: `one run each; a quarter of the WAL took ${Math.ceil(few)} MiB`,
      },
      {
        work: 'undo a million rows after that WAL',
        seconds: undo,
        beside: { what: 'a hand-written recovery, until Ready', seconds: byHand.seconds },
        atMost: 1.5,
        remark: `one run each; half deleted and half updated; count and sum are ${summary} again`,
      },
    ];
  } finally {
    await shop.remove();
  }
}
