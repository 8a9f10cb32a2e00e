import type { Rendering } from '../../charts/plans/rendering';
import { KINDS } from '../../core/kinds';
import { LABELS } from '../../core/names';
import type { Inventory } from '../runtime/inventory';

/** All that a row is made from. */
export interface StatusInput {
  readonly rendering: Rendering;
  readonly inventory: Inventory;
  readonly now: Date;
}

/** The kinds of which only ours are listed. */
export const OURS = {
  instances: { ...KINDS.pod, labels: { [LABELS.podRole]: 'instance' } },
  journals: { ...KINDS.configMap, labels: LABELS.journal },
  etcdJournals: { ...KINDS.configMap, labels: LABELS.etcd },
  etcdSchedules: { ...KINDS.cronJob, labels: LABELS.etcd },
  etcdCertificates: { ...KINDS.certificate, labels: LABELS.etcd },
  replicaStates: { ...KINDS.configMap, labels: LABELS.replica },
  replicaAccounts: { ...KINDS.serviceAccount, labels: LABELS.replica },
} as const;
