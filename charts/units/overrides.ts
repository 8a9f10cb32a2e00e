import type { BundleReference } from '../../constructs/base/upstream-bundle';
import { describeObject, type Fields, type Manifest, qualifiedName } from '../../core/manifest';
import { merge } from '../../core/merge';
import { pathTo, valueAt } from '../../core/path';
import { type Problem, suggest } from '../../core/problem';
import { withListDefaults } from '../../upstream/cnpg/list-defaults';
import type { Unit } from '../plans/rendering';
import { reservedChanges } from './reserved';

export type Overrides = Readonly<Record<string, Fields>>;

export function selectors(object: Manifest): string[] {
  const { kind, metadata } = object;
  return [kind, `${kind}/${metadata.name}`, `${kind}/${qualifiedName(object)}`];
}

const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];
const RENAMES = 'changes a kind, name or namespace; change the setting instead';

/**
 * A bundle's objects are unknown until it is read, so its patch is checked only then. Of several
 * bundles it goes to the one that we patch the same object in, or else to the first.
 */
function patchingBundle(
  bundles: readonly BundleReference[],
  selector: string,
  fields: Fields,
): BundleReference[] {
  const [kind = '', ...rest] = selector.split('/');
  const patch = { target: { kind, name: rest.at(-1) ?? '' }, merge: fields };
  const holder = bundles.find(({ patches }) =>
    patches.some(({ target }) => target.kind === kind && target.name === patch.target.name),
  );
  return bundles.map((bundle) =>
    bundle === (holder ?? bundles[0]) ? { ...bundle, patches: [...bundle.patches, patch] } : bundle,
  );
}

/** Merges each override into the objects that it selects. `path` is where the overrides stand. */
export function applyOverrides(
  units: readonly Unit[],
  overrides: Overrides = {},
  path: string,
  report: (problem: Problem) => void,
): readonly Unit[] {
  return Object.entries(overrides).reduce((current, [selector, fields]) => {
    const at = pathTo(path, selector);
    const selected = (object: Manifest): boolean => selectors(object).includes(selector);
    // A selector such as `Service` matches several objects. Report each mistake once.
    const said = new Set<string>();
    const refuse = (message: string): void => {
      if (!said.has(message)) report({ path: at, message });
      said.add(message);
    };
    const override = (object: Manifest): Manifest => {
      const result = withListDefaults(merge(object, fields));
      if (IDENTITY.some((field) => valueAt(result, field) !== valueAt(object, field))) {
        refuse(RENAMES);
        return object;
      }
      reservedChanges(object, result).forEach(refuse);
      return result;
    };
    if (current.some(({ objects }) => objects.some(selected))) {
      return current.map((unit) => ({
        ...unit,
        objects: unit.objects.map((object) => (selected(object) ? override(object) : object)),
        overridden: [
          ...(unit.overridden ?? []),
          ...unit.objects
            .filter(selected)
            .map((object) => ({ object: describeObject(object), fields })),
        ],
      }));
    }
    const [only, ...others] = current;
    if (only?.bundles[0] && others.length === 0 && selector.includes('/')) {
      if (IDENTITY.some((field) => valueAt(fields, field) !== undefined)) refuse(RENAMES);
      return [{ ...only, bundles: patchingBundle(only.bundles, selector, fields) }];
    }
    const known = current.flatMap(({ objects }) =>
      objects.flatMap((item) => selectors(item).slice(0, 2)),
    );
    const fix = known.length > 0 ? suggest(selector, [...new Set(known)]) : 'use "Kind/name"';
    refuse(`selects no object; ${fix}`);
    return current;
  }, units);
}
