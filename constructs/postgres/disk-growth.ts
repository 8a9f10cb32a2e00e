import { Construct } from 'constructs';
import { apiGroup, KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { stableNames } from '../../core/names';
import { type AgentSchedule, emitAgentCronJob } from '../base/agent-cron-job';
import { emit } from '../base/emit';
import { grant, rule } from '../base/rbac';

/** How long one run watches. The next is due by then, so a disk is never unwatched for long. */
export const WATCH_SECONDS = 600;

/** The name and the namespace are the database's. */
export interface DiskGrowthProps extends Namespaced, Omit<AgentSchedule, 'schedule'> {
  readonly labels: Labels;
  /** New standbys start from volume snapshots, so their claims may have to be made again. */
  readonly hasSnapshots: boolean;
}

/** Grows the claims of one database unattended. It may not change a Cluster. */
export class DiskGrowth extends Construct {
  constructor(scope: Construct, id: string, props: DiskGrowthProps) {
    super(scope, id);
    const { name, namespace, labels, hasSnapshots } = props;
    const metadata = { name: stableNames.disks(name), namespace, labels };
    const onClaims = ['list', 'patch', ...(hasSnapshots ? ['create', 'delete'] : [])];
    emit(this, KINDS.serviceAccount, metadata);
    grant(this, metadata, metadata, [
      rule(apiGroup(KINDS.cluster), ['clusters'], ['list']),
      rule('', ['pods'], ['list']),
      rule('', ['pods/exec'], ['create', 'get']),
      rule('', ['persistentvolumeclaims'], onClaims),
    ]);
    emitAgentCronJob(this, metadata, {
      ...props,
      task: 'grow',
      job: { version: 1, name, namespace },
      schedule: '* * * * *',
      retries: 0,
      deadlineSeconds: WATCH_SECONDS + 180,
    });
  }
}
