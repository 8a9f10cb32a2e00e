import { succeeding } from '../../support/process';
import { Writer } from './client';
import { eventually, IN_LAB, items } from './cluster';
import type { Shop } from './shop';

/** Its volumes have a size limit, and can be expanded. */
export const SIZED = 'lab-sized';
export const describeInLab = IN_LAB ? describe : describe.skip;

/** The operator's defaults keep more WAL than these small volumes hold. */
export const LITTLE_WAL = { wal_keep_size: '16MB', min_wal_size: '32MB', max_wal_size: '64MB' };

export async function asSuperuser({ project }: Shop, ...statements: string[]): Promise<string> {
  const commands = statements.flatMap((sql) => ['-c', sql]);
  const psql = project.keelson('psql', ['orders', '--superuser', '--', '-At', ...commands]);
  return (await succeeding(psql)).stdout.trim();
}

/** Such as `512Mi lab-sized`, for each claim of a Cluster that is not being deleted. */
export async function disksOf({ namespace }: Shop, cluster = 'orders'): Promise<string[]> {
  return (await items(namespace, 'pvc', '-l', `cnpg.io/cluster=${cluster}`))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ spec, status }) => `${status.capacity?.storage} ${spec.storageClassName}`);
}

/** Fails if a commit that was acknowledged before, during or after the work is missing. */
export async function underWriter(shop: Shop, work: () => Promise<unknown>): Promise<void> {
  const writer = new Writer(shop);
  let silence: number;
  try {
    await eventually('the writer commits', () => writer.answers.length > 5);
    await work();
    silence = await writer.longestSilence();
  } finally {
    await writer.stop();
  }
  expect(await writer.lost()).toEqual([]);
  console.log(`${writer.answers.length} commits, none lost; longest wait ${silence.toFixed(1)} s`);
}
