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
