import { parseSchedule, runsAfter, toSixFields } from '../../core/cron';

test.each([
  ['0 3 * * *', '0 0 3 * * *'],
  ['  0\t3 * *  *\r\n', '0 0 3 * * *'],
  ['30 0 3 * * *', '30 0 3 * * *'],
  ['@daily', '0 0 0 * * *'],
  ['@Weekly', '0 0 0 * * 0'],
  ['*/15 1-5 1,15 JAN ?', '0 */15 1-5 1,15 jan ?'],
  ['5/20 * * * MON-FRI', '0 5/20 * * * mon-fri'],
  ['0 3 29 2 *', '0 0 3 29 2 *'],
  ['0 3 * * 7', '0 0 3 * * 0'],
  ['0 3 * * 5-7', '0 0 3 * * 5,6,0'],
  ['0 3 * * 1-7/3', '0 0 3 * * 1,4,0'],
  ['0 3 * * sat-sun', '0 0 3 * * 6,0'],
  ['0 3 * * sun-tue', '0 0 3 * * sun-tue'],
])('%j is %j to CloudNativePG', (given, meant) => {
  expect(parseSchedule(given)).toBe(meant);
  expect(parseSchedule(meant)).toBe(meant);
});

test.each([
  '',
  'daily',
  '@reboot',
  'constructor',
  '0 3 * *',
  '0 0 3 * * * 2026',
  '60 3 * * *',
  '0 24 * * *',
  '0 3 30 2 *',
  '0 3 * * 8',
  '0 3 L * *',
  '0 3 * * 1#2',
  '*/0 3 * * *',
  '0 5-1 * * *',
  '0 3 * 1jan *',
  '0 3 * * xyz-7',
  '0 3 * * 1,',
])('%j is refused', (given) => {
  expect(parseSchedule(given)).toBeUndefined();
  expect(() => toSixFields(given)).toThrow('use five cron fields');
});

test('five fields run daily, not hourly', () => {
  const runs = runsAfter(toSixFields('0 7 * * *'), new Date('2026-12-24T08:00:00Z'), 2);
  expect(runs.map((run) => run.toISOString())).toEqual([
    '2026-12-25T07:00:00.000Z',
    '2026-12-26T07:00:00.000Z',
  ]);
});
