import type { Manifest } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import type { ClusterApi, Live } from '../kubernetes/api';
import { OPERATIONS_MANAGER } from '../kubernetes/kubernetes-api';
import type { Session } from '../session/session';
import { retrying } from './wait';

/** Safe to repeat when the answer to a create was lost. */
export async function getOrCreate<T extends Manifest = Manifest>(
  api: ClusterApi,
  object: Manifest,
): Promise<Live<T>> {
  return (await api.get<T>(object)) ?? api.create<T>(object);
}

/** Creates those that are missing, and leaves their fields to whoever applies them. */
export async function createUnowned(session: Session, objects: readonly Manifest[]): Promise<void> {
  const { api } = session;
  for (const object of objects) {
    if (await retrying(session, () => api.get(object))) continue;
    await retrying(session, async () => handOver(session, await getOrCreate(api, object)));
  }
}

/**
 * Creating an object makes us the owner of all its fields, and a field that the file later drops
 * would then stay for ever. This keeps only the mark, and leaves the rest to whoever applies it.
 */
export async function handOver({ api }: Session, object: Live): Promise<void> {
  const { managedFields = [] } = object.metadata;
  const ours = {
    manager: OPERATIONS_MANAGER,
    operation: 'Update',
    apiVersion: object.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${ANNOTATIONS.restore}`]: {} } } },
  };
  const others = managedFields.filter(({ manager }) => manager !== OPERATIONS_MANAGER);
  await api.patch(object, { metadata: { managedFields: [...others, ours] } });
}
