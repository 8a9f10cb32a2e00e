import type { EtcdPlan } from '../../../charts/plans/etcd-plan';
import { type Fields, KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import {
  pullPolicy,
  pullSecrets,
  RESTRICTED_CONTAINER,
  restrictedPod,
} from '../../../upstream/kubernetes/pod-spec';
import { type PodTask, TASK_POD_SECONDS, taskPodName } from '../../runtime/task-pod';

const USER = 65532;

export type Containers = readonly (Fields & { readonly name: string })[];

interface TaskPodProps {
  readonly initContainers?: Containers;
  readonly containers: Containers;
  readonly volumes: readonly Fields[];
}

interface EtcdTaskProps extends TaskPodProps, Pick<PodTask, 'status' | 'reason'> {
  readonly task: string;
}

/** Restricted, without access to the API, and under the members' own user. */
export function taskPodSpec({ imagePull }: EtcdPlan, props: TaskPodProps): Fields {
  const restricted = (container: Fields): Fields => ({
    ...container,
    imagePullPolicy: pullPolicy(imagePull),
    securityContext: RESTRICTED_CONTAINER,
  });
  return {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: pullSecrets(imagePull),
    securityContext: restrictedPod(USER),
    initContainers: props.initContainers?.map(restricted),
    containers: props.containers.map(restricted),
    volumes: props.volumes,
  };
}

/** Network policies know its pod by the etcd label. */
export function etcdTask(plan: EtcdPlan, props: EtcdTaskProps): PodTask {
  const { task, containers, status, reason } = props;
  const { namespace } = plan;
  const labels = { [LABELS.task]: task, [LABELS.etcd]: plan.name };
  const pod = {
    ...KINDS.pod,
    metadata: { name: taskPodName(`${plan.name}-${task}`), namespace, labels },
    spec: { ...taskPodSpec(plan, props), activeDeadlineSeconds: TASK_POD_SECONDS },
  };
  return { pod, namespace, labels, containers: containers.map(({ name }) => name), status, reason };
}

export function fromSecret(variable: string, name: string, key: string): Fields {
  return { name: variable, valueFrom: { secretKeyRef: { name, key } } };
}
