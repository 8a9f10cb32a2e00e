import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { toFiveFields } from './cron';
import type { SnapshotJob } from './etcd-manifest';
import { S3_KEYS } from './generated-secret';
import { apiGroup, KINDS } from './kinds';
import { emit } from './manifest';
import { LABELS, stableNames } from './names';
import {
  literal,
  podFields,
  pullPolicy,
  RESTRICTED_CONTAINER,
  restrictedPod,
  type WorkloadSettings,
} from './pod-settings';
import { grant, rule } from './rbac';

export interface EtcdSnapshotScheduleProps extends Omit<WorkloadSettings, 'probes'> {
  readonly job: SnapshotJob;
  /** Five cron fields or a word such as `@daily`, in UTC. */
  readonly schedule: string;
  /** Keelson's own image, whose entrypoint is the command. */
  readonly image: string;
}

const HOUR = 3600;

/** Takes, verifies and prunes snapshots, since the operator has no schedules. */
export class EtcdSnapshotSchedule extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: EtcdSnapshotScheduleProps) {
    super(scope, id);
    const { job } = props;
    const labels = { [LABELS.etcd]: job.name };
    const name = stableNames.etcdSchedule(job.name);
    const metadata = { name, namespace: job.namespace, labels };
    const group = apiGroup(KINDS.etcdCluster);
    emit(this, KINDS.serviceAccount, metadata);
    grant(this, metadata, metadata, [
      { ...rule(group, ['etcdclusters'], ['get']), resourceNames: [job.name] },
      { ...rule('', ['configmaps'], ['get']), resourceNames: [stableNames.etcdJournal(job.name)] },
      rule(group, ['etcdsnapshots'], ['create', 'get', 'delete']),
    ]);

    const container = {
      name: 'snapshot',
      image: props.image,
      imagePullPolicy: pullPolicy(props.imagePull),
      args: ['agent', 'snapshot', literal(JSON.stringify(job))],
      env: Object.values(S3_KEYS).map((key) => ({
        name: key,
        valueFrom: { secretKeyRef: { name: job.folder.credentialsSecret, key } },
      })),
      resources: props.resources ?? { requests: { cpu: '50m', memory: '128Mi' } },
      securityContext: RESTRICTED_CONTAINER,
      terminationMessagePolicy: 'FallbackToLogsOnError',
      volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    };
    const pod = {
      ...podFields(props),
      serviceAccountName: name,
      restartPolicy: 'Never',
      enableServiceLinks: false,
      securityContext: restrictedPod(65532),
      containers: [container],
      volumes: [{ name: 'tmp', emptyDir: {} }],
    };
    const spec = {
      schedule: toFiveFields(props.schedule),
      timeZone: 'Etc/UTC',
      concurrencyPolicy: 'Forbid',
      jobTemplate: {
        metadata: { labels },
        spec: {
          backoffLimit: 2,
          // Under Forbid, a run that hangs would stop every later one.
          activeDeadlineSeconds: HOUR,
          template: { metadata: { labels }, spec: pod },
        },
      },
    };
    this.resource = emit(this, KINDS.cronJob, metadata, { spec });
  }
}
