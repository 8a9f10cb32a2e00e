import { isKind, KINDS, type Manifest, qualifiedName } from '../core/manifest';
import { LABELS } from '../core/names';

/** Something that holds data, across the objects and generations that make it up. */
export interface DataOwner {
  readonly noun: 'database' | 'etcd' | 'replica' | 'store' | 'claim' | 'volume';
  readonly name: string;
  readonly namespace?: string;
  /** Such as `shop/orders`. */
  readonly id: string;
  /** Such as `database shop/orders`, as consents and facts spell it. */
  readonly title: string;
}

function nounAndName(object: Manifest): [DataOwner['noun'], string] | undefined {
  const { name, labels } = object.metadata;
  if (isKind(object, KINDS.volume)) return ['volume', name];
  if (labels?.['app.kubernetes.io/name'] === 'seaweedfs') return ['store', name];
  if (isKind(object, KINDS.claim)) return ['claim', name];
  if (isKind(object, KINDS.etcdCluster)) return ['etcd', name];
  if (isKind(object, KINDS.physicalReplica)) return ['replica', name];
  for (const noun of ['replica', 'database', 'etcd'] as const) {
    const label = labels?.[LABELS[noun]];
    if (label !== undefined && !isKind(object, KINDS.namespace)) return [noun, label];
  }
  return isKind(object, KINDS.cluster) ? ['database', name] : undefined;
}

/** The owner that an object is a part of. */
export function dataOwnerOf(object: Manifest): DataOwner | undefined {
  const found = nounAndName(object);
  if (!found) return undefined;
  const [noun, name] = found;
  const { namespace } = object.metadata;
  const id = qualifiedName({ metadata: { name, namespace } });
  return { noun, name, namespace, id, title: `${noun} ${id}` };
}

const STORING_KINDS = [KINDS.etcdCluster, KINDS.physicalReplica, KINDS.claim, KINDS.volume];

/** The owner whose data is deleted if this object is. */
export function ownerStoredIn(object: Manifest): DataOwner | undefined {
  const owner = dataOwnerOf(object);
  const storesData =
    STORING_KINDS.some((type) => isKind(object, type)) ||
    (owner?.noun === 'replica'
      ? isKind(object, KINDS.serviceAccount) && object.metadata.name === owner.name
      : isKind(object, KINDS.cluster));
  return storesData ? owner : undefined;
}
