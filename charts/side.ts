import type { Manifest } from '../constructs/manifest';
import type { BundleReference } from '../constructs/upstream-bundle';
import type { Rendering } from './rendering';

/** What objects do not say. The tree keeps it in `FACTS_FILE`, so it is a stored format. */
export interface Facts {
  readonly version: 1;
  readonly acceptLoss: readonly string[];
  readonly bundles: readonly BundleReference[];
}

export const FACTS_FILE = 'review.json';

/** One side of a comparison: an environment as rendered, as committed, or as deployed. */
export interface Side {
  readonly name: string;
  readonly objects: readonly Manifest[];
  /** The live cluster has none, nor has a tree that an earlier release wrote. */
  readonly facts?: Facts;
}

export function sideOf({ environment, units }: Rendering): Side {
  const bundles = units.flatMap((unit) => unit.bundles);
  return {
    name: environment.name,
    objects: units.flatMap((unit) => unit.objects),
    facts: { version: 1, acceptLoss: environment.acceptLoss, bundles },
  };
}
