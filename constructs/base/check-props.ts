// Applies rules that are shaped like a construct's props. Their type demands one for every prop.
import type { Construct } from 'constructs';
import { isFields } from '../../core/merge';
import { formatPath, type Path } from '../../core/path';
import { show, UserError } from '../../core/problem';
import { oneOf, type ValueRule } from '../../core/value-rules';

/** Gives a line for each fault of the value at a path. */
export type Check = (given: unknown, at: Path) => string[];

export interface Needed<R> {
  readonly required: R;
}

/** A list's rule is a list that holds the rule of its items. */
export type Rule<T> =
  | Check
  | ([T] extends [readonly (infer Item)[]]
      ? readonly [Rule<Item>]
      : [T] extends [object]
        ? Shape<T>
        : ValueRule);

export type Shape<T> = {
  readonly [Key in keyof Required<T>]: undefined extends T[Key]
    ? Rule<NonNullable<T[Key]>>
    : Needed<Rule<T[Key]>>;
};

export const required = <const R>(rule: R): Needed<R> => ({ required: rule });

const isNeeded = (rule: object): rule is Needed<object> => 'required' in rule;
const isValueRule = (rule: object): rule is ValueRule => 'fault' in rule;

/** Where someone may have typed a secret, by right or by mistake. */
const MAY_BE_SECRET =
  /passw|token|dsn|secret|key|credential|auth|ldap|sql|\b(args|command)\b|env\b/i;

/** `fault` follows the value in a sentence. */
function faultAt(at: Path, given: unknown, fault: string): string[] {
  const path = formatPath(at) || 'props';
  if (given === undefined) return [`${path}: is missing${fault.replace(/^[^;]*/, '')}`];
  const isPlain = typeof given === 'string' || typeof given === 'number';
  return [`${path}: ${isPlain && MAY_BE_SECRET.test(path) ? 'the value' : show(given)} ${fault}`];
}

export function notAllowed(at: Path, given: unknown, allowed: string): string[] {
  return faultAt(at, given, `is not allowed; ${allowed}`);
}

function faults(given: unknown, rule: object, at: Path): string[] {
  if (typeof rule === 'function') return (rule as Check)(given, at);
  if (isValueRule(rule)) {
    const fault = rule.fault(given);
    return fault ? faultAt(at, given, fault) : [];
  }
  if (Array.isArray(rule)) {
    if (!Array.isArray(given)) return notAllowed(at, given, 'use a list');
    return [...given].flatMap((item, index) => faults(item, rule[0] as object, [...at, index]));
  }
  if (!isFields(given)) return notAllowed(at, given, `use { ${Object.keys(rule).join(', ')} }`);
  const found: string[] = [];
  for (const [key, below] of Object.entries(rule) as [string, object][]) {
    if (isNeeded(below)) found.push(...faults(given[key], below.required, [...at, key]));
    else if (given[key] !== undefined) found.push(...faults(given[key], below, [...at, key]));
  }
  return found;
}

export function mapOf<T = string>(keys: ValueRule, values: NoInfer<Rule<T>>): Check {
  return (given, at) => {
    if (!isFields(given)) return notAllowed(at, given, 'use a map');
    return Object.entries(given).flatMap(([key, value]) => {
      const fault = keys.fault(key);
      if (fault) return `${formatPath(at)}: the name ${show(key)} ${fault}`;
      return faults(value, values, [...at, key]);
    });
  };
}

type OfKind<T, Kind> = T extends { readonly kind: infer Own }
  ? Kind extends Own
    ? Omit<T, 'kind'>
    : never
  : never;

export function byKind<T extends { readonly kind: string }>(shapes: {
  readonly [Kind in T['kind']]: Shape<OfKind<T, Kind>>;
}): Check {
  const kind = oneOf(...Object.keys(shapes));
  return (given, at) => {
    const known = isFields(given) && !kind.fault(given.kind);
    return faults(given, known ? shapes[given.kind as T['kind']] : { kind: required(kind) }, at);
  };
}

/** For a union without a `kind`. Where it has several shapes, their first keys tell them apart. */
export function either(allowed: string, ...forms: readonly object[]): Check {
  const values = forms.filter(isValueRule);
  const shapes = forms.filter((form) => !isValueRule(form));
  return (given, at) => {
    if (values.some((rule) => !rule.fault(given))) return [];
    const meant = shapes.filter(
      (shape) => isFields(given) && (shapes.length === 1 || (Object.keys(shape)[0] ?? '') in given),
    );
    if (meant.length === 0) return notAllowed(at, given, allowed);
    return meant.flatMap((shape) => faults(given, shape, at));
  };
}

/** Once each part is valid, `conflicts` says how the parts disagree. */
export function together<T>(
  rule: NoInfer<Rule<T>>,
  conflicts: (given: T) => readonly string[],
): Check {
  return (given, at) => {
    const found = faults(given, rule, at);
    if (found.length > 0) return found;
    return conflicts(given as T).map((fault) => `${formatPath(at) || 'props'}: ${fault}`);
  };
}

export function isValid<T>(given: T, rules: NoInfer<Rule<T>>): boolean {
  return faults(given, rules, []).length === 0;
}

/**
 * Throws one error that names every prop that breaks its rule. Call it before `super`, so that a
 * refused construct never joins its scope.
 */
export function checkProps<Props>(
  scope: Construct,
  id: string,
  props: Props,
  rules: NoInfer<Rule<Props>>,
): void {
  const found = faults(props, rules, []);
  if (found.length === 0) return;
  const path = [scope.node.path, id].filter(Boolean).join('/');
  throw new UserError([`${path} has invalid props:`, ...found].join('\n  '));
}
