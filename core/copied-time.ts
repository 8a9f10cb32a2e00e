// Times as people copy them from `date`, a log or Grafana, for flags. An environment file takes
// only what `parseTime` reads, whose meaning no update of the time zone database can change.
import { DateTime, FixedOffsetZone, IANAZone } from 'luxon';
import { type ParsedTime, parseTime } from './time';

/** Each has one meaning in the time zone database. */
const ABBREVIATIONS = new Map(
  Object.entries({
    '-10': 'HST',
    '-09': 'AKST HDT',
    '-08': 'AKDT',
    '-07': 'MST PDT',
    '-06': 'MDT',
    '-05': 'EST',
    '-04': 'EDT',
    '-03:30': 'NST',
    '-03': 'ADT',
    '-02:30': 'NDT',
    '+00': 'Z UT UTC GMT WET',
    '+01': 'CET WAT WEST',
    '+02': 'CAT CEST EET SAST',
    '+03': 'EAT EEST IDT MSK',
    '+05': 'PKT',
    '+07': 'WIB',
    '+08': 'AWST HKT SGT WITA',
    '+09': 'JST KST WIT',
    '+09:30': 'ACST',
    '+10': 'AEST',
    '+10:30': 'ACDT',
    '+11': 'AEDT',
    '+12': 'NZST',
    '+13': 'NZDT',
  }).flatMap(([offset, names]) => names.split(' ').map((name) => [name, offset] as const)),
);

const AMBIGUOUS = new Map(
  Object.entries({
    AST: '-04:00 (Atlantic) or +03:00 (Arabia)',
    BST: '+01:00 (Britain) or +06:00 (Bangladesh)',
    CDT: '-05:00 (North America) or -04:00 (Cuba)',
    CST: '-06:00 (North America), +08:00 (China) or -05:00 (Cuba)',
    GST: '+04:00 (the Gulf) or -02:00 (South Georgia)',
    IST: '+05:30 (India), +02:00 (Israel) or +01:00 (Ireland)',
    PST: '-08:00 (North America) or +08:00 (the Philippines)',
    SST: '-11:00 (Samoa) or +08:00 (Singapore)',
  }),
);

/** Not 01/02/2026, which is in January for some and in February for others. */
const DATES = [
  ...['yyyy-MM-dd', 'yyyy/MM/dd', 'd.M.yyyy', 'd/MMM/yyyy', 'd-MMM-yyyy'],
  ...['MMM d yyyy', 'MMMM d yyyy', 'd MMM yyyy', 'd MMMM yyyy'],
].flatMap((date) => [date, `EEE ${date}`, `EEEE ${date}`]);

const AROUND_CLOCK =
  /^(.+?)(?:T|:|,? (?:at |@ )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?!\d)(?: ?([AP])M\b)?(.*)$/i;
const WITHOUT_SEPARATORS = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)/i;
/** Seconds, or milli-, micro- or nanoseconds, since 1970. */
const EPOCH = /^@?(\d{10})(?:\.(\d{1,9})|((?:\d{3}){1,3}))?$/;
const OFFSET = /^(?:UTC|GMT)?([+-]\d\d?)(?::?([0-5]\d))?$/i;
/** After the zone, Go adds its monotonic clock, and JavaScript the zone's long name. */
const REMARK = / m=[+-][\d.]+$|(?<=[+-]\d{4}) \([^()]*\)$/;
/** Not "M", which Grafana takes for months. */
const PERIOD =
  /(\d{1,5}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?) ?/g;
const AGO = new RegExp(`^(?:now|(?:now ?- ?|-)?(?:${PERIOD.source}){1,4}(?:ago)?)$`);
const UNITS = { s: 'seconds', m: 'minutes', h: 'hours', d: 'days', w: 'weeks' } as const;

const NOT_A_TIME = {
  fault:
    'is not a time; write it like "2026-12-24T18:04:00Z", or as "date" prints it, ' +
    'or in seconds since 1970, or as a time ago like "15m"',
};
const NOT_REAL = { fault: 'is not a real date and time; correct it' };
const USE_OFFSET = 'an offset like "+02:00", or a zone like "Europe/Berlin"';

/** Luxon stops at milliseconds, and PostgreSQL tells commits apart by the microsecond. */
function withFraction(moment: DateTime, fraction = '0'): ParsedTime {
  return parseTime(`${moment.toUTC().toISO()?.slice(0, 19)}.${fraction}Z`);
}

/** The offsets, in minutes, at which a clock in that zone shows `wall`. */
function offsetsOf(zone: string, wall: DateTime): number[] | undefined {
  const [, hours, minutes = '00'] =
    OFFSET.exec(ABBREVIATIONS.get(zone.toUpperCase()) ?? zone) ?? [];
  if (hours) {
    const size = Math.abs(Number(hours)) * 60 + Number(minutes);
    return size < 15 * 60 ? [hours.startsWith('-') ? -size : size] : [];
  }
  // Without a slash, ICU would take "IST" and "CST" for one of their meanings.
  if (!zone.includes('/') || !IANAZone.isValidZone(zone)) return undefined;
  const local = wall.setZone(zone, { keepLocalTime: true });
  const isSkipped = local.hour !== wall.hour || local.minute !== wall.minute;
  return isSkipped ? [] : local.getPossibleOffsets().map(({ offset }) => offset);
}

function unknownZone(zone: string): string {
  const meanings = AMBIGUOUS.get(zone.toUpperCase());
  return meanings
    ? `is ambiguous, since ${zone} can be ${meanings}; write the offset in its place`
    : `has "${zone}", which is no time zone that Keelson knows; write ${USE_OFFSET}`;
}

/** Go writes two zones, as in "+0800 CST". The offset then settles what the name means. */
function inZones(wall: DateTime, zones: readonly string[], fraction?: string): ParsedTime {
  if (zones.length === 0) return { fault: `has no time zone; end it with "UTC", ${USE_OFFSET}` };
  const hasOffset = OFFSET.test(zones[0] ?? '');
  let possible: number[] | undefined;
  for (const zone of zones) {
    const offsets = offsetsOf(zone, wall);
    if (!offsets && hasOffset && /^[A-Z][A-Za-z]{1,3}T$/.test(zone)) continue;
    if (!offsets) return { fault: unknownZone(zone) };
    if (offsets.length === 0) return { fault: `is a time that ${zone} does not have; correct it` };
    possible = offsets.filter((offset) => possible?.includes(offset) ?? true);
  }
  const [offset, other] = possible ?? [];
  if (offset === undefined) return { fault: 'has time zones that disagree; remove one' };
  if (other === undefined) return withFraction(wall.minus({ minutes: offset }), fraction);
  const [first, second] = [offset, other].map((minutes) =>
    FixedOffsetZone.instance(minutes).formatOffset(0, 'short'),
  );
  return {
    fault:
      'is ambiguous, since the clocks went back and showed it twice; ' +
      `write the offset, ${first} or ${second}, in place of the zone`,
  };
}

function fromCalendar(text: string): ParsedTime {
  const [, before, hours, minute, second = 0, fraction, half, after = ''] =
    AROUND_CLOCK.exec(text.replace(WITHOUT_SEPARATORS, '$1-$2-$3T$4:$5:$6')) ?? [];
  if (!before) return NOT_A_TIME;
  // `date` puts the year after the zone, and Git before it.
  const words = after.match(/[^ ,()[\]]+/g) ?? [];
  const isYear = (word: string): boolean => /^\d{4}$/.test(word);
  const date = [before.replaceAll(',', ''), ...words.filter(isYear)].join(' ');
  const day = DATES.map((format) =>
    DateTime.fromFormat(date, format, { zone: 'utc', locale: 'en-US' }),
  ).find(({ invalidReason }) => invalidReason !== 'unparsable');
  if (!day) return NOT_A_TIME;
  if (day.invalidReason === 'mismatched weekday') {
    return { fault: 'names a weekday that is not that of its date; correct one of them' };
  }
  if (Number(hours) > (half ? 12 : 23)) return NOT_REAL;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const clock = { hour, minute: Number(minute), second: Number(second) };
  const wall = day.isValid && DateTime.fromObject({ ...day.toObject(), ...clock }, { zone: 'utc' });
  const zones = words.filter((word) => !isYear(word));
  return wall && wall.isValid ? inZones(wall, zones, fraction) : NOT_REAL;
}

function fromNow(text: string, now: Date): ParsedTime {
  const parts = [...text.matchAll(PERIOD)].map(([, amount, unit = 's']) => ({
    [UNITS[unit.charAt(0) as keyof typeof UNITS]]: Number(amount),
  }));
  const start = DateTime.fromJSDate(now, { zone: 'utc' });
  return withFraction(parts.reduce((moment, part) => moment.minus(part), start));
}

/** Like `parseTime`, for more spellings, and for a time ago such as "15m". */
export function parseCopiedTime(given: string, now: Date): ParsedTime {
  if (given.length > 200) return NOT_A_TIME;
  const text = given
    .replace(/\s+/g, ' ')
    .replaceAll('\u2212', '-')
    .replace(/^[ "'[]+|[ "',\]]+$/g, '')
    .replace(REMARK, '');
  if (AGO.test(text)) return fromNow(text, now);
  const [, seconds, afterPoint, finer] = EPOCH.exec(text) ?? [];
  return seconds
    ? withFraction(DateTime.fromSeconds(Number(seconds)), afterPoint ?? finer)
    : fromCalendar(text);
}
