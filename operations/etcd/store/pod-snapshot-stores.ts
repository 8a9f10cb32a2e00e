import type { EtcdPlan } from '../../../charts/plans/etcd-plan';
import { S3_KEYS } from '../../../constructs/base/generated-secret';
import type { Fields } from '../../../core/manifest';
import { UserError } from '../../../core/problem';
import type { SnapshotFolder } from '../../../upstream/etcd/etcd-manifest';
import { literal } from '../../../upstream/kubernetes/pod-spec';
import { type PodTask, runTaskPod, type TaskSession } from '../../runtime/task-pod';
import type { SnapshotStores } from '../../session/snapshot-store';
import { etcdTask, fromSecret } from './etcd-task';
import type { StoreCall, StoreRequest } from './formats';
import { readAnswer } from './store-call';

export const SCRATCH_VOLUME = { name: 'tmp', emptyDir: {} };
export const SCRATCH_MOUNT = { name: 'tmp', mountPath: '/tmp' };

export function storeContainer(
  plan: EtcdPlan,
  folder: SnapshotFolder,
  call: StoreCall,
): Fields & { readonly name: string; readonly resources: Fields } {
  if (!plan.commandImage) {
    throw new UserError(`${plan.name}: snapshots are read by Keelson's image, and none is set`);
  }
  const request: StoreRequest = { version: 1, folder, call };
  return {
    name: 'store',
    image: plan.commandImage,
    command: ['keelson', 'agent', 'store', literal(JSON.stringify(request))],
    env: Object.values(S3_KEYS).map((key) => fromSecret(key, folder.credentialsSecret, key)),
    resources: { requests: { cpu: '50m', memory: '128Mi' } },
    volumeMounts: [SCRATCH_MOUNT],
  };
}

function storeTask(plan: EtcdPlan, folder: SnapshotFolder, call: StoreCall): PodTask {
  return etcdTask(plan, {
    task: 'store',
    containers: [storeContainer(plan, folder, call)],
    volumes: [SCRATCH_VOLUME],
    status: 'reading the store',
    reason: 'ArchiveUnreadable',
  });
}

/** Reaches the store from inside the cluster, with the very keys that a restore will use. */
export function podSnapshotStores(session: TaskSession): SnapshotStores {
  return (plan, folder) => {
    const run = async <T>(call: StoreCall): Promise<T> => {
      const [log = ''] = await runTaskPod(session, storeTask(plan, folder, call));
      return readAnswer(log, folder) as T;
    };
    return {
      ensureBucket: () => run({ method: 'ensureBucket' }),
      list: () => run({ method: 'list' }),
      examine: (name) => run({ method: 'examine', name }),
      record: (record) => run({ method: 'record', record }),
      files: (read, write) => run({ method: 'files', read, write }),
      remove: async (names) => {
        if (names.length > 0) await run({ method: 'remove', names });
      },
    };
  };
}
