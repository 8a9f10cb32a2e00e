// The etcd operator, with the habits of the real one that a restore can trip over.
import { ETCD_LABELS } from '../../../constructs/etcd-manifest';
import { ownedBy, type Stored } from './api-server';
import { checksumOf, FILE, fileAt, logIn, snapshotBytes } from './etcd-store';
import type { EtcdWorld } from './etcd-world';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const FINISHED_JOB_SECONDS = 600;

function childOf(owner: Stored, name: string, cluster?: string): Stored {
  const labels = cluster && { [ETCD_LABELS.cluster]: cluster };
  return { name, namespace: owner.metadata.namespace, labels, ownerReferences: ownedBy(owner) };
}

const ageOf = (world: EtcdWorld, { metadata }: Stored): number =>
  (world.now - Date.parse(metadata.creationTimestamp)) / 1000;

/** A cluster owns a member, which owns a pod and a claim. Its volume and disk bear its name. */
export function addMember({ api }: EtcdWorld, cluster: Stored): void {
  const { name: clusterName } = cluster.metadata;
  const name = `${clusterName}-${cluster.metadata.uid}-${api.list('Disk').length}`;
  const member = api.create({ kind: 'EtcdMember', metadata: childOf(cluster, name, clusterName) });
  const finalizers = ['kubernetes.io/pvc-protection'];
  api.create({ kind: 'Disk', metadata: { name }, log: '' });
  api.create({
    kind: 'PersistentVolume',
    metadata: { name },
    spec: { persistentVolumeReclaimPolicy: 'Delete' },
  });
  api.create({
    kind: 'PersistentVolumeClaim',
    metadata: { ...childOf(member, `data-${name}`, clusterName), finalizers },
    spec: { volumeName: name },
  });
  api.create({
    kind: 'Pod',
    metadata: childOf(member, name, clusterName),
    spec: { containers: [{ name: 'etcd' }] },
    status: { phase: 'Pending' },
  });
}

function start({ api }: EtcdWorld, pod: Stored, log: string): void {
  api.patch(api.get('Disk', pod.metadata.name), { log });
  api.patch(pod, {
    metadata: { labels: { [ETCD_LABELS.role]: 'voter' } },
    status: { ...READY, initContainerStatuses: null },
  });
}

/** It restores whatever bytes are there, and checks none of them. */
function startSeed(world: EtcdWorld, cluster: Stored, pod: Stored): void {
  const source = cluster.spec.bootstrap?.restore.source.s3;
  if (!source) return start(world, pod, '');
  const trouble = world.troubles[cluster.metadata.name];
  if (ageOf(world, cluster) < (trouble?.restoreSeconds ?? 0)) return;
  const file = world.api.get(FILE.kind, `${source.bucket}/${source.key}`);
  if (file && !trouble?.noDownload)
    return start(world, pod, trouble?.blankSeed ? '' : logIn(file.bytes));
  const restartCount = (pod.status.initContainerStatuses?.[0].restartCount ?? -1) + 1;
  const restore = { name: 'restore', restartCount, state: { terminated: { exitCode: 1 } } };
  world.api.patch(pod, {
    log: 'error: the snapshot cannot be downloaded',
    status: { initContainerStatuses: [restore] },
  });
}

export function reconcileEtcd(world: EtcdWorld, cluster: Stored): void {
  const { api } = world;
  const { metadata, spec, status } = cluster;
  if (metadata.deletionTimestamp || status?.conditions[0].reason === 'BootstrapFailed') return;
  const trouble = world.troubles[metadata.name];
  const report = (available: boolean, reason: string, more: object = {}): void => {
    const conditions = [{ type: 'Available', status: available ? 'True' : 'False', reason }];
    api.patch(cluster, { status: { conditions, ...more } });
  };
  const pods = world.membersOf(cluster);
  const voters = world.votersOf(cluster);
  if (pods.length === 0) {
    const owned = [
      ['Service', metadata.name],
      ['Service', `${metadata.name}-client`],
      ['PodDisruptionBudget', metadata.name],
    ].map(([kind, name]) => ({ kind, metadata: childOf(cluster, name!), spec: {} }));
    if (owned.some((object) => api.find(object))) return;
    for (const object of owned) api.create(object);
    return addMember(world, cluster);
  }
  if (!status?.clusterID) {
    if (ageOf(world, cluster) > (spec.progressDeadlineSeconds ?? 600))
      return report(false, 'BootstrapFailed');
    if (voters.length === 0) return startSeed(world, cluster, pods[0]);
    // The seed votes, and serves, whether or not the operator can reach it.
    if (trouble?.rejectsOperator) return report(false, 'AuthCredentialsRejected');
    return report(true, 'ClusterDiscovered', { clusterID: metadata.uid, readyMembers: 1 });
  }
  const learner = pods.find((pod) => pod.status.phase === 'Pending');
  if (learner) start(world, learner, trouble?.blankLearner ? '' : world.logOf(voters[0]));
  if (pods.length < spec.replicas) return trouble?.noJoin ? undefined : addMember(world, cluster);
  const readyMembers = world.votersOf(cluster).length;
  if (readyMembers * 2 <= spec.replicas) return report(false, 'QuorumLost', { readyMembers });
  const reason = readyMembers === spec.replicas ? 'QuorumHealthy' : 'QuorumAvailable';
  report(true, reason, { readyMembers });
}

/** It finds the cluster by name. The Job and its pod bear the cluster's label, and linger. */
export function reconcileSnapshot(world: EtcdWorld, snapshot: Stored): void {
  const { api } = world;
  const { metadata, spec, status } = snapshot;
  const job = api.get('Job', `${metadata.name}-snapshot`, metadata.namespace);
  if (status && status.phase !== 'Started') {
    if (job && ageOf(world, job) > FINISHED_JOB_SECONDS) api.delete(job);
    return;
  }
  const cluster = api.get('EtcdCluster', spec.clusterRef.name, metadata.namespace);
  const voter = cluster && world.votersOf(cluster)[0];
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
  const bytes = snapshotBytes(world.logOf(voter));
  const cut = world.troubles[cluster.metadata.name]?.cutsUploads;
  if (!api.find(fileAt(path)))
    api.create({ ...fileAt(path), bytes: cut ? bytes.slice(0, -1) : bytes });
  report({ phase: 'Complete', artifact: { uri: `s3://${path}`, checksum: checksumOf(bytes) } });
}

/** A claim goes once its pod has, and its disk then follows the volume's reclaim policy. */
export function reclaimDisk({ api }: EtcdWorld, claim: Stored): void {
  const { volumeName } = claim.spec;
  const { deletionTimestamp, namespace } = claim.metadata;
  if (!deletionTimestamp || api.get('Pod', volumeName, namespace)) return;
  api.patch(claim, { metadata: { finalizers: [] } });
  const volume = api.get('PersistentVolume', volumeName);
  if (volume.spec.persistentVolumeReclaimPolicy === 'Retain') return;
  api.delete(volume);
  api.patch(api.get('Disk', volumeName), { log: null });
}
