import { isFields } from '../../core/merge';
import { parsePath, valueAt } from '../../core/path';
import type { FieldChange } from '../change';
import { HIDDEN } from '../secret-values';
import type { PlannedChange } from './plan';

export const PULUMI_MASK = '[secret]';

/** Pulumi's marks for a wrapped secret, and for a value that only `up` will know. */
const SIGNATURE = '4dabf18193072939515e22adb298388d';
const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';

// Live values are anybody's, and `--show-secrets` masks nothing, so names are judged too.
const SENSITIVE_KEY =
  /^(env|(string|binary)?data)$|password|token|private.?key|secret(data)?$|last-applied/i;

/** For a path that leads into a secret, the secret itself. */
export function inputAt(inputs: unknown, path: string): unknown {
  return parsePath(path).reduce((value: unknown, step) => {
    if (value === PULUMI_MASK || (isFields(value) && SIGNATURE in value)) return value;
    return typeof value === 'object' ? valueAt(value, [step]) : undefined;
  }, inputs);
}

const keysOf = (path: string): string[] =>
  parsePath(path).filter((step) => typeof step === 'string');

/** Whether one path leads into the other. Pulumi numbers a list's items, where we name them. */
export function overlap(one: string, other: string): boolean {
  const [first = '', second = ''] = [one, other].map((path) =>
    keysOf(path)
      .map((key) => `${key}.`)
      .join(''),
  );
  return first.startsWith(second) || second.startsWith(first);
}

function redact(value: unknown, sensitive: boolean): unknown {
  if (value === undefined) return undefined;
  if (sensitive || value === PULUMI_MASK) return HIDDEN;
  if (value === UNKNOWN) return '(known after up)';
  if (Array.isArray(value)) return value.map((item) => redact(item, false));
  if (!isFields(value)) return value;
  if (SIGNATURE in value) return HIDDEN;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, redact(item, SENSITIVE_KEY.test(key))]),
  );
}

export function isSecret({ kind }: { readonly kind: string }): boolean {
  return kind.startsWith('Secret');
}

export function fieldsOf(planned: PlannedChange, paths = planned.paths): FieldChange[] {
  return paths.map((path) => {
    const sensitive = isSecret(planned) || keysOf(path).some((key) => SENSITIVE_KEY.test(key));
    const before = redact(inputAt(planned.before, path), sensitive);
    const after = redact(inputAt(planned.after, path), sensitive);
    return { path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
  });
}
