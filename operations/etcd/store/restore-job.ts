import type { EtcdChange, EtcdPlan } from '../../../charts/plans/etcd-plan';
import type { Fields } from '../../../core/manifest';
import type { SnapshotFolder } from '../../../upstream/etcd/etcd-manifest';
import { type Containers, taskPodSpec } from './etcd-task';
import { SCRATCH_MOUNT, SCRATCH_VOLUME, storeContainer } from './pod-snapshot-stores';

export const DOWNLOAD_CONTAINER = 'download';
export const RESTORE_CONTAINER = 'restore';

const SNAPSHOT = '/tmp/snapshot.db';
export const RESTORED = '/tmp/restored';

/** The last move is atomic, and data that is there already is never touched. */
const INSTALL = [
  'test ! -e /data/member || exit 0',
  'rm -rf /data/.restore',
  `cp -R ${RESTORED}/member /data/.restore`,
  'sync -f /data',
  'mv -T /data/.restore /data/member',
  'sync -f /data',
].join('\n');

export interface MemberData {
  readonly member: string;
  readonly peerUrl: string;
  readonly clusterToken: string;
  /** Is added to the revision of the snapshot's last change. */
  readonly bump: number;
}

/** Everything up to the raised revision counts as compacted, so a watcher must list again. */
export function etcdutlArguments(snapshot: string, folder: string, data: MemberData): string[] {
  return [
    ...['snapshot', 'restore', snapshot],
    `--data-dir=${folder}`,
    `--name=${data.member}`,
    `--initial-cluster=${data.member}=${data.peerUrl}`,
    `--initial-cluster-token=${data.clusterToken}`,
    `--initial-advertise-peer-urls=${data.peerUrl}`,
    ...(data.bump > 0 ? [`--bump-revision=${data.bump}`, '--mark-compacted'] : []),
  ];
}

/** They leave a member's data folder in `RESTORED`, if the snapshot has that checksum. */
export function restoreContainers(
  plan: EtcdPlan,
  source: SnapshotFolder,
  snapshot: { readonly name: string; readonly checksum: string },
  data: MemberData,
): Containers {
  const call = { method: 'download', ...snapshot, file: SNAPSHOT } as const;
  const download = { ...storeContainer(plan, source, call), name: DOWNLOAD_CONTAINER };
  const restore = {
    name: RESTORE_CONTAINER,
    image: plan.etcdImage,
    command: ['/usr/local/bin/etcdutl', ...etcdutlArguments(SNAPSHOT, RESTORED, data)],
    resources: download.resources,
    volumeMounts: [SCRATCH_MOUNT],
  };
  return [download, restore];
}

interface RestorePodProps extends MemberData {
  readonly checksum: string;
  readonly claim: string;
  /** The member's own, so that its volume is made where the member can run. */
  readonly affinity?: Fields;
  readonly resources?: Fields;
}

/** Writes a member's data folder from the snapshot. */
export function restorePodSpec(plan: EtcdPlan, change: EtcdChange, props: RestorePodProps): Fields {
  const { checksum, claim, affinity, resources } = props;
  const snapshot = { name: change.snapshot, checksum };
  const initContainers = restoreContainers(plan, change.source, snapshot, props);
  const install = {
    name: 'install',
    image: plan.commandImage,
    command: ['sh', '-ec', INSTALL],
    resources,
    volumeMounts: [SCRATCH_MOUNT, { name: 'data', mountPath: '/data' }],
  };
  const volumes = [SCRATCH_VOLUME, { name: 'data', persistentVolumeClaim: { claimName: claim } }];
  const pod = { initContainers, containers: [install], volumes };
  return { ...taskPodSpec(plan, pod), affinity };
}
