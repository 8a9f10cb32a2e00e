import { describeStatus } from '../../cli/status';
import { rowOf } from '../../operations/status/row';

const at = '2027-01-10T12:00:00.000Z';
const row = rowOf(
  { kind: 'database', name: 'orders', namespace: 'shop' },
  {
    instances: { ready: 3, wanted: 3 },
    primary: 'orders-undo-20270110-1',
    wal: 'last upload ok',
    lastBackup: '2027-01-10T03:00:00.000Z',
    recoverable: { from: '2027-01-07T12:00:00.000Z', until: 'latest' },
    restore: { id: 'undo-20270110', state: 'paused', step: 'verify' },
    holds: ['Kustomization flux/db'],
  },
);
const status = { version: 1, environment: 'prod', at, ok: true, rows: [row], unread: [] } as const;

test.each([80, 100])('status fits %d columns, and loses no cell', (width) => {
  const cells = (lines: string[]) =>
    new Set(lines.filter(Boolean).flatMap((line) => line.split(/ {2,}/)));
  const lines = describeStatus(status, width);
  expect(lines.filter((line) => line.length > width)).toEqual([]);
  expect(cells(lines)).toEqual(cells(describeStatus(status)));
});
