import type { Rendering } from '../../charts/rendering';
import { KINDS } from '../../constructs/kinds';
import { LABELS } from '../../constructs/names';
import type { Inventory } from '../inventory';

/** All that a row is made from. */
export interface Look {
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
