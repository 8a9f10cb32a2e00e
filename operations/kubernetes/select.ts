// Picks from objects that have been listed, as the API server would.
import type { Labels, Manifest } from '../../core/manifest';
import type { Selector } from '../../upstream/kubernetes/objects';

type Requirement = NonNullable<Selector['matchExpressions']>[number];

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = labels[key];
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  if (operator === 'Gt') return Number(value) > Number(values[0]);
  if (operator === 'Lt') return Number(value) < Number(values[0]);
  return operator === 'Exists';
}

export function selects(
  { matchLabels = {}, matchExpressions = [] }: Selector = {},
  labels: Labels = {},
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every((requirement) => meets(labels, requirement))
  );
}

export function named<T extends Manifest>(
  objects: readonly T[] | undefined,
  name: string | undefined,
): T | undefined {
  return objects?.find(({ metadata }) => metadata.name === name);
}

export function labelled<T extends Manifest>(
  objects: readonly T[] | undefined,
  matchLabels: Labels,
): T[] {
  return objects?.filter(({ metadata }) => selects({ matchLabels }, metadata.labels)) ?? [];
}
