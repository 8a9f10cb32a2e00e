import {
  assessed,
  CORRUPT,
  daysAgo,
  drill,
  evidenceWith,
  nightly,
  NO_CHECKSUMS,
  PERIOD,
  restore,
  SOUND,
} from '../../support/evidence';

const drillsOn = (...days: number[]) => days.map((day) => drill(day));
const lastDays = (days: number) => ({ ...PERIOD, since: daysAgo(days) });

describe('a period without a drill', () => {
  test('starts at the first backup, and has not ended while no drill has run', () => {
    expect(assessed()).toMatchObject({
      findings: ['not-drilled'],
      periodsWithoutDrill: [{ from: daysAgo(29.375), until: undefined }],
    });
  });

  test('is longer than the allowance, and not as long', () => {
    const { periodsWithoutDrill } = assessed({ records: drillsOn(5, 3.5, 1.75, 1) }, lastDays(4));
    expect(periodsWithoutDrill).toEqual([{ from: daysAgo(3.5), until: daysAgo(1.75) }]);
  });

  test('is ended by an incomplete drill, but not by a failed one or a restore', () => {
    const records = [drill(4), drill(3, CORRUPT), restore(2), drill(1, NO_CHECKSUMS)];
    expect(assessed({ records }, lastDays(4)).periodsWithoutDrill).toEqual([
      { from: daysAgo(4), until: daysAgo(1) },
    ]);
  });

  test('is not hidden by a report of a shorter period', () => {
    expect(assessed({ records: [drill(10)] }, lastDays(0.1))).toMatchObject({
      findings: ['overdue', 'passed'],
      drills: [],
      periodsWithoutDrill: [{ from: daysAgo(10), until: undefined }],
    });
  });

  test('is not ended by a record from the future', () => {
    const { periodsWithoutDrill } = assessed({ records: drillsOn(3, -5) }, lastDays(2));
    expect(periodsWithoutDrill).toEqual([{ from: daysAgo(3), until: undefined }]);
  });

  test('is unknown if neither a backup nor a drill says where it would start', () => {
    const unread = [{ part: 'backups', why: '' }] as const;
    expect(assessed({ holdings: undefined, unread }).periodsWithoutDrill).toBeUndefined();
  });
});

test('a failure names the first later drill that passed, which an incomplete one has not', () => {
  const records = [
    drill(5, CORRUPT),
    drill(4),
    drill(3),
    drill(2, CORRUPT),
    drill(1, NO_CHECKSUMS),
  ];
  const { failures, findings } = assessed({ records });
  expect(failures.map((each) => [each.nextPassed?.id, each.nextIncomplete?.id])).toEqual([
    ['drill-4', 'drill-1'],
    [undefined, 'drill-1'],
  ]);
  expect(findings).toEqual(['incomplete']);
});

test.each([
  ['passed', NO_CHECKSUMS, 'incomplete'],
  ['incomplete', CORRUPT, 'failed'],
  ['failed', SOUND, 'failed'],
])('a record that says %s is no better than that, or than its checks', (outcome, checks, shown) => {
  expect(assessed({ records: [drill(1, checks, { outcome })] }).lastDrill?.outcome).toBe(shown);
});

test("today's objectives are compared with the last drill of the latest data", () => {
  const records = [drill(1), drill(0.5, SOUND, { target: 'random', restoreSeconds: 5000 })];
  const findings = (recoveryTime: number) =>
    assessed({ records, objectives: { recoveryTime } }).findings;
  expect([findings(400), findings(399)]).toEqual([['passed'], ['objective-missed', 'passed']]);
});

test('a hole lasts until the next backup, and starts at the last one where uploads have no time', () => {
  const [archive] = nightly('orders', 12).archives;
  const windows = archive!.windows.map(({ until, ...rest }) => rest);
  const holes = (holdings) => assessed({ holdings }).store?.holes;
  expect(holes(nightly('orders', 12))).toMatchObject([
    { from: daysAgo(12.25), until: daysAgo(11.375) },
  ]);
  expect(holes({ ...nightly(), archives: [{ ...archive, windows }] })).toMatchObject([
    { from: daysAgo(12.375), until: daysAgo(11.375) },
  ]);
});

test('the worst comes first', () => {
  const { databases } = evidenceWith(
    { name: 'a', records: [drill(1)] },
    { name: 'b', records: [drill(2, CORRUPT), drill(1)] },
    { name: 'c', records: [drill(1, NO_CHECKSUMS)] },
    { name: 'd', records: [drill(1)], holdings: { archives: [], snapshots: [], doubtful: [] } },
    { name: 'e', records: [drill(1, CORRUPT)] },
  );
  expect(databases.map(({ name, findings }) => `${name} ${findings[0]}`)).toEqual([
    'e failed',
    'd nothing-to-restore',
    'c incomplete',
    'b passed',
    'a passed',
  ]);
});

test('a drill of an older backup does not make up for a failed one of the newest', () => {
  const records = [drill(1, CORRUPT), { ...drill(0.5), target: 'random' as const }];
  expect(assessed({ records }, lastDays(1.2)).findings).toContain('failed');
  expect(assessed({ records: [...records, drill(0.1)] }).findings).not.toContain('failed');
});
