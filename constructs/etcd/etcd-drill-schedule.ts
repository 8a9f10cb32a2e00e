import { Construct } from 'constructs';
import { apiGroup, KINDS } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import type { DrillJob } from '../../upstream/etcd/etcd-manifest';
import { emitAgentCronJob } from '../base/agent-cron-job';
import { emit } from '../base/emit';
import { grant, only, rule } from '../base/rbac';

/** For two drills, whose pods have half an hour each, and their calls to the store. */
const DEADLINE_SECONDS = 2 * 3600;

interface EtcdDrillScheduleProps {
  readonly job: DrillJob;
  /** Five cron fields, in UTC. */
  readonly schedule: string;
}

/** Apart from the snapshots' CronJob, which it can then neither delay nor lend its rights. */
export class EtcdDrillSchedule extends Construct {
  constructor(scope: Construct, id: string, { job, schedule }: EtcdDrillScheduleProps) {
    super(scope, id);
    const labels = { [LABELS.etcd]: job.name };
    const metadata = { name: stableNames.etcdDrills(job.name), namespace: job.namespace, labels };
    const results = [stableNames.lastDrill(job.name), stableNames.objectiveMissed(job.name)];
    emit(this, KINDS.serviceAccount, metadata);
    grant(this, metadata, metadata, [
      rule('', ['pods'], ['create', 'get', 'list', 'delete']),
      rule('', ['pods/log'], ['get']),
      // Kubernetes cannot limit a create to a name.
      rule('', ['configmaps'], ['create']),
      ...only(results, rule('', ['configmaps'], ['get', 'patch', 'delete'])),
      rule(apiGroup(KINDS.etcdSnapshot), ['etcdsnapshots'], ['get']),
    ]);
    emitAgentCronJob(this, metadata, {
      task: 'drill',
      job,
      schedule,
      image: job.commandImage,
      imagePull: job.imagePull,
      retries: 0,
      deadlineSeconds: DEADLINE_SECONDS,
    });
  }
}
