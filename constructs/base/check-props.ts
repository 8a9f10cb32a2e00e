import type { Construct } from 'constructs';
import { isFields } from '../../core/merge';
import { formatPath, type Path } from '../../core/path';
import { show, UserError } from '../../core/problem';
import { RULES, type ValueRule } from '../../core/value-rules';

/** Shaped like the props. The rules for a list apply to each of its items. */
type PropRules<T> = T extends readonly (infer Item)[]
  ? PropRules<Item>
  : T extends object
    ? { readonly [Key in keyof T]?: PropRules<T[Key]> }
    : ValueRule;

export const NAME_RULES = { name: RULES.objectName, namespace: RULES.namespace };
export const VOLUME_RULES = { size: RULES.size, storageClass: RULES.objectName };

const QUANTITY_RULES = { cpu: RULES.cpu, memory: RULES.size, 'ephemeral-storage': RULES.size };
export const RESOURCE_RULES = { requests: QUANTITY_RULES, limits: QUANTITY_RULES };

const isRule = (rules: object): rules is ValueRule =>
  'fault' in rules && typeof rules.fault === 'function';

function faults(given: unknown, rules: object, at: Path): string[] {
  if (given === undefined) return [];
  if (Array.isArray(given))
    return given.flatMap((item, index) => faults(item, rules, [...at, index]));
  if (isRule(rules)) {
    const fault = rules.fault(given);
    return fault ? [`${formatPath(at)}: ${show(given)} ${fault}`] : [];
  }
  if (!isFields(given)) return [];
  return Object.entries(rules).flatMap(([key, below]: [string, object]) =>
    faults(given[key], below, [...at, key]),
  );
}

/** Throws one error that names every prop that breaks its rule. */
export function checkProps<Props extends object>(
  construct: Construct,
  props: Props,
  rules: NoInfer<PropRules<Props>>,
): void {
  const found = faults(props, rules, []);
  if (found.length === 0) return;
  throw new UserError([`${construct.node.path} has invalid props:`, ...found].join('\n  '));
}
