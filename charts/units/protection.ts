import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, LABELS } from '../../core/names';

const HOLDS_DATA = [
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

/** For a replica that is only the account: deleting it deletes the copies that it owns. */
export function holdsData(object: Manifest): boolean {
  const ofReplica = object.metadata.labels?.[LABELS.replica] !== undefined;
  if (isKind(object, KINDS.physicalReplica)) return true;
  if (ofReplica && !isKind(object, KINDS.namespace)) return isKind(object, KINDS.serviceAccount);
  return HOLDS_DATA.some((type) => isKind(object, type));
}

/** Marks an object whose deletion would take data with it. Others are returned as they are. */
export function protect(object: Manifest): Manifest {
  return holdsData(object) ? merge(object, { metadata: { annotations: PROTECTION } }) : object;
}

export function isProtected(object: Manifest): boolean {
  return (
    isKind(object, KINDS.crd) || object.metadata.annotations?.[ANNOTATIONS.protected] === 'true'
  );
}
