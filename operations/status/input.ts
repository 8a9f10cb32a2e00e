import type { Rendering } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { type Journal, parseJournal } from '../journal/journal';
import { named } from '../kubernetes/select';
import type { Inventory } from '../runtime/inventory';
import { namesOf, type Plan } from '../session/plan';

/** All that a row is made from. */
export interface StatusInput {
  readonly rendering: Rendering;
  readonly inventory: Inventory;
  readonly now: Date;
}

/** The kinds of which only ours are listed. */
export const OURS = {
  instances: { ...KINDS.pod, labels: { [LABELS.podRole]: 'instance' } },
  claims: { ...KINDS.claim, labels: LABELS.cluster },
  journals: { ...KINDS.configMap, labels: LABELS.journal },
  etcdJournals: { ...KINDS.configMap, labels: LABELS.etcd },
  etcdSchedules: { ...KINDS.cronJob, labels: LABELS.etcd },
  etcdCertificates: { ...KINDS.certificate, labels: LABELS.etcd },
  lastDrills: { ...KINDS.configMap, labels: LABELS.drillsOf },
  replicaStates: { ...KINDS.configMap, labels: LABELS.replica },
  replicaAccounts: { ...KINDS.serviceAccount, labels: LABELS.replica },
} as const;

/** Undefined when it could not be read. Throws if it is damaged. */
export function journalOf({ inventory }: StatusInput, plan: Plan): Journal | undefined {
  const { section, journal: name } = namesOf(plan);
  const type = { databases: OURS.journals, etcd: OURS.etcdJournals }[section];
  const journals = inventory.within<ConfigMap>(type, plan.namespace);
  return journals && parseJournal(named(journals, name));
}
