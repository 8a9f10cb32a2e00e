import type { EtcdChange, EtcdPlan } from '../../charts/plans/etcd-plan';
import { KINDS } from '../../core/manifest';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import type { EtcdCluster } from '../../upstream/kubernetes/objects';
import type { RestoreRecord } from '../journal/journal';
import { JournalledRun, type JournalledStep } from '../journal/journalled-run';
import type { EtcdStepName } from '../journal/step-names';
import type { Session } from '../session/session';

export type EtcdStep = JournalledStep<EtcdRun>;

/** A restore of an etcd cluster. */
export class EtcdRun extends JournalledRun<EtcdCluster, EtcdStepName> {
  readonly clusterType = KINDS.etcdCluster;
  readonly clusterLabel = ETCD_LABELS.cluster;
  /** The record as this process found it. What the steps before that one saw may be days old. */
  readonly inherited: RestoreRecord;

  constructor(
    session: Session,
    readonly plan: EtcdPlan,
    readonly change: EtcdChange,
    record: RestoreRecord,
  ) {
    super(session, plan, record, change.timeoutMinutes);
    this.inherited = record;
  }
}
