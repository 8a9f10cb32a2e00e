import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { apiGroup, KINDS } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import { emitAgentCronJob } from '../base/agent-cron-job';
import { checkProps } from '../base/check-props';
import { emit } from '../base/emit';
import { grant, only, rule } from '../base/rbac';
import { s3KeyVariables } from '../base/workload';
import { type EtcdSnapshotScheduleProps, SNAPSHOT_SCHEDULE_RULES } from './etcd-props';

const HOUR = 3600;

/** Takes, verifies and prunes snapshots, since the operator has no schedules. */
export class EtcdSnapshotSchedule extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: EtcdSnapshotScheduleProps) {
    checkProps(scope, id, props, SNAPSHOT_SCHEDULE_RULES);
    super(scope, id);
    const { job } = props;
    const labels = { [LABELS.etcd]: job.name };
    const name = stableNames.etcdSchedule(job.name);
    const metadata = { name, namespace: job.namespace, labels };
    const group = apiGroup(KINDS.etcdCluster);
    emit(this, KINDS.serviceAccount, metadata);
    grant(this, metadata, metadata, [
      ...only([job.name], rule(group, ['etcdclusters'], ['get'])),
      ...only([stableNames.etcdJournal(job.name)], rule('', ['configmaps'], ['get'])),
      rule(group, ['etcdsnapshots'], ['create', 'get', 'delete']),
    ]);

    this.resource = emitAgentCronJob(this, metadata, {
      ...props,
      task: 'snapshot',
      env: s3KeyVariables(job.folder.credentialsSecret),
      retries: 2,
      deadlineSeconds: HOUR,
    });
  }
}
