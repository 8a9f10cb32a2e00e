// One database, backed up and restored by Keelson and by hand.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { Client, seconds } from '../../test/e2e/support/client';
import { items } from '../../test/e2e/support/cluster';
import type { Shop } from '../../test/e2e/support/shop';
import { type Running, succeeding } from '../../test/support/process';
import type { Backup } from '../../upstream/kubernetes/objects';
import { median } from '../local/side-by-side';
import { recoverByHand } from './hand-written';
import { loadInvoices, SUMMARY, updateInvoices } from './invoices';

const STATE = 'SELECT state FROM marker';

export interface Size {
  readonly bytes: number;
  readonly walBytes: number;
  readonly runs: number;
}

/** Times are in seconds, and those of restores are medians. */
export interface Measured {
  readonly gzipBackup: number;
  readonly backup: number;
  readonly byHand: number;
  readonly restore: number;
  readonly silence: number;
  readonly peakMiB: number;
  readonly remark: string;
}

/** Turns backups on only now, so that the WAL which loaded the rows is not archived. */
async function backUpWithGzip(shop: Shop): Promise<{ id: string; seconds: number }> {
  shop.orders.backup = { store: 'main', data: { compression: 'gzip' } };
  shop.save();
  await shop.project.up();
  const [{ metadata, status }] = (await items(shop.namespace, 'backups')) as [
    Backup & { status: { backupId: string; startedAt: string; stoppedAt: string } },
  ];
  assert.ok(status.backupId, `${metadata.name} has not completed`);
  const taken = Date.parse(status.stoppedAt) - Date.parse(status.startedAt);
  return { id: status.backupId, seconds: taken / 1000 };
}

async function backUp(shop: Shop): Promise<number> {
  shop.orders.backup = { store: 'main' };
  shop.save();
  await shop.project.up();
  const started = seconds();
  await succeeding(shop.project.keelson('backup', ['orders']));
  return seconds() - started;
}

/** The kernel forgets the peak when the process ends, so it is read until then. */
async function peakMiBOf(running: Running): Promise<number> {
  let peak = 0;
  const read = async (): Promise<void> => {
    const status = await fs.promises.readFile(`/proc/${running.child.pid}/status`, 'utf8');
    peak = Math.max(peak, Number(/^VmHWM:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024);
  };
  const timer = setInterval(() => void read().catch(() => undefined), 500);
  await succeeding(running).finally(() => clearInterval(timer));
  return peak;
}

type Restored = Pick<Measured, 'restore' | 'silence' | 'peakMiB'>;

/** Restores under a client. The time ends when that client reads the restored row. */
async function restore(shop: Shop, target: string, id: string): Promise<Restored> {
  await shop.sql("UPDATE marker SET state = 'bad'");
  const client = new Client(shop.namespace, 'deploy/api', STATE);
  await client.hears('bad');
  const flags = ['--yes', '--to', target, '--from', 'orders', '--id', id];
  const started = seconds();
  const peakMiB = await peakMiBOf(shop.project.keelson('restore', ['orders', ...flags]));
  const { at } = await client.hears('good');
  shop.append({ id, to: { time: target }, from: 'orders' });
  return { restore: at - started, silence: await client.longestSilence(), peakMiB };
}

/** The shop must start without backups. */
export async function backUpAndRestore(shop: Shop, size: Size): Promise<Measured> {
  await shop.sql("CREATE TABLE marker AS SELECT 'good' AS state");
  await loadInvoices(shop, size.bytes);
  const [rows, sum] = (await shop.sql(SUMMARY)).split('|');
  const gzip = await backUpWithGzip(shop);
  const backup = await backUp(shop);
  // Asking the source again would prune pages, and so write more WAL.
  const summary = `${rows}|${Number(sum) + (await updateInvoices(shop, size.walBytes))}`;
  const target = await shop.now();
  await shop.sql("UPDATE marker SET state = 'bad'");
  await shop.archiveAll();

  const byHand: number[] = [];
  for (let run = 0; run < size.runs; run++) {
    const recovered = await recoverByHand(shop, { targetTime: target, backupID: gzip.id }, SUMMARY);
    assert.equal(recovered.answer, summary, 'the hand-written recovery has other rows');
    byHand.push(recovered.seconds);
  }
  const ours: Restored[] = [];
  for (let run = 0; run < size.runs; run++) {
    ours.push(await restore(shop, target, `run-${run}`));
    assert.equal(await shop.sql(SUMMARY), summary, 'the restore has other rows');
  }
  const of = (key: keyof Restored): number => median(ours.map((run) => run[key]));
  const all = (times: number[]): string => times.map((time) => time.toFixed(1)).join(', ');
  return {
    ...{ gzipBackup: gzip.seconds, backup, byHand: median(byHand) },
    ...{ restore: of('restore'), silence: of('silence'), peakMiB: of('peakMiB') },
    remark: `${all(ours.map((run) => run.restore))} s beside ${all(byHand)} s; count and sum ${summary}`,
  };
}
