// An in-cluster store reads its identities only as it starts.
import { storeOfIdentities } from '../../constructs/base/store-identity';
import { KINDS } from '../../core/manifest';
import type { Deployment } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { waitUntilAvailable } from '../runtime/available';
import type { Session } from '../session/session';
import { SECRET_ANNOTATIONS } from './annotations';

/** The store's Deployment, if it already mounts this Secret. */
export async function serverOf(
  { api }: Session,
  { name, namespace }: { readonly name: string; readonly namespace?: string },
): Promise<Live<Deployment> | undefined> {
  const live = await api.get<Deployment>(ref(KINDS.deployment, storeOfIdentities(name), namespace));
  const { volumes = [] } = live?.spec.template.spec ?? {};
  const sources = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return sources.some(({ secret }) => secret?.name === name) ? live : undefined;
}

/** The annotation is removed last, so that the next run finishes one that was killed. */
export async function reloadIdentities(
  session: Session,
  secret: Live,
  annotation: string,
): Promise<void> {
  const server = await serverOf(session, secret.metadata);
  if (server) {
    const { name, namespace = '' } = server.metadata;
    session.progress(`restarting the store ${namespace}/${name}, whose users have changed`);
    const metadata = { annotations: { [SECRET_ANNOTATIONS.unloaded]: annotation } };
    await session.api.patch(server, { spec: { template: { metadata } } });
    // A server that was already down may need the rest of this run before it can start.
    if (server.status?.availableReplicas) await waitUntilAvailable(session, { name, namespace });
  }
  await session.api.patch(secret, {
    metadata: { annotations: { [SECRET_ANNOTATIONS.unloaded]: null } },
  });
}
