import { Cron } from 'croner';

const WORDS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);
const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MONTHS_AND_DAYS =
  /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)\b/g;
// What CloudNativePG's parser reads: no L, W or #.
const ITEM = /^(\*|\?|\d+(-\d+)?)(\/\d+)?$/;

/** Ordinary cron also calls Sunday 7, and lets it end a range; CloudNativePG does neither. */
function sundayAsZero(item: string): string {
  const numbered = item
    .replace(/(?<!^sun)-sun\b/, '-7')
    .replace(/^[a-z]{3}\b/, (day) => String(DAYS.indexOf(day)));
  const [, first, last, step = '1'] = /^0?([0-7])(?:-0?(\d))?(?:\/([1-9]))?$/.exec(numbered) ?? [];
  if ((last ?? first) !== '7') return item;
  const days = [];
  for (let day = Number(first); day <= 7; day += Number(step)) days.push(day % 7);
  return [...new Set(days)].join(',');
}

/** The first runs of a six-field schedule after a moment, in UTC. */
export function runsAfter(schedule: string, moment: Date, count: number): Date[] {
  const cron = new Cron(schedule.replaceAll('?', '*'), { utcOffset: 0, sloppyRanges: true });
  return cron.nextRuns(count, moment);
}

function everRuns(fields: string[]): boolean {
  const items = fields.flatMap((field) => field.replace(MONTHS_AND_DAYS, '1').split(','));
  if (fields.length !== 6 || !items.every((item) => ITEM.test(item))) return false;
  try {
    return runsAfter(fields.join(' '), new Date(Date.UTC(2024, 0)), 1).length > 0;
  } catch {
    return false;
  }
}

/** Looking for a run is slow, and the schema, the construct and a check each ask. */
const RUNS = new Map<string, boolean>();

/** CloudNativePG reads seconds first, so ordinary `0 3 * * *` would run every hour. */
export function parseSchedule(schedule: string): string | undefined {
  const text = schedule.trim().toLowerCase();
  const given = (WORDS.get(text) ?? text).split(/\s+/);
  const fields = given.length === 5 ? ['0', ...given] : given;
  if (fields[5]) fields[5] = fields[5].split(',').map(sundayAsZero).join(',');
  const sixFields = fields.join(' ');
  if (!RUNS.has(sixFields)) RUNS.set(sixFields, everRuns(fields));
  return RUNS.get(sixFields) ? sixFields : undefined;
}

export const SCHEDULE_FORMS =
  'use five cron fields such as "0 3 * * *", six with seconds first, or a word such as "@daily"';

export function toSixFields(schedule: string): string {
  const parsed = parseSchedule(schedule);
  if (!parsed) throw new Error(`schedule "${schedule}" would never run; ${SCHEDULE_FORMS}`);
  return parsed;
}

export const FIVE_FIELD_FORMS =
  'use five cron fields such as "0 2 * * *", or a word such as "@daily"';

/** A CronJob has no field for seconds. */
export function parseFiveFields(schedule: string): string | undefined {
  return /^0 (.*)/.exec(parseSchedule(schedule) ?? '')?.[1];
}

export function toFiveFields(schedule: string): string {
  const parsed = parseFiveFields(schedule);
  if (!parsed) throw new Error(`schedule "${schedule}" would never run; ${FIVE_FIELD_FORMS}`);
  return parsed;
}

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const UNITS: Readonly<Record<string, number>> = { h: HOUR, m: 60_000, s: 1000 };

/**
 * The most milliseconds between two runs, in whole days or hours if it is longer than one. Within
 * four years, a day's runs stand for those of any other day on which it runs.
 */
export function gapOf(schedules: readonly string[]): number {
  const every = schedules
    .filter((schedule) => schedule.startsWith('@every'))
    .map((schedule) =>
      [...schedule.matchAll(/([\d.]+)([hms])/g)].reduce(
        (sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0),
        0,
      ),
    );
  const crons = schedules.flatMap((schedule) => parseSchedule(schedule) ?? []);
  const start = new Date(Date.UTC(2024, 0));
  const runsOf = (cron: string, count: number): number[] =>
    runsAfter(cron, start, count).map(Number);
  const longest = (lists: number[][]): number => {
    // Past the end of one list, its runs are missing from the rest.
    const end = Math.min(...lists.map((runs) => runs.at(-1) ?? Infinity));
    const runs = lists
      .flat()
      .filter((run) => run <= end)
      .sort((one, other) => one - other);
    return Math.max(0, ...runs.slice(1).map((run, at) => run - (runs[at] ?? run)));
  };
  const thinned = (fields: number): number[][] =>
    crons.map((cron) =>
      runsOf(cron.replace(new RegExp(`^(\\S+ ){${fields}}`), '0 '.repeat(fields)), 400),
    );
  const [ofDays, ofHours] = [longest(thinned(3)), longest(thinned(2))];
  const ofCrons = ofDays > DAY ? ofDays : ofHours > HOUR ? ofHours : longest(thinned(1));
  return Math.min(...every, crons.length > 0 ? ofCrons : Infinity);
}
