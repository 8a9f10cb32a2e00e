// A Pooler's parameters, as CloudNativePG passes them on and PgBouncer reads them.
import type { Fields } from '../../core/manifest';
import { list, show, suggest } from '../../core/problem';
import { PGBOUNCER_PARAMETERS, type PgBouncerParameter } from '../generated/pgbouncer';

const CATALOGUE = new Map(Object.entries(PGBOUNCER_PARAMETERS));

/** Where the operator's default is not PgBouncer's. */
const OPERATOR_DEFAULTS = new Map([
  ['auth_type', 'hba'],
  ['client_tls_sslmode', 'prefer'],
  ['log_stats', '0'],
  ['server_tls_sslmode', 'verify-ca'],
]);

const PROTOCOLS = 'secure default all tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 tlsv1.3'.split(' ');

export const parameterNamed = (name: string): PgBouncerParameter | undefined => CATALOGUE.get(name);

/** The operator drops line breaks, and PgBouncer the blanks at either end. */
const cleaned = (value: string): string => value.replace(/[\r\n\v\f]/g, '').trim();

/** As C's strtol reads it: "0x" starts a hexadecimal number, and "0" an octal one. */
function integer(text: string): number {
  const [, sign, digits] = /^([+-]?)(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * Number(digits?.replace(/^0(?=\d)/, '0o'));
}

function seconds(text: string): number {
  if (/^\+?inf(inity)?$/i.test(text)) return Infinity;
  const isNumber = /^[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|0x[\da-f]+)$/i.test(text);
  const value = isNumber ? Number(text.replace(/^\+/, '')) : NaN;
  return value >= 0 && value < Infinity ? value : NaN;
}

/** What is in force, the default included. A number is NaN if PgBouncer cannot read it. */
export function valueOf(parameters: Fields, name: string): string | number {
  const { type, default: otherwise = '' } = parameterNamed(name) ?? {};
  const text = cleaned(String(parameters[name] ?? OPERATOR_DEFAULTS.get(name) ?? otherwise));
  if (type === 'integer') return integer(text);
  if (type === 'seconds') return seconds(text);
  return type === 'choice' ? text.toLowerCase() : text;
}

function valueFix(parameters: Fields, name: string, known: PgBouncerParameter): string | undefined {
  const value = valueOf(parameters, name);
  if (Number.isNaN(value)) {
    if (known.type === 'seconds') return 'use a number of seconds without a unit, such as 30';
    const isFlag = /^(on|off|true|false|yes|no)$/i.test(String(parameters[name]));
    return isFlag ? 'use 1 for on, and 0 for off' : 'use a whole number without a unit';
  }
  if (typeof value === 'number') return undefined;
  if (known.values && !known.values.includes(value)) return suggest(value, known.values);
  if (name === 'auth_type' && value === 'cert') {
    const verifies = valueOf(parameters, 'client_tls_sslmode') === 'verify-full';
    return verifies ? undefined : 'set client_tls_sslmode to "verify-full" too';
  }
  const readsProtocols =
    name === 'server_tls_protocols' && valueOf(parameters, 'server_tls_sslmode') !== 'disable';
  const isProtocol = (item: string): boolean =>
    PROTOCOLS.includes(item.replace(/^[ \t]*!?/, '').toLowerCase());
  return readsProtocols && value !== '' && !value.split(/[,:]/).every(isProtocol)
    ? `use some of ${list(PROTOCOLS)}, with commas between them`
    : undefined;
}

/** Why the operator or PgBouncer would refuse this one of the parameters, and the fix. */
export function parameterFault(parameters: Fields, name: string): string | undefined {
  const known = parameterNamed(name);
  if (!known) {
    const fix = name === 'pool_mode' ? 'use "poolMode"' : suggest(name, [...CATALOGUE.keys()]);
    return `is not a PgBouncer parameter that CloudNativePG allows; ${fix}`;
  }
  const fix = valueFix(parameters, name, known);
  return fix && `PgBouncer would not start with ${show(parameters[name])}; ${fix}`;
}
