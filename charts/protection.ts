import { isKind, KINDS } from '../constructs/kinds';
import type { Manifest } from '../constructs/manifest';
import { merge } from '../constructs/merge';
import { ANNOTATIONS } from '../constructs/names';

export const HOLDS_DATA = [
  KINDS.namespace,
  KINDS.cluster,
  KINDS.etcdCluster,
  KINDS.objectStore,
  KINDS.claim,
  KINDS.volume,
];

export const NEVER_PRUNED = {
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
};

const PROTECTION = {
  ...NEVER_PRUNED,
  [ANNOTATIONS.protected]: 'true',
  'kustomize.toolkit.fluxcd.io/force': 'disabled',
};

/** Marks an object whose deletion would take data with it. Others are returned as they are. */
export function protect(object: Manifest): Manifest {
  const holdsData = HOLDS_DATA.some((type) => isKind(object, type));
  return holdsData ? merge(object, { metadata: { annotations: PROTECTION } }) : object;
}

export function isProtected(object: Manifest): boolean {
  return (
    isKind(object, KINDS.crd) || object.metadata.annotations?.[ANNOTATIONS.protected] === 'true'
  );
}
