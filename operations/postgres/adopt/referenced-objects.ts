import { takesSnapshots } from '../../../constructs/postgres/volume-snapshots';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import {
  describeObject,
  isKind,
  KINDS,
  type Manifest,
  type ObjectType,
} from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { valueAt } from '../../../core/path';
import { type ClusterApi, type Live, type ObjectRef, ref } from '../../kubernetes/api';

interface Owner extends ObjectType {
  readonly name: string;
  readonly uid: string;
}

export const ownersOf = ({ metadata }: Live): readonly Owner[] =>
  (metadata.ownerReferences ?? []) as readonly Owner[];

export const dependsOn = (object: Manifest, { metadata }: Manifest): boolean =>
  object.metadata.namespace === metadata.namespace &&
  valueAt(object, ['spec', 'cluster', 'name']) === metadata.name;

const DEPENDENT_KINDS = ['Pooler', 'Database', 'DatabaseRole', 'Publication', 'Subscription'];

/** By the name of the field that holds a reference, since the CRDs have dozens of them. */
function typeReferredToBy(field: string, value: unknown): ObjectType | undefined {
  if (/configMap/i.test(field)) return KINDS.configMap;
  if (field === 'barmanObjectName') return KINDS.objectStore;
  if (field === 'serviceAccountName') return KINDS.serviceAccount;
  if (field === 'imageCatalogRef' && valueAt(value, ['kind']) === 'ImageCatalog')
    return KINDS.imageCatalog;
  return /secret/i.test(field) || valueAt(value, ['key']) ? KINDS.secret : undefined;
}

function references(value: unknown, namespace?: string, field = ''): ObjectRef[] {
  if (Array.isArray(value)) return value.flatMap((item) => references(item, namespace, field));
  const type = typeReferredToBy(field, value);
  const name = isFields(value) ? value.name : value;
  if (type && typeof name === 'string' && /^[a-z0-9][-a-z0-9.]*$/.test(name))
    return [ref(type, name, namespace)];
  if (!isFields(value) || /^(labels|annotations)$/.test(field)) return [];
  return Object.entries(value).flatMap(([key, item]) => references(item, namespace, key));
}

/** The live objects that a Cluster needs, now or once it is adopted. The Cluster comes last. */
export async function referencedObjects(
  api: ClusterApi,
  plan: Pick<DatabasePlan, 'namespace' | 'objects'>,
  cluster: Live,
): Promise<Live[]> {
  const { namespace } = plan;
  const { name } = cluster.metadata;
  const seen = new Set([describeObject(cluster)]);
  const found: Live[] = [];
  const visit = async (wanted: ObjectRef): Promise<void> => {
    const key = describeObject({ ...wanted });
    if (seen.has(key)) return;
    seen.add(key);
    const object = await api.get(wanted);
    if (!object) return;
    for (const next of references(object.spec, namespace)) await visit(next);
    // Such as an ExternalSecret, whose deletion would take the Secret along.
    for (const { apiVersion, kind, name: owner } of ownersOf(object)) {
      if (isKind(object, KINDS.secret) && kind !== KINDS.cluster.kind)
        await visit(ref({ apiVersion, kind }, owner, namespace));
    }
    found.push(object);
  };

  // Deleting such a schedule can delete its Backups, and with them their snapshots.
  const dependents = (await api.list(KINDS.scheduledBackup, { namespace })).filter(takesSnapshots);
  for (const kind of DEPENDENT_KINDS)
    dependents.push(...(await api.list({ ...KINDS.cluster, kind }, { namespace })));
  for (const wanted of [
    ref(KINDS.namespace, namespace),
    ...['app', 'superuser', 'ca'].map((use) => ref(KINDS.secret, `${name}-${use}`, namespace)),
    ref(KINDS.serviceAccount, name, namespace),
    ...references(cluster.spec, namespace),
    ...dependents.filter((object) => dependsOn(object, cluster)),
    ...plan.objects,
  ]) {
    await visit(wanted);
  }
  return [...found, cluster];
}
