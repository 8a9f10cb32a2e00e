import { Shop } from '../../test/e2e/support/shop';
import type { Figure } from '../figure';
import { withPgBackRest } from './pgbackrest';
import { backUpAndRestore, type Measured, type Size } from './restore';

const GIB = 2 ** 30;
const TINY: Size = { bytes: 0, walBytes: 0, runs: 3 };
const SMALL: Size = { bytes: GIB, walBytes: GIB / 5, runs: 3 };
const LARGE: Size = { bytes: 10 * GIB, walBytes: 2 * GIB, runs: 1 };

async function inShop<T>(name: string, work: (shop: Shop) => Promise<T>): Promise<T> {
  const shop = new Shop(`bench-${name}`, { storage: '20Gi', backup: false });
  try {
    await shop.start();
    return await work(shop);
  } finally {
    await shop.remove();
  }
}

function besideHand(what: string, { restore, byHand, remark }: Measured, atMost: number): Figure {
  const beside = { what: 'a hand-written recovery, until Ready', seconds: byHand };
  return { work: `restore ${what}, until read`, seconds: restore, beside, atMost, remark };
}

export async function tinyDatabase(): Promise<Figure[]> {
  const tiny = await inShop('tiny', (shop) => backUpAndRestore(shop, TINY));
  return [
    besideHand('a tiny database', tiny, 1),
    { work: 'clients unanswered in that switch', seconds: tiny.silence, atMost: 5 },
  ];
}

export async function largeDatabase(): Promise<Figure[]> {
  const small = await inShop('small', (shop) => backUpAndRestore(shop, SMALL));
  const [large, peer] = await inShop('large', async (shop) => {
    const measured = await backUpAndRestore(shop, LARGE);
    return [measured, await withPgBackRest(shop, LARGE.walBytes)] as const;
  });
  const backup = { work: 'back up 10 GiB', seconds: large.backup };
  const restore = { work: 'restore 10 GiB, until read', seconds: large.restore };
  return [
    { ...backup, beside: { what: 'with gzip', seconds: large.gzipBackup }, atMost: 1 / 8 },
    { ...backup, beside: { what: peer.version, seconds: peer.backup }, atMost: 1.5 },
    { ...restore, beside: { what: peer.version, seconds: peer.restore }, atMost: 1.5 },
    besideHand('10 GiB', large, 0.5),
    {
      ...restore,
      beside: { what: 'the same at 1 GiB', seconds: small.restore },
      atMost: 10,
      memory: { peakMiB: large.peakMiB, belowMiB: Math.ceil(1.25 * small.peakMiB) },
      remark: `at 1 GiB, in ${Math.ceil(small.peakMiB)} MiB: ${small.remark}`,
    },
  ];
}
