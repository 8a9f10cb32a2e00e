import type { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import { toFiveFields } from '../../core/cron';
import { type Fields, KINDS, type ObjectMeta } from '../../core/manifest';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { literal } from '../../upstream/kubernetes/pod-spec';
import { emit } from './emit';
import { baseContainer, basePod } from './workload';

/** When, and in what pod, a CronJob runs a task of Keelson's. */
export interface AgentSchedule extends Omit<WorkloadSettings, 'probes'> {
  /** Five cron fields or a word such as `@daily`, in UTC. */
  readonly schedule: string;
  /** Keelson's own image, whose entrypoint is the command. */
  readonly image: string;
}

interface AgentRun extends AgentSchedule {
  readonly task: 'snapshot' | 'drill' | 'sync' | 'grow';
  readonly job: object;
  readonly env?: readonly Fields[];
  readonly retries: number;
  /** No two runs overlap, so one that hangs would stop every later one. */
  readonly deadlineSeconds: number;
}

/** Runs `keelson agent <task> <job>` under the account that has the CronJob's name. */
export function emitAgentCronJob(scope: Construct, metadata: ObjectMeta, run: AgentRun): ApiObject {
  const { name, labels } = metadata;
  const container = {
    ...baseContainer(run.task, run.image, run.imagePull),
    args: ['agent', run.task, literal(JSON.stringify(run.job))],
    env: run.env,
    resources: run.resources ?? { requests: { cpu: '50m', memory: '128Mi' } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  };
  const pod = {
    ...basePod(run, 65532, name),
    restartPolicy: 'Never',
    enableServiceLinks: false,
    containers: [container],
    volumes: [{ name: 'tmp', emptyDir: {} }],
  };
  const spec = {
    schedule: toFiveFields(run.schedule),
    timeZone: 'Etc/UTC',
    concurrencyPolicy: 'Forbid',
    jobTemplate: {
      metadata: { labels },
      spec: {
        backoffLimit: run.retries,
        activeDeadlineSeconds: run.deadlineSeconds,
        template: { metadata: { labels }, spec: pod },
      },
    },
  };
  return emit(scope, KINDS.cronJob, metadata, { spec });
}
