// What a value may be. The schema of environment files and the constructors both apply these rules.
import { quantity } from './quantity';

export interface ValueRule {
  /** Nothing for a good value. Else the rest of a sentence that starts with the value. */
  readonly fault: (given: unknown) => string | undefined;
}

export interface RangeRule extends ValueRule {
  readonly least: number;
  readonly most: number;
  readonly allowed: string;
}

export interface PatternRule extends ValueRule {
  readonly pattern: RegExp;
  readonly allowed: string;
}

export function range(least: number, most: number): RangeRule {
  const allowed = `use a whole number from ${least} to ${most}`;
  const fault = (given: unknown): string | undefined =>
    typeof given === 'number' && Number.isInteger(given) && given >= least && given <= most
      ? undefined
      : `is not allowed; ${allowed}`;
  return { least, most, allowed, fault };
}

function matches(pattern: RegExp, allowed: string): PatternRule {
  const fault = (given: unknown): string | undefined =>
    typeof given === 'string' && pattern.test(given) ? undefined : `is not allowed; ${allowed}`;
  return { pattern, allowed, fault };
}

export const SIZE_FORM = 'use a size with its unit, such as "20Gi" or "512Mi"';

function sizeFault(given: unknown): string | undefined {
  const text = String(given);
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?b?)?$/i.exec(text) ?? [];
  if (!amount || Number(amount) === 0) return `is not a size; ${SIZE_FORM}`;
  if (!prefix) return `has no unit, so it means bytes; ${SIZE_FORM}`;
  if (!text.endsWith('m') && quantity(text)) return undefined;
  return `is not in Kubernetes' units (Mi, Gi, Ti); write "${amount}${prefix.toUpperCase()}i"`;
}

function cpuFault(given: unknown): string | undefined {
  return /^(\d+m|\d+(\.\d{1,3})?)$/.test(String(given))
    ? undefined
    : 'is not an amount of CPU; use cores, such as 2, or "250m"';
}

export const RULES = {
  size: { fault: sizeFault },
  cpu: { fault: cpuFault },
  port: range(1, 65535),
  instances: range(1, 100),
  synchronousReplicas: range(1, 99),
  connectionLimit: range(-1, 1_000_000),
  parallelUploads: range(1, 64),
  concurrentRestores: range(1, 100),
  etcdMembers: range(1, 15),
  appReplicas: range(0, 1000),
  userId: range(1, 2 ** 31 - 1),
  lun: range(0, 255),
  retention: matches(/^[1-9]\d*[dwm]$/, 'use days, weeks or months, such as "30d", "8w" or "6m"'),
  namespace: matches(
    /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
    'use a namespace name: up to 63 lower-case letters, digits and dashes',
  ),
  objectName: matches(
    /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    'use a Kubernetes name: lower-case letters, digits, dashes and dots',
  ),
};
