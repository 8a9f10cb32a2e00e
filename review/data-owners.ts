import { isKind, KINDS, qualifiedName } from '../core/kinds';
import type { Manifest } from '../core/manifest';
import { LABELS } from '../core/names';

/** Something that holds data, across the objects and generations that make it up. */
export interface Holder {
  readonly noun: 'database' | 'etcd' | 'replica' | 'store' | 'claim' | 'volume';
  readonly name: string;
  readonly namespace?: string;
  /** Such as `shop/orders`. */
  readonly id: string;
  /** Such as `database shop/orders`, as consents and facts spell it. */
  readonly title: string;
}

function nounAndName(object: Manifest): [Holder['noun'], string] | undefined {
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

/** What an object belongs to. */
export function holderOf(object: Manifest): Holder | undefined {
  const found = nounAndName(object);
  if (!found) return undefined;
  const [noun, name] = found;
  const { namespace } = object.metadata;
  const id = qualifiedName({ metadata: { name, namespace } });
  return { noun, name, namespace, id, title: `${noun} ${id}` };
}

const KEEPERS = [KINDS.etcdCluster, KINDS.physicalReplica, KINDS.claim, KINDS.volume];

/** The holder whose data goes when this very object does. */
export function keptBy(object: Manifest): Holder | undefined {
  const holder = holderOf(object);
  const keeps =
    KEEPERS.some((type) => isKind(object, type)) ||
    (holder?.noun === 'replica'
      ? isKind(object, KINDS.serviceAccount) && object.metadata.name === holder.name
      : isKind(object, KINDS.cluster));
  return keeps ? holder : undefined;
}
