// Flux's `${VARIABLE}`: where one counts as such, and how all other text is kept from it.
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { isFields, merge } from '../../core/merge';
import { LABELS } from '../../core/names';
import { fillVariables, variablesInText } from '../fields/flux-variables';
import type { Unit } from '../plans/rendering';

const NOT_SUBSTITUTED = 'kustomize.toolkit.fluxcd.io/substitute';

type Edit = (text: string) => string;

const STORE_FIELD =
  /^spec\.(configuration\.(endpointURL|destinationPath)|bootstrap\..*\.s3\.(endpoint|bucket))$/;

/** The values of these keys in JSON that we wrote. Users' quotes in it are escaped, so never match. */
function jsonValues(object: Manifest, path: string): RegExp | undefined {
  const { labels = {} } = object.metadata;
  const values = (keys: string): RegExp => new RegExp(`(?<="(?:${keys})": ?")([^"]*)`);
  if (isKind(object, KINDS.cronJob) && labels[LABELS.etcd] && path.endsWith('.args')) {
    return values('endpoint|bucket');
  }
  const isPlan = isKind(object, KINDS.configMap) && labels[LABELS.replica];
  return isPlan && path.startsWith('data.') ? values('endpointURL|destinationPath') : undefined;
}

/** Edits the addresses of stores in one way, and every other text and key in another. */
function editTexts(object: Manifest, address: Edit, other: Edit): Manifest {
  const namesStore = [KINDS.objectStore, KINDS.etcdCluster].some((type) => isKind(object, type));
  const edit = (text: string, path: string): string => {
    if (namesStore && STORE_FIELD.test(path)) return address(text);
    const values = jsonValues(object, path);
    const parts = values ? text.split(values) : [text];
    return parts.map((part, at) => (at % 2 === 1 ? address(part) : other(part))).join('');
  };
  const walk = (value: unknown, path: readonly string[]): unknown => {
    if (typeof value === 'string') return edit(value, path.join('.'));
    if (Array.isArray(value)) return value.map((item) => walk(item, path));
    if (!isFields(value)) return value;
    const entries = Object.entries(value);
    return Object.fromEntries(
      entries.map(([key, item]) => [other(key), walk(item, [...path, key])]),
    );
  };
  return walk(object, []) as Manifest;
}

/** Only an endpoint or a bucket holds variables. Anywhere else, `${NAME}` is text. */
export function variablesIn(objects: readonly Manifest[]): string[] {
  const names = new Set<string>();
  const collect: Edit = (text) => {
    for (const name of variablesInText(text)) names.add(name);
    return text;
  };
  // Few objects hold one anywhere, and that is much quicker to find out than where.
  const candidates = objects.filter((object) => JSON.stringify(object).includes('${'));
  for (const object of candidates) editTexts(object, collect, (text) => text);
  return [...names].sort();
}

/** The object with the addresses that Flux gives it, as far as these values tell. */
export function withAddresses(object: Manifest, values: ReadonlyMap<string, string>): Manifest {
  if (variablesIn([object]).length === 0) return object;
  return editTexts(
    object,
    (text) => fillVariables(text, (name) => values.get(name)),
    (text) => text,
  );
}

/** Objects that are given as they are belong to their author, variables and all. */
export function variablesOf({ role, objects }: Unit): string[] {
  return ['database', 'etcd', 'replica'].includes(role) ? variablesIn(objects) : [];
}

function shield(object: Manifest): Manifest {
  if (variablesIn([object]).length > 0) {
    return editTexts(
      object,
      (text) => text.replace(/\$(?!\{)/g, () => '$$'),
      (text) => text.replaceAll('$', () => '$$'),
    );
  }
  // Opting out leaves SQL in the tree, and in a diff, as it was written.
  return JSON.stringify(object).includes('$')
    ? merge(object, { metadata: { annotations: { [NOT_SUBSTITUTED]: 'disabled' } } })
    : object;
}

/** Flux substitutes in the whole of a unit or not at all, and reads `$$` as `$`. */
export function shieldText(unit: Unit): Unit {
  return variablesOf(unit).length > 0 ? { ...unit, objects: unit.objects.map(shield) } : unit;
}
