import type { EtcdPlan } from '../../../charts/etcd-plan';
import { KINDS } from '../../../constructs/kinds';
import type { Fields } from '../../../constructs/manifest';
import { LABELS } from '../../../constructs/names';
import {
  pullPolicy,
  pullSecrets,
  RESTRICTED_CONTAINER,
  restrictedPod,
} from '../../../constructs/pod-settings';
import { type PodTask, TASK_POD_SECONDS, taskPodName } from '../../cluster/task-pod';

const USER = 65532;

interface EtcdTaskProps extends Pick<PodTask, 'status' | 'reason'> {
  readonly task: string;
  readonly containers: readonly (Fields & { readonly name: string })[];
  readonly volumes: readonly Fields[];
}

/** A restricted pod without access to the API, which network policies know by its etcd label. */
export function etcdTask(plan: EtcdPlan, props: EtcdTaskProps): PodTask {
  const { task, containers, volumes, status, reason } = props;
  const { namespace, imagePull } = plan;
  const labels = { [LABELS.task]: task, [LABELS.etcd]: plan.name };
  const pod = {
    ...KINDS.pod,
    metadata: { name: taskPodName(`${plan.name}-${task}`), namespace, labels },
    spec: {
      restartPolicy: 'Never',
      activeDeadlineSeconds: TASK_POD_SECONDS,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      imagePullSecrets: pullSecrets(imagePull),
      securityContext: restrictedPod(USER),
      containers: containers.map((container) => ({
        ...container,
        imagePullPolicy: pullPolicy(imagePull),
        securityContext: RESTRICTED_CONTAINER,
      })),
      volumes,
    },
  };
  return { pod, namespace, labels, containers: containers.map(({ name }) => name), status, reason };
}

export function fromSecret(variable: string, name: string, key: string): Fields {
  return { name: variable, valueFrom: { secretKeyRef: { name, key } } };
}
