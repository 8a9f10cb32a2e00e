// pgro cannot pause a replica, and deleting one deletes its persistent schemas. But it changes its
// Service's selector only by merge patches, so a key that no pod has stays through every refresh.
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { KINDS } from '../../core/manifest';
import type { Service } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { Demands } from './demands';
import type { ReplicaRef } from './state';

/** A replica of Keelson's worklist that runs on pgro. */
export type ListedPlan = Pick<
  ReplicaPlan,
  'version' | 'key' | 'name' | 'namespace' | 'reportAs' | 'withheld' | 'needsEntry'
> &
  Pick<SyncSettings, 'worklist'>;

type Caller = Pick<Session, 'api' | 'clock' | 'progress'>;

/** `closing` until the open connections have been ended, and then `closed`. */
const WITHHELD = 'keelson.dev/withheld-v1';

/** The replica's Service, unless it is already as it should be. Only reads. */
export async function serviceToChange(
  { api }: Pick<Session, 'api'>,
  { name, namespace }: ReplicaRef,
  isWithheld: boolean,
): Promise<Live<Service> | undefined> {
  const service = await api.get<Service>(ref(KINDS.service, name, namespace));
  const wanted = isWithheld ? 'closed' : undefined;
  return service?.spec.selector?.[WITHHELD] === wanted ? undefined : service;
}

/** Takes the copy out of its Service, or puts it back. Safe to repeat. */
export async function withholdOnPgro(
  session: Pick<Session, 'api'>,
  replica: ReplicaRef,
  isWithheld: boolean,
): Promise<void> {
  const { api } = session;
  const service = await serviceToChange(session, replica, isWithheld);
  if (!service) return;
  const mark = (value: string | null): Promise<unknown> =>
    api.patch(service, { spec: { selector: { [WITHHELD]: value } } });
  if (!isWithheld) return void (await mark(null));
  await mark('closing');
  const { [WITHHELD]: _, ...labels } = service.spec.selector ?? {};
  // Before pgro's first restore there is no selector, and an empty one would match every pod.
  if (Object.keys(labels).length > 0) {
    const pods = await api.list(KINDS.pod, { namespace: replica.namespace, labels });
    for (const pod of pods) await api.delete(pod);
  }
  await mark('closed');
}

export async function isDueForEntry(session: Caller, plan: ListedPlan): Promise<boolean> {
  const demand = await new Demands(session, plan.worklist).of(plan);
  if (!demand) return false;
  return !!(await retrying(session, () => serviceToChange(session, plan, !!demand.unmet)));
}

/** Returns why the replica is not served, if its entry says so. */
export async function followEntry(
  session: Caller,
  plan: ListedPlan,
  demands = new Demands(session, plan.worklist),
): Promise<string | undefined> {
  const demand = await demands.of(plan);
  if (demand) await retrying(session, () => withholdOnPgro(session, plan, !!demand.unmet));
  return demand?.unmet;
}
