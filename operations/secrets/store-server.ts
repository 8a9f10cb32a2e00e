// An in-cluster store reads its identities only as it starts.
import { storeOfIdentities } from '../../constructs/base/store-identity';
import { KINDS } from '../../core/kinds';
import { type Live, ref } from '../kubernetes/api';
import type { Deployment } from '../kubernetes/workloads';
import { waitUntilAvailable } from '../runtime/available';
import type { Session } from '../session/session';
import { MARKS } from './annotations';

/** The Deployment that reads this Secret. One that an earlier release rendered reads none. */
export async function serverOf(
  { api }: Session,
  { name, namespace }: { readonly name: string; readonly namespace?: string },
): Promise<Live<Deployment> | undefined> {
  const live = await api.get<Deployment>(ref(KINDS.deployment, storeOfIdentities(name), namespace));
  const { volumes = [] } = live?.spec.template.spec ?? {};
  const sources = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return sources.some(({ secret }) => secret?.name === name) ? live : undefined;
}

/** The mark goes last, so that a run which is killed is finished by the next. */
export async function reloadIdentities(
  session: Session,
  secret: Live,
  mark: string,
): Promise<void> {
  const server = await serverOf(session, secret.metadata);
  if (server) {
    const { name, namespace = '' } = server.metadata;
    session.progress(`restarting the store ${namespace}/${name}, whose users have changed`);
    const metadata = { annotations: { [MARKS.unloaded]: mark } };
    await session.api.patch(server, { spec: { template: { metadata } } });
    // One that was down may need the rest of this run to come up.
    if (server.status?.availableReplicas) await waitUntilAvailable(session, { name, namespace });
  }
  await session.api.patch(secret, { metadata: { annotations: { [MARKS.unloaded]: null } } });
}
