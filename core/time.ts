const SPELLING =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(Z|UTC|GMT|([+-])(\d\d)(?::?([0-5]\d))?)?$/i;

export type ParsedTime = { readonly time: string } | { readonly fault: string };

/**
 * Reads an ordinary spelling of a moment into the one form that CloudNativePG and PostgreSQL both
 * accept: `2026-12-24 18:04:00.000000+00:00`. Two moments in that form compare as text.
 */
export function parseTime(text: string): ParsedTime {
  const match = SPELLING.exec(text.trim());
  if (!match) return { fault: 'is not a time; write it like "2026-12-24T18:04:00Z"' };
  const [, day, minute, second = '00', fraction = '', zone, sign, hours = 0, minutes = 0] = match;
  if (!zone) return { fault: 'has no time zone; end it with "Z" for UTC, or an offset like "+02"' };

  const local = `${day}T${minute}:${second}`;
  const asUtc = Date.parse(`${local}Z`);
  const exists = !Number.isNaN(asUtc) && new Date(asUtc).toISOString().startsWith(local);
  if (!exists || Number(hours) > 14) return { fault: 'is not a real date and time; correct it' };

  const offset = (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  const whole = new Date(asUtc - offset).toISOString().slice(0, 19).replace('T', ' ');
  return { time: `${whole}.${fraction.padEnd(6, '0').slice(0, 6)}+00:00` };
}

export function postgresTime(moment: Date): string {
  return moment.toISOString().replace('T', ' ').replace('Z', '000+00:00');
}

/** A moment in PostgreSQL's form, as people read and type it. */
export function readableTime(time: string): string {
  return time.replace(' ', 'T').replace(/\.?0*\+00:00$/, 'Z');
}

/** A length of time in its two largest units, such as `4 min 5 s`. */
export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86_400), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'min'],
    [whole % 60, 's'],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  const shown = parts.slice(first, first + 2).filter(([count]) => count > 0);
  return shown.map((part) => part.join(' ')).join(' ') || '0 s';
}

/** Of a retention such as `4w`. Barman counts a month as 31 days. */
export function daysOfRetention(retention = ''): number | undefined {
  const [, count, unit] = /^(\d+)([dwm])$/.exec(retention) ?? [];
  return count === undefined
    ? undefined
    : Number(count) * (unit === 'm' ? 31 : unit === 'w' ? 7 : 1);
}

export const DAY = 86_400;

export function secondsSince(time: string | undefined, now: Date): number {
  return (now.getTime() - Date.parse(time ?? '')) / 1000;
}
