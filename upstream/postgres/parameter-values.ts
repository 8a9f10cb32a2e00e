// Reads a parameter's value as PostgreSQL does, and writes it as people do.
import type { Definition } from './parameter-catalogue';

/**
 * The same for every spelling of one value. A boolean is `on` or `off`. Sizes are in bytes and
 * times in milliseconds, apart from negative ones such as -1, which stand for something else.
 */
export type Value = string | number;

type Units = readonly (readonly [name: string, size: number])[];

export const MEGABYTE = 2 ** 20;
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

const MEMORY: Units = Object.entries({ TB: 2 ** 40, GB: 2 ** 30, MB: MEGABYTE, kB: 1024, B: 1 });
const TIME: Units = Object.entries({
  d: 1440 * MINUTE,
  h: 60 * MINUTE,
  min: MINUTE,
  s: SECOND,
  ms: 1,
  us: 1e-3,
});
const SIZES = new Map([...MEMORY, ...TIME, ['8kB', 8192]]);

/** The largest first. */
export function unitsOf({ unit }: Definition): Units {
  if (unit === '') return [];
  return unit.endsWith('B') ? MEMORY : TIME;
}

/** Any start of a word will do, unless it could be of two. */
export function readBoolean(text: string): 'on' | 'off' | undefined {
  if (/^(1|on|y|yes?|t|tr|true?)$/i.test(text)) return 'on';
  return /^(0|off?|no?|f|fa|fal|false?)$/i.test(text) ? 'off' : undefined;
}

type Reading = readonly [amount: number, rest: string];

const WHOLE = /^[ \t-\r]*([-+]?)(0x[\da-f]+|0[0-7]*|\d+)/i;
const HEXADECIMAL = /^[ \t-\r]*([-+]?)0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)(?:p([-+]?\d+))?/i;
const DECIMAL = /^[ \t-\r]*[-+]?(\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?/i;
const SMALLEST_NORMAL = 2 ** -1022;

/** As C's `strtod`. */
function readReal(text: string): Reading | undefined {
  const [hex, sign, whole = '', fraction = '', exponent = 0] = HEXADECIMAL.exec(text) ?? [];
  if (hex) {
    const amount = parseInt(whole + fraction, 16) * 2 ** (Number(exponent) - 4 * fraction.length);
    return [sign === '-' ? -amount : amount, text.slice(hex.length)];
  }
  const [decimal, digits = ''] = DECIMAL.exec(text) ?? [];
  const underflows = Math.abs(Number(decimal)) < SMALLEST_NORMAL && /[1-9]/.test(digits);
  return decimal && !underflows ? [Number(decimal), text.slice(decimal.length)] : undefined;
}

/** As C's `strtol`, for which 010 is 8, unless a fraction or an exponent follows. */
function readInteger(text: string): Reading | undefined {
  const [whole = '', sign, digits = ''] = WHOLE.exec(text) ?? [];
  const rest = text.slice(whole.length);
  if (/^[.e]/i.test(rest)) return readReal(text);
  const amount = /^0\d/.test(digits) ? parseInt(digits, 8) : Number(digits);
  return whole ? [sign === '-' ? -amount : amount, rest] : undefined;
}

/** As C's `rint`: a half goes to the even neighbour. */
function round(amount: number): number {
  const up = Math.round(amount);
  return (up - amount === 0.5 && up % 2 !== 0 ? up - 1 : up) || 0;
}

/** In the parameter's own unit, whether or not it is in range. */
export function readNumber(definition: Definition, text: string): number | undefined {
  const isWhole = definition.type === 'integer';
  const [amount, rest = ''] = (isWhole ? readInteger : readReal)(text) ?? [];
  const [, unit] = /^[ \t-\r]*(?:([a-z]+)[ \t-\r]*)?$/i.exec(rest) ?? [undefined, rest];
  if (amount === undefined) return undefined;
  if (unit === undefined) return isWhole ? round(amount) : amount;

  const units = unitsOf(definition);
  const at = units.findIndex(([name]) => name === unit);
  if (at < 0) return undefined;
  const own = SIZES.get(definition.unit) ?? 1;
  const [size = 1, smaller] = units.slice(at).map(([, each]) => each / own);
  // A fraction counts only as far as the next smaller unit.
  const scaled = smaller ? round((amount * size) / smaller) * smaller : amount * size;
  return isWhole ? round(scaled) : scaled;
}

/** From the parameter's own unit. */
export function inBaseUnit({ unit }: Definition, amount: number): number {
  return amount < 0 ? amount : amount * (SIZES.get(unit) ?? 1);
}

/** Nothing, if it is not of the parameter's type or is out of its range. */
export function readValue(definition: Definition, text: string): Value | undefined {
  const { type, meanings, least, most } = definition;
  if (type === 'string') return text;
  if (type === 'bool') return readBoolean(text);
  if (type === 'enum') return meanings.get(text.toLowerCase());
  const amount = readNumber(definition, text) ?? NaN;
  return amount >= least && amount <= most ? inBaseUnit(definition, amount) : undefined;
}

/** In the largest unit that leaves no fraction, such as `90s` or `2GB`. */
export function writeAmount(definition: Definition, amount: number): string {
  const units = amount > 0 ? unitsOf(definition) : [];
  const [unit = '', size = 1] = units.find(([, each]) => Number.isInteger(amount / each)) ?? [];
  return `${amount / size}${unit}`;
}
