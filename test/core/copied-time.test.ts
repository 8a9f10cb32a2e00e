import fc from 'fast-check';
import { parseCopiedTime } from '../../core/copied-time';
import { parseTime, postgresTime } from '../../core/time';

const read = (text: string) => parseCopiedTime(text, new Date('2026-12-24T18:19:00Z'));

test.each([
  '2026-12-24T18:04:00Z',
  ' 2026-12-24t18:04z\n',
  '2026-12-24T23:34:00+05:30',
  '2026-12-24 14:34:00 -0330',
  '20261224T180400Z',
  ...['15m', 'now-15m', 'now - 15m', '-15m', '15 minutes ago', '900s', '0h14m60s'],
  'Thu Dec 24 18:04:00 UTC 2026',
  'Thu Dec 24 06:04:00 PM UTC 2026',
  'Thu 24 Dec 2026 01:04:00 PM EST',
  'Thu 24 Dec 18:04:00 GMT 2026',
  'Fri Dec 25 12:04:00 AM +06 2026',
  'Thu Dec 24 12:04:00 PM -06 2026',
  'Thu Dec 24 19:04:00 2026 +0100',
  'Thu, 24 Dec 2026 18:04:00 +0000',
  'Thu, 24 Dec 2026 18:04:00 GMT',
  'Thu, 24 Dec 2026 10:04:00 -0800 (PST)',
  'Thu Dec 24 2026 19:04:00 GMT+0100 (Central European Standard Time)',
  'Thu 2026-12-24 19:04:00 CET',
  '2026-12-24 18:04:00 +0000 UTC',
  '2026-12-25 02:04:00 +0800 CST m=+0.001',
  '2026-12-24 21:04:00 +0300 +03',
  '2026-12-24 19:04:00 Europe/Berlin',
  '2026-12-24T19:04:00+01:00[Europe/Berlin]',
  '2026-12-24 15:04 America/Argentina/Buenos_Aires',
  '[24/Dec/2026:18:04:00 +0000]',
  '"2026/12/24 18:04:00 UTC",',
  '24.12.2026 19:04 CET',
  'December 24, 2026, 19:04:00 (UTC+01:00)',
  'Thursday, December 24, 2026 at 6:04:00\u202fPM UTC',
  '1798135440',
  '@1798135440',
  '1798135440000',
  '1798135440000000000',
])('%j is read', (text) => {
  expect(read(text)).toEqual({ time: '2026-12-24 18:04:00.000000+00:00' });
});

test.each([
  ['2026-12-24 19:04:00.123 CET', '2026-12-24T18:04:00.123Z'],
  ['2026-12-24 18:04:59.999999999 +0000 UTC', '2026-12-24T18:04:59.999999Z'],
  ['2026-12-24T18:04:00,5+00:00', '2026-12-24T18:04:00.5Z'],
  ['1798135440.000123', '2026-12-24T18:04:00.000123Z'],
  ['1798135440012', '2026-12-24T18:04:00.012Z'],
  ['1798135440012345', '2026-12-24T18:04:00.012345Z'],
  ['Fri Dec  4 08:04:00 UTC 2026', '2026-12-04T08:04:00Z'],
  ['2026-07-01 12:00 Europe/Berlin', '2026-07-01T10:00:00Z'],
  ['2026-10-25 02:30 CEST', '2026-10-25T00:30:00Z'],
  ['2026-10-25T02:30+01:00[Europe/Berlin]', '2026-10-25T01:30:00Z'],
])('%j is %s', (text, time) => {
  expect(read(text)).toEqual(parseTime(time));
});

test.each([
  ['2026-12-24 18:04:00', 'has no time zone'],
  ['Thu Dec 24 06:04:00 PM 2026', 'has no time zone'],
  ['Dec 24, 2026 @ 18:04:00.123', 'has no time zone'],
  ['2026-12-24 23:34:00 IST', 'IST can be +05:30 (India)'],
  ['Thu Dec 24 12:04:00 CST 2026', 'write the offset in its place'],
  ['2026-12-24 18:04:00 XYZ', 'has "XYZ", which is no time zone'],
  ['2026-12-24 18:04:00 Europe/Bonn', 'is no time zone'],
  ['2026-12-24 18:04:00 +0000 ERROR', 'is no time zone'],
  ['2026-12-24 18:04:00 +0200 CET', 'time zones that disagree'],
  ['2026-10-25 02:30 Europe/Berlin', 'write the offset, +02:00 or +01:00'],
  ['2026-03-29 02:30 Europe/Berlin', 'a time that Europe/Berlin does not have'],
  ['2026-12-24T18:04:00+15', 'does not have'],
  ['Wed Dec 24 18:04:00 UTC 2026', 'weekday'],
  ['2026-02-29 00:00 UTC', 'is not a real date'],
  ['2026-12-24T24:00:00Z', 'is not a real date'],
  ['2026-12-24 18:61 UTC', 'is not a real date'],
  ['2026-12-24 18:04 PM UTC', 'is not a real date'],
  ['01/02/2026 18:04 UTC', 'is not a time'],
  ['Dec 24 18:04:00 UTC', 'is not a time'],
  ['24.12.26 18:04 UTC', 'is not a time'],
  ['2026-12-24', 'is not a time'],
  ['20261224', 'is not a time'],
  ['20261224180400', 'is not a time'],
  ['', 'is not a time'],
  ['1M', 'is not a time'],
  ['15', 'is not a time'],
  ['now+15m', 'is not a time'],
  ['now-1d/d', 'is not a time'],
])('%j: %s', (text, fault) => {
  expect(read(text)).toEqual({ fault: expect.stringContaining(fault) });
});

test('a moment is read back from each way in which JavaScript prints it', () => {
  const property = fc.property(fc.integer({ min: 1e9, max: 4e9 }), (seconds) => {
    const moment = new Date(seconds * 1000);
    for (const text of [moment.toISOString(), moment.toUTCString(), `${moment}`, `${+moment}`]) {
      expect(read(text)).toEqual({ time: postgresTime(moment) });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
