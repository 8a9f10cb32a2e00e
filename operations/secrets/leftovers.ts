// Keys to a store that were copied for something which no longer uses them.
import type { SecretRequest } from '../../constructs/generated-secret';
import { KINDS } from '../../constructs/kinds';
import { LABELS } from '../../constructs/names';
import type { Live } from '../cluster/api';
import type { Session } from '../session';
import { retrying } from '../wait';

async function leftoversIn(
  { api }: Session,
  namespace: string,
  requests: readonly SecretRequest[],
): Promise<Live[]> {
  const copies = await api.list(KINDS.secret, {
    namespace,
    labels: { [LABELS.generated]: 'copy' },
  });
  const unwanted = copies.filter(
    ({ metadata }) => !requests.some(({ name }) => name === metadata.name),
  );
  const ofEtcd = unwanted.filter(
    ({ metadata: { name, labels } }) =>
      name.endsWith('-keys') &&
      labels?.[LABELS.etcd] !== undefined &&
      requests.some((request) => request.labels?.[LABELS.etcd] === labels[LABELS.etcd]),
  );
  const ofArchives = unwanted.filter(
    ({ metadata }) => !metadata.labels?.[LABELS.etcd] && metadata.name.endsWith('-store-keys'),
  );
  if (ofArchives.length === 0) return ofEtcd;
  // Another unit, or another environment, may share the namespace.
  const stores = await api.list(KINDS.objectStore, { namespace });
  const used = JSON.stringify(stores.map(({ spec }) => spec));
  return [...ofEtcd, ...ofArchives.filter(({ metadata }) => !used.includes(`"${metadata.name}"`))];
}

/** In the namespaces of these requests, which must be all those of their units. */
export async function leftoverKeys(
  session: Session,
  requests: readonly SecretRequest[],
): Promise<Live[]> {
  const found: Live[] = [];
  for (const namespace of new Set(requests.map((request) => request.namespace))) {
    const here = requests.filter((request) => request.namespace === namespace);
    found.push(...(await retrying(session, () => leftoversIn(session, namespace, here))));
  }
  return found;
}

export async function removeLeftoverKeys(
  session: Session,
  requests: readonly SecretRequest[],
): Promise<void> {
  for (const secret of await leftoverKeys(session, requests)) {
    const { namespace, name } = secret.metadata;
    await retrying(session, () => session.api.delete(secret));
    session.progress(
      `removed Secret ${namespace}/${name}, a copy of a store's keys that nothing uses`,
    );
  }
}
