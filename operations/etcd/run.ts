import type { EtcdChange, EtcdPlan } from '../../charts/etcd-plan';
import { ETCD_LABELS } from '../../constructs/etcd-manifest';
import { KINDS } from '../../constructs/kinds';
import type { RestoreRecord } from '../restore/journal';
import { JournalledRun, type JournalledStep } from '../restore/journalled-run';
import type { Session } from '../session';
import type { EtcdObject } from './health';

export type EtcdStep = JournalledStep<EtcdRun>;

/** A restore of an etcd cluster. */
export class EtcdRun extends JournalledRun<EtcdObject> {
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
