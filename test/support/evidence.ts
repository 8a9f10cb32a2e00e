// Made-up records, and the evidence that they give.
import { assess, type Gathered, worstFirst } from '../../operations/evidence/assess';
import type { Evidence, Holdings } from '../../operations/evidence/format';
import type { DrillRecord, StoredRecord } from '../../operations/records/format';
import { check, type Check, outcomeOf } from '../../operations/session/checks';

export const HOUR = 3600;
const NOW = Date.parse('2026-03-01T12:00:00Z');
export const daysAgo = (days: number): string => new Date(NOW - days * 86_400_000).toISOString();
export const PERIOD = { since: daysAgo(90), until: daysAgo(0) };
const OBJECTIVES = { recoveryPoint: 300, recoveryTime: 900 };

export const SOUND = [
  check('recovery', 'passed', 'replayed 214 segments'),
  check('amcheck', 'passed', '412 tables and 903 indexes in 2 databases'),
  check('checksums', 'passed', '655,360 pages'),
  check('collations', 'passed', 'all 3 match'),
  check('wal', 'passed', '214 segments'),
];
export const CORRUPT = SOUND.with(
  1,
  check('amcheck', 'failed', 'index public.invoices_pkey in orders is corrupt'),
);
export const NO_CHECKSUMS = SOUND.with(
  2,
  check('checksums', 'not-possible', 'the database has no data checksums'),
);

const backupOf = (days: number): string => daysAgo(days).slice(0, 19).replace(/[-:]/g, '');

/** One that ended so many days ago. */
export function drill(days: number, checks: Check[] = SOUND, more: object = {}): DrillRecord {
  return {
    ...{ version: 1, kind: 'drill', id: `drill-${days}`, replica: 'orders-drill' },
    ...{ startedAt: daysAgo(days + 0.01), endedAt: daysAgo(days) },
    ...{ archive: 'orders', backup: backupOf(days + 0.125), target: 'latest' },
    ...{ outcome: outcomeOf(checks), checks, objectives: OBJECTIVES },
    reached: { lsn: '2F/312E030', time: daysAgo(days + 0.012) },
    ...{ restoreSeconds: 400, recoveryPointSeconds: 62 },
    ...more,
  };
}

export function restore(days: number, more: object = {}): StoredRecord {
  return {
    ...{ version: 1, kind: 'restore', id: 'restore-1', outcome: 'finished', mode: 'switch' },
    ...{ startedAt: daysAgo(days + 0.007), endedAt: daysAgo(days), checks: [] },
    ...{ archive: 'orders', backup: backupOf(days + 0.3) },
    request: `switch from orders to ${daysAgo(days + 0.02)}`,
    ...more,
  };
}

/** Thirty nightly backups, with a hole in the WAL after the one of `holeAfter` days ago. */
export function nightly(name = 'orders', holeAfter?: number): Holdings {
  const backups = Array.from({ length: 30 }, (_, index) => 29.375 - index).map((days) => ({
    ...{ id: backupOf(days), major: 17, endedAt: daysAgo(days), restorable: true },
  }));
  const whole = { from: daysAgo(29.375), until: daysAgo(0.002), lastWal: '0'.repeat(24) };
  const windows =
    holeAfter === undefined
      ? [whole]
      : [
          { ...whole, until: daysAgo(holeAfter + 0.25), hole: '000000010000002E000000A4' },
          { ...whole, from: daysAgo(holeAfter - 0.625) },
        ];
  const archive = { name, state: 'in service', windows, backups, incomplete: [] } as const;
  return { archives: [archive], snapshots: [], doubtful: [] };
}

export function assessed(more: Partial<Gathered> = {}, period = PERIOD) {
  const allowance = { seconds: 36 * HOUR, from: 'replica', replica: 'orders-drill' } as const;
  const orders = { kind: 'postgres', name: 'orders', namespace: 'shop', unread: [] } as const;
  const rest = { objectives: OBJECTIVES, allowance, holdings: nightly(), records: [] };
  return assess({ ...orders, ...rest, ...more }, period);
}

export function evidenceWith(...databases: Partial<Gathered>[]): Evidence {
  return {
    ...{ version: 1, environment: 'prod', keelson: '0.1.0', ...PERIOD, unread: [] },
    databases: databases.map((database) => assessed(database)).sort(worstFirst),
  };
}

/** A drill each night for over 90 days, of a database that grows. */
export function everyNight(checks: (days: number) => Check[] = () => SOUND): DrillRecord[] {
  return Array.from({ length: 93 }, (_, days) =>
    drill(days + 0.25, checks(days), {
      restoreSeconds: 640 - 3 * days + ((days * 37) % 11) * 9 + (days === 58 ? 520 : 0),
      objectives: { ...OBJECTIVES, recoveryTime: days > 65 ? 1200 : 900 },
    }),
  );
}

/** It has failed twice, gone a week without a drill, lost a segment, and been restored. */
export const EVENTFUL: Partial<Gathered> = {
  holdings: nightly('orders', 12),
  records: [
    ...everyNight((days) => (days === 20 || days === 21 ? CORRUPT : SOUND)).toSpliced(40, 6),
    restore(50),
    restore(8, {
      kind: 'undo',
      id: 'undo-1',
      mode: 'undo',
      request: 'undo of 2F/12E030 in orders',
    }),
  ],
};

/** With this text in every string that a user or a stored record can choose. */
export function namedEverywhere(text: string): Evidence {
  const checks = (['passed', 'failed', 'not-possible'] as const).map((result) => ({
    ...{ name: text, result, detail: text },
  }));
  const names = { id: text, archive: text, backup: text, checks };
  const [archive] = nightly(text, 3).archives;
  const backups = archive!.backups.map((backup) => ({ ...backup, id: text }));
  const orders: Partial<Gathered> = {
    ...{ name: text, namespace: text, unread: [{ part: 'record', why: `${text}: is damaged` }] },
    allowance: { seconds: HOUR, from: 'replica', replica: text },
    holdings: { ...nightly(), archives: [{ ...archive!, backups, incomplete: [text] }] },
    records: [
      drill(1, checks, { ...names, replica: text, reached: { lsn: text } }),
      restore(2, { ...names, mode: text, request: text }),
    ],
  };
  const snapshots = [{ name: text, takenAt: daysAgo(1), revision: 7, keys: 3 }];
  const holdings = { archives: [], snapshots, doubtful: [text] };
  return { ...evidenceWith(orders, { kind: 'etcd', name: text, holdings }), environment: text };
}
