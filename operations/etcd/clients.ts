// Keeps clients from a cluster whose data is not verified yet.
import { KINDS, type Labels } from '../../core/manifest';
import { ETCD_CLIENT_PORT, ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import type { Service } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { handOver } from '../runtime/ownership';
import { plannedEtcd } from '../session/plan';
import type { EtcdRun } from './run';

/** No pod has this label, so a Service that selects on it leads nowhere. */
const CLOSED = 'keelson.dev/closed-v1';

/** Those that the operator puts on a member's pod and claim. */
export function operatorLabels(cluster: string): Labels {
  return {
    'app.kubernetes.io/name': 'etcd',
    'app.kubernetes.io/instance': cluster,
    'app.kubernetes.io/managed-by': 'etcd-operator',
    [ETCD_LABELS.cluster]: cluster,
  };
}

/** Ours and the user's. The operator would undo any change to its own two. */
export async function clientServices({ session, plan }: EtcdRun): Promise<Live<Service>[]> {
  const voter: Labels = {
    ...plannedEtcd(plan).spec.additionalMetadata?.labels,
    ...operatorLabels(plan.name),
    [ETCD_LABELS.role]: 'voter',
    [CLOSED]: plan.name,
  };
  const all = await session.api.list<Service>(KINDS.service, { namespace: plan.namespace });
  return all.filter(({ metadata, spec: { selector = {}, ports = [] } }) => {
    const terms = Object.entries(selector);
    return (
      ![plan.name, `${plan.name}-client`].includes(metadata.name) &&
      ports.some(({ targetPort }) => targetPort === ETCD_CLIENT_PORT || targetPort === 'client') &&
      terms.length > 0 &&
      terms.every(([key, value]) => voter[key] === value)
    );
  });
}

const isClosed = ({ spec }: Service): boolean => spec.selector?.[CLOSED] !== undefined;

export async function closeToClients(run: EtcdRun): Promise<void> {
  for (const service of await clientServices(run)) {
    if (!isClosed(service))
      await run.patch(service, { spec: { selector: { [CLOSED]: run.plan.name } } });
  }
}

export async function openToClients(run: EtcdRun): Promise<void> {
  for (const service of await clientServices(run)) {
    if (isClosed(service)) await run.patch(service, { spec: { selector: { [CLOSED]: null } } });
    // A selector has one owner, and a later change of it must not conflict with us.
    const opened = await run.session.api.get(service);
    if (opened) await handOver(run.session, opened);
  }
}

/** For an abort. The process that it ousted can neither close nor open them afterwards. */
export async function staysClosed(run: EtcdRun): Promise<boolean> {
  const services = await clientServices(run);
  for (const service of services)
    await run.patch(service, { metadata: { annotations: run.abortStamp } });
  return services.length > 0 && services.every(isClosed);
}
