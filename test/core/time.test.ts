import { parseTime, postgresTime, readableTime } from '../../core/time';

test.each([
  ['2026-12-24T18:04:00Z', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24 18:04:00Z', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24t18:04z', '2026-12-24 18:04:00.000000+00:00'],
  [' 2026-12-24 18:04:00 UTC\n', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24 20:04:00+02', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24T23:34:00+05:30', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24 14:34:00 -0330', '2026-12-24 18:04:00.000000+00:00'],
  ['2026-12-24 18:04:00.123456+00', '2026-12-24 18:04:00.123456+00:00'],
  ['2026-12-24T18:04:00,5Z', '2026-12-24 18:04:00.500000+00:00'],
  ['2026-12-24T18:04:59.999999999Z', '2026-12-24 18:04:59.999999+00:00'],
  ['2027-01-01T00:30:00+14:00', '2026-12-31 10:30:00.000000+00:00'],
  ['2028-02-29T00:00:00Z', '2028-02-29 00:00:00.000000+00:00'],
])('%j is %s, also after being printed and read again', (text, time) => {
  expect(parseTime(text)).toEqual({ time });
  expect(parseTime(readableTime(time))).toEqual({ time });
});

test.each([
  ['2026-12-24T18:04:00', 'has no time zone'],
  ['2026-12-24 18:04', 'has no time zone'],
  ['2026-12-24', 'is not a time'],
  ['2026-12-24 18:04:00 CET', 'is not a time'],
  ['24.12.2026 18:04Z', 'is not a time'],
  ['2026-12-24T18:04:00+02:60', 'is not a time'],
  ['', 'is not a time'],
  ['2026-02-29T00:00:00Z', 'is not a real date'],
  ['2026-12-24T24:00:00Z', 'is not a real date'],
  ['2026-12-24T18:04:00+15', 'is not a real date'],
])('%j %s', (text, fault) => {
  expect(parseTime(text)).toEqual({ fault: expect.stringContaining(fault) });
});

test('a moment of the clock has the same form, so the two compare as text', () => {
  expect({ time: postgresTime(new Date('2026-12-24T18:04:00.120Z')) }).toEqual(
    parseTime('2026-12-24 19:04:00.12+01'),
  );
});

test('printing drops only the zeros of the fraction', () => {
  expect(readableTime('2026-12-20 10:00:00.000000+00:00')).toBe('2026-12-20T10:00:00Z');
  expect(readableTime('2026-12-20 10:00:00.010000+00:00')).toBe('2026-12-20T10:00:00.01Z');
});
