// The etcd operator, with the habits of the real one that a restore can trip over.
import { answerLine } from '../../../../operations/etcd/store/store-call';
import { ETCD_LABELS, snapshotKey } from '../../../../upstream/etcd/etcd-manifest';
import { ownedBy, type Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import { checksumOf, FILE, fileAt, logIn, snapshotBytes } from './store';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const FINISHED_JOB_SECONDS = 600;

function childOf(owner: Stored, name: string, cluster?: string): Stored {
  const labels = cluster && { [ETCD_LABELS.cluster]: cluster };
  return { name, namespace: owner.metadata.namespace, labels, ownerReferences: ownedBy(owner) };
}

const ageOf = (k8s: FakeCluster, { metadata }: Stored): number =>
  (k8s.now - Date.parse(metadata.creationTimestamp)) / 1000;

/** The volume and the disk of a claim bear its member's name. */
export function bindClaim({ api }: FakeCluster, claim: Stored): void {
  if (claim.spec.volumeName) return;
  const name = claim.metadata.name.replace('data-', '');
  // An ousted process may make a claim again, which the garbage collector then takes.
  if (api.get('Disk', name)) return;
  api.create({ kind: 'Disk', metadata: { name }, log: '' });
  api.create({
    kind: 'PersistentVolume',
    metadata: { name },
    spec: { persistentVolumeReclaimPolicy: 'Delete' },
  });
  const finalizers = ['kubernetes.io/pvc-protection'];
  api.patch(claim, { metadata: { finalizers }, spec: { volumeName: name } });
}

/** A pod is made from its member's spec, which is never updated from the cluster's. */
function addPod({ api }: FakeCluster, cluster: Stored, member: Stored): void {
  const { autoCompactionMode: mode, autoCompactionRetention: retention } =
    member.spec.options ?? {};
  const command = [
    'etcd',
    ...(mode ? [`--auto-compaction-mode=${mode}`] : []),
    ...(retention ? [`--auto-compaction-retention=${retention}`] : []),
  ];
  const metadata = childOf(member, member.metadata.name, cluster.metadata.name);
  api.create({
    kind: 'Pod',
    metadata: {
      ...metadata,
      labels: { ...cluster.spec.additionalMetadata?.labels, ...metadata.labels },
    },
    clusterUid: cluster.metadata.uid,
    spec: { containers: [{ name: 'etcd', command }] },
    status: { phase: 'Pending' },
  });
}

/** A cluster owns a member, which owns a pod and a claim. */
export function addMember(k8s: FakeCluster, cluster: Stored): void {
  const { api } = k8s;
  const { name: clusterName, uid } = cluster.metadata;
  const name = `${clusterName}-${uid}-${api.list('Disk').length}`;
  const member = api.create({
    kind: 'EtcdMember',
    metadata: childOf(cluster, name, clusterName),
    spec: { options: cluster.spec.options },
  });
  const metadata = childOf(member, `data-${name}`, clusterName);
  bindClaim(k8s, api.create({ kind: 'PersistentVolumeClaim', metadata, spec: {} }));
  addPod(k8s, cluster, member);
}

function start({ api }: FakeCluster, pod: Stored, log: string): void {
  api.patch(api.get('Disk', pod.metadata.name), { log });
  api.patch(pod, {
    metadata: { labels: { [ETCD_LABELS.role]: 'voter' } },
    status: READY,
  });
}

/** What the containers of Keelson's Job do. */
export function runRestoreJob(k8s: FakeCluster, job: Stored): void {
  const { api } = k8s;
  const { metadata, spec, status } = job;
  if (!spec?.template || status) return;
  const disk = api.get('Disk', metadata.name);
  const faults = k8s.faults.etcd?.[metadata.labels[ETCD_LABELS.cluster]];
  if (!disk || ageOf(k8s, job) < (faults?.restoreSeconds ?? 0)) return;
  const [download, etcdutl] = spec.template.spec.initContainers;
  const { folder, call } = JSON.parse(download.command.at(-1));
  const bytes = api.get(FILE.kind, `${folder.bucket}/${snapshotKey(folder, call.name)}`)?.bytes;
  if (!faults?.noDownload && bytes && checksumOf(bytes) === call.checksum) {
    const bump = /--bump-revision=(\d+) --mark-compacted/.exec(etcdutl.command.join(' '))![1];
    if (!disk.log && !faults?.blankSeed) api.patch(disk, { log: `${logIn(bytes)}+${bump};` });
    return void api.patch(job, { status: { succeeded: 1 } });
  }
  const failure = faults?.noDownload
    ? ({ reason: 'ArchiveUnreadable', detail: 'the snapshot cannot be downloaded' } as const)
    : ({ reason: 'BadSnapshot', detail: 'it changed' } as const);
  const failed = { name: download.name, state: { terminated: { exitCode: 1 } } };
  api.create({
    kind: 'Pod',
    metadata: { ...childOf(job, `${metadata.name}-pod`), labels: { 'job-name': metadata.name } },
    spec: spec.template.spec,
    log: answerLine({ failure }),
    status: { phase: 'Failed', initContainerStatuses: [failed] },
  });
  api.patch(job, { status: { conditions: [{ type: 'Failed', status: 'True' }] } });
}

/** A first member of its own restores the snapshot as it is. */
function startSeed(k8s: FakeCluster, cluster: Stored, pod: Stored): void {
  const source = cluster.spec.bootstrap?.restore.source.s3;
  const isOwn = pod.metadata.name.includes(cluster.metadata.uid);
  const file = source && isOwn && k8s.api.get(FILE.kind, `${source.bucket}/${source.key}`);
  start(k8s, pod, file ? logIn(file.bytes) : k8s.etcd.logOf(pod));
}

/** Its Services and budget have fixed names, and it adopts none. */
function observe({ api }: FakeCluster, cluster: Stored): void {
  const { metadata, spec, status } = cluster;
  const owned = [
    ['Service', metadata.name],
    ['Service', `${metadata.name}-client`],
    ['PodDisruptionBudget', metadata.name],
  ].map(([kind, name]) => ({ kind, metadata: childOf(cluster, name!), spec: {} }));
  if (!status?.clusterToken) {
    if (owned.some((object) => api.find(object))) return;
    for (const object of owned) api.create(object);
  }
  const observed = { replicas: spec.replicas, options: spec.options };
  api.patch(cluster, { status: { clusterToken: metadata.uid, observed } });
}

export function reconcileEtcd(k8s: FakeCluster, cluster: Stored): void {
  const { api } = k8s;
  const { metadata, spec, status } = cluster;
  if (metadata.deletionTimestamp || status?.conditions?.[0].reason === 'BootstrapFailed') return;
  const faults = k8s.faults.etcd?.[metadata.name];
  const report = (available: boolean, reason: string, more: object = {}): void => {
    const conditions = [{ type: 'Available', status: available ? 'True' : 'False', reason }];
    api.patch(cluster, { status: { conditions, ...more } });
  };
  const members = api
    .list('EtcdMember')
    .filter((member) => member.metadata.ownerReferences[0].uid === metadata.uid);
  // It takes up a new spec only once it has reached the last.
  if (!status?.observed || (members.length === 0 && status.observed.replicas !== spec.replicas))
    return observe(k8s, cluster);
  if (status.observed.replicas === 0) return report(false, 'Paused');
  if (members.length === 0) return addMember(k8s, cluster);
  const podless = members.find(
    (member) => !api.get('Pod', member.metadata.name, metadata.namespace),
  );
  if (podless) return addPod(k8s, cluster, podless);
  const pods = k8s.etcd.membersOf(cluster);
  const voters = k8s.etcd.votersOf(cluster);
  if (!status?.clusterID) {
    if (ageOf(k8s, cluster) > (spec.progressDeadlineSeconds ?? 600))
      return report(false, 'BootstrapFailed');
    if (voters.length === 0) return startSeed(k8s, cluster, pods[0]);
    // The seed votes, and serves, whether or not the operator can reach it.
    if (faults?.rejectsOperator) return report(false, 'AuthCredentialsRejected');
    return report(true, 'ClusterDiscovered', { clusterID: metadata.uid, readyMembers: 1 });
  }
  const learner = pods.find((pod) => pod.status.phase === 'Pending');
  if (learner)
    start(k8s, learner, faults?.blankLearner ? '' : k8s.etcd.logOf(voters[0] ?? learner));
  if (pods.length < spec.replicas) return faults?.noJoin ? undefined : addMember(k8s, cluster);
  const readyMembers = k8s.etcd.votersOf(cluster).length;
  if (readyMembers * 2 <= spec.replicas) return report(false, 'QuorumLost', { readyMembers });
  const reason = readyMembers === spec.replicas ? 'QuorumHealthy' : 'QuorumAvailable';
  report(true, reason, { readyMembers });
}

/** It finds the cluster by name. The Job and its pod bear the cluster's label, and linger. */
export function reconcileSnapshot(k8s: FakeCluster, snapshot: Stored): void {
  const { api } = k8s;
  const { metadata, spec, status } = snapshot;
  const job = api.get('Job', `${metadata.name}-snapshot`, metadata.namespace);
  if (status && status.phase !== 'Started') {
    if (job && ageOf(k8s, job) > FINISHED_JOB_SECONDS) api.delete(job);
    return;
  }
  const cluster = api.get('EtcdCluster', spec.clusterRef.name, metadata.namespace);
  const voter = cluster && k8s.etcd.votersOf(cluster)[0];
  const report = (fields: object): void => void api.patch(snapshot, { status: fields });
  if (!voter) return report({ phase: 'Failed', conditions: [{ message: 'no member answers' }] });
  if (!job) {
    const name = `${metadata.name}-snapshot`;
    const made = api.create({
      kind: 'Job',
      metadata: childOf(snapshot, name, cluster.metadata.name),
    });
    api.create({
      kind: 'Pod',
      metadata: childOf(made, name, cluster.metadata.name),
      spec: { containers: [{ name: 'snapshot-agent' }] },
      status: READY,
    });
    return report({ phase: 'Started' });
  }
  const { bucket, key } = spec.destination.s3;
  const path = `${bucket}/${key}/${metadata.name}.db`;
  const bytes = snapshotBytes(k8s.etcd.logOf(voter));
  const cut = k8s.faults.etcd?.[cluster.metadata.name]?.cutsUploads;
  if (!api.find(fileAt(path)))
    api.create({ ...fileAt(path), bytes: cut ? bytes.slice(0, -1) : bytes });
  report({ phase: 'Complete', artifact: { uri: `s3://${path}`, checksum: checksumOf(bytes) } });
}

/** A claim goes once its pod has, and its disk then follows the volume's reclaim policy. */
export function reclaimDisk({ api }: FakeCluster, claim: Stored): void {
  const { volumeName } = claim.spec;
  const { deletionTimestamp, namespace } = claim.metadata;
  if (!deletionTimestamp || api.get('Pod', volumeName, namespace)) return;
  api.patch(claim, { metadata: { finalizers: [] } });
  const volume = api.get('PersistentVolume', volumeName);
  if (volume.spec.persistentVolumeReclaimPolicy === 'Retain') return;
  api.delete(volume);
  api.patch(api.get('Disk', volumeName), { log: null });
}
