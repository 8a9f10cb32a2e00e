// An in-cluster store reads its identities, and a client its connection, only as it starts.
import { isConnection, type SecretRequest } from '../../constructs/base/generated-secret';
import { storeOfIdentities } from '../../constructs/base/store-identity';
import { describeObject, KINDS } from '../../core/manifest';
import type { Deployment } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { waitUntilAvailable } from '../runtime/available';
import type { Session } from '../session/session';
import { SECRET_ANNOTATIONS } from './annotations';
import { secretNamesIn } from './used-by';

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

async function workloadsUsing(
  { api }: Session,
  { name, namespace }: SecretRequest,
): Promise<Live<Deployment>[]> {
  const kinds = [KINDS.deployment, KINDS.statefulSet, KINDS.daemonSet];
  const all = await Promise.all(kinds.map((kind) => api.list<Deployment>(kind, { namespace })));
  return all.flat().filter(({ spec }) => secretNamesIn(spec.template.spec).includes(name));
}

/** The annotation is removed last, so that the next run finishes one that was killed. */
export async function restartReaders(
  session: Session,
  request: SecretRequest,
  secret: Live,
  annotation: string,
): Promise<void> {
  const restart = (workload: Live): Promise<Live> => {
    const metadata = { annotations: { [SECRET_ANNOTATIONS.unloaded]: annotation } };
    return session.api.patch(workload, { spec: { template: { metadata } } });
  };
  for (const workload of isConnection(request) ? await workloadsUsing(session, request) : []) {
    session.progress(`restarting ${describeObject(workload)}, whose connection has changed`);
    await restart(workload);
  }
  const server = !isConnection(request) && (await serverOf(session, request));
  if (server) {
    const { name, namespace = '' } = server.metadata;
    session.progress(`restarting the store ${namespace}/${name}, whose users have changed`);
    await restart(server);
    // A server that was already down may need the rest of this run before it can start.
    if (server.status?.availableReplicas) await waitUntilAvailable(session, { name, namespace });
  }
  await session.api.patch(secret, {
    metadata: { annotations: { [SECRET_ANNOTATIONS.unloaded]: null } },
  });
}
