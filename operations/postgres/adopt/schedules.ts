// A ScheduledBackup's schedule, which CloudNativePG reads otherwise than a setting is read.
import { show } from '../../../core/problem';

export interface Timing {
  /** For the setting. */
  readonly schedule: unknown;
  /** An interval that no cron schedule has, so an override keeps it. */
  readonly interval?: string;
  readonly caution?: string;
}

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const UNITS: Readonly<Record<string, number>> = {
  h: HOUR,
  m: MINUTE,
  s: 1,
  ms: 1e-3,
  us: 1e-6,
  µs: 1e-6,
  ns: 1e-9,
};

/** Go's duration, in the whole seconds that the operator makes of it. */
function secondsIn(duration: string): number | undefined {
  const part = /(\d+(?:\.\d*)?|\.\d+)(h|[mnuµ]?s|m)/gy;
  if (duration.replace(part, '') !== '') return undefined;
  const total = [...duration.matchAll(part)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? NaN),
    0,
  );
  return Math.max(1, Math.floor(total + 1e-6));
}

const divisorsOf = (whole: number): number[] =>
  Array.from({ length: whole - 1 }, (_, index) => index + 1).filter((step) => whole % step === 0);

/** The cron schedules whose runs are evenly spaced, by their interval. */
const EVEN: readonly (readonly [seconds: number, schedule: string])[] = [
  ...divisorsOf(60).map((step) => [step * MINUTE, `0 */${step} * * * *`] as const),
  ...divisorsOf(24).map((step) => [step * HOUR, `0 0 */${step} * * *`] as const),
  [DAY, '0 0 0 * * *'],
  [7 * DAY, '0 0 0 * * 0'],
];

function ofInterval(given: string, seconds: number): Timing {
  const rarer = seconds <= 31 * DAY ? '0 0 0 1 * *' : '0 0 0 1 1 *';
  const [even, schedule = rarer] = EVEN.find(([interval]) => interval >= seconds) ?? [];
  if (even === seconds) {
    const times = 'the same interval, but by the clock (UTC) and not from the last backup';
    return { schedule, caution: `${show(given)} becomes "${schedule}": ${times}` };
  }
  return {
    schedule,
    interval: /^@every (\d+(\.\d+)?[hms])+$/.test(given) ? given : `@every ${seconds}s`,
    caution:
      `${show(given)} has no cron form, so an override keeps it, and the setting "${schedule}" ` +
      'only says when a backup is overdue; remove the override to use the setting',
  };
}

function inWords(fields: readonly string[]): string {
  const [second = '', minute = '', hour = '', day = '', month = ''] = fields;
  const isAny = (field: string): boolean => /^[*?]$/.test(field);
  const clock = (...parts: string[]): string | undefined =>
    isAny(day) && isAny(month) && parts.every((part) => /^\d+$/.test(part))
      ? parts.map((part) => part.padStart(2, '0')).join(':')
      : undefined;
  const [daily, hourly] = [clock(hour, minute, second), clock(minute, second)];
  if (daily) return `daily at ${daily.replace(/:00$/, '')} UTC`;
  if (hourly && isAny(hour)) return `every hour, at ${hourly} (minutes and seconds) past it`;
  return `at second ${second}, minute ${minute}, hour ${hour} (UTC), day ${day}, month ${month}`;
}

export function timingOf(given: unknown): Timing {
  if (typeof given !== 'string') return { schedule: given };
  const seconds = /^@every ./.test(given) && secondsIn(given.slice('@every '.length));
  if (seconds) return ofInterval(given, seconds);
  const fields = given.trim().split(/\s+/);
  if (fields.length !== 5) return { schedule: given };
  // Here the weekday is what five fields lack. In a setting, it is the second.
  const schedule = [...fields, '*'].join(' ');
  return {
    schedule,
    caution:
      `${show(given)} runs ${inWords(fields)}, since CloudNativePG reads seconds first; ` +
      `the file keeps that as ${show(schedule)}, so change it there if you meant another time`,
  };
}
