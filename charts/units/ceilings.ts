import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, LABELS } from '../../core/names';
import type { Environment } from '../schema/environment';

/** A database's Cluster bears its `growTo` beside the spec, which growth never changes. */
export function withCeilings(object: Manifest, { databases }: Environment): Manifest {
  if (!isKind(object, KINDS.cluster)) return object;
  const database = databases[object.metadata.labels?.[LABELS.database] ?? ''];
  const ceilings = (['storage', 'walStorage'] as const).flatMap((setting) => {
    const growTo = database?.[setting]?.growTo;
    return growTo ? `${setting}=${growTo}` : [];
  });
  const annotations = { [ANNOTATIONS.growTo]: ceilings.join(',') };
  return ceilings.length > 0 ? merge(object, { metadata: { annotations } }) : object;
}
