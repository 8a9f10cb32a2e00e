// The operator cannot raise the revision when it restores, and the source that it would read is
// immutable. So a cluster is created with no members, and is given a first one that has its data.
import { type Fields, KINDS } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { LABELS, shortHash } from '../../core/names';
import { valueAt } from '../../core/path';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Job, Pod } from '../../upstream/kubernetes/objects';
import { ApiError, type Live } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { getOrCreate } from '../runtime/ownership';
import { lastLine } from '../runtime/task-pod';
import { Pending } from '../runtime/wait';
import { Failure } from '../session/failure';
import { operatorLabels } from './clients';
import type { LiveEtcd } from './member-pods';
import { REVISION_MARGIN } from './revision';
import type { EtcdRun } from './run';
import { DOWNLOAD_CONTAINER, restorePodSpec } from './store/restore-job';
import { readAnswer } from './store/store-call';

const PEER_PORT = 2380;
const PEER_AUTO_TLS = 'etcd-operator.cozystack.io/peer-auto-tls';
/** The first failure may be a store that is a moment away. */
const RETRIES = 2;
const KEPT_JOB_SECONDS = 600;

/** Whether the operator has yet to be asked for any member. */
export function awaitsFirstMember({ spec, status }: LiveEtcd): boolean {
  return !status?.clusterID && (spec.replicas === 0 || status?.observed?.replicas === 0);
}

function ownedBy({ apiVersion, kind, metadata: { name, uid } }: Live): Fields {
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

function memberTls({ metadata, spec }: LiveEtcd): Fields {
  const { client, peer } = spec.tls ?? {};
  return {
    clientServerSecretRef: client?.serverSecretRef,
    clientMTLS: client?.operatorClientSecretRef && true,
    peerSecretRef: peer?.secretRef,
    peerAutoTLS: (!peer && metadata.annotations?.[PEER_AUTO_TLS] === 'true') || undefined,
  };
}

/** Resolves to the Job that fills the member's claim. */
async function provideMember(
  run: EtcdRun,
  cluster: LiveEtcd,
  clusterToken: string,
): Promise<Live<Job>> {
  const { plan, change } = run;
  const { api } = run.session;
  const { name: clusterName, namespace, uid } = cluster.metadata;
  const { storage, affinity, resources, additionalMetadata: more } = cluster.spec;
  const name = `${clusterName}-${shortHash(uid)}`;
  const labels = { ...more?.labels, ...operatorLabels(clusterName) };
  const metadata = { namespace, labels, annotations: more?.annotations };
  const tls = memberTls(cluster);
  const member = await getOrCreate(api, {
    ...KINDS.etcdMember,
    metadata: { ...metadata, name, ...ownedBy(cluster) },
    spec: {
      ...cluster.status?.observed,
      replicas: 1,
      clusterName,
      clusterToken,
      bootstrap: true,
      // It gets no pod until the operator has filled this in.
      initialCluster: '',
      tls: unlessEmpty(tls),
    },
  });
  const claim = `data-${name}`;
  await getOrCreate(api, {
    ...KINDS.claim,
    metadata: { ...metadata, name: claim, ...ownedBy(member) },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: storage?.storageClassName,
      resources: { requests: { storage: storage?.size } },
    },
  });
  if (valueAt(member, ['status', 'isVoter']) !== true)
    await api.patch(member, { status: { isVoter: true } }, 'status');

  const { checksum = '', revision = 0, lastChange = revision } = run.record.expected ?? {};
  // The journal of a restore that an earlier release began has none.
  if (!run.record.revision) await run.save({ revision: revision + REVISION_MARGIN });
  const scheme = tls.peerSecretRef || tls.peerAutoTLS ? 'https' : 'http';
  const spec = restorePodSpec(plan, change, {
    member: name,
    peerUrl: `${scheme}://${name}.${clusterName}.${namespace}.svc:${PEER_PORT}`,
    clusterToken,
    bump: (run.record.revision ?? 0) - lastChange,
    checksum,
    claim,
    affinity,
    resources,
  });
  const task = { [LABELS.task]: 'restore', [LABELS.etcd]: plan.name };
  return getOrCreate<Job>(api, {
    ...KINDS.job,
    metadata: {
      name,
      namespace,
      labels: { [ETCD_LABELS.cluster]: clusterName },
      ...ownedBy(member),
    },
    spec: {
      backoffLimit: RETRIES,
      ttlSecondsAfterFinished: KEPT_JOB_SECONDS,
      template: { metadata: { labels: task }, spec },
    },
  });
}

/** What the container that failed says. */
async function complaint({ session, plan, change }: EtcdRun, pod?: Pod): Promise<string> {
  const { initContainerStatuses = [], containerStatuses = [] } = pod?.status ?? {};
  const failed = [...initContainerStatuses, ...containerStatuses].find(
    ({ state }) => state?.terminated?.exitCode,
  );
  if (!pod || !failed) return 'its pod was stopped';
  try {
    const at = { name: pod.metadata.name, namespace: plan.namespace };
    const log = await session.api.logs(at, failed.name);
    if (failed.name === DOWNLOAD_CONTAINER) readAnswer(log, change.source);
    return `its log says "${lastLine(log)}"`;
  } catch (error) {
    if (error instanceof ApiError && error.status >= 400 && error.status < 500)
      return error.message;
    throw error;
  }
}

/** One move towards a first member with the snapshot's data, from which the operator goes on. */
export async function startFirstMember(
  run: EtcdRun,
  cluster: LiveEtcd,
  replicas: number,
): Promise<Pending> {
  const { name, namespace } = cluster.metadata;
  const token = cluster.status?.clusterToken;
  if (!token || !cluster.status.observed) {
    const advice = `"keelson doctor ${run.plan.environment}" says whether it runs`;
    return new Pending(`waiting for the etcd operator to see ${name}`, 'ClusterUnhealthy', advice);
  }
  const job = await provideMember(run, cluster, token);
  if (job.status?.succeeded) {
    if (cluster.spec.replicas === 0) await run.patch(cluster, { spec: { replicas } });
    // The operator takes up a new spec only once it has reached the last, which had no members.
    else await run.patch(cluster, { status: { observed: null } }, 'status');
    return new Pending(`starting the first member of ${name}`);
  }
  const labels = { 'job-name': job.metadata.name };
  const pods = await run.session.api.list<Pod>(KINDS.pod, { namespace, labels });
  if (condition(job, 'Failed')?.status === 'True') {
    const fault = `the snapshot cannot be restored into ${name}`;
    throw new Failure('RecoveryFailed', `${fault}: ${await complaint(run, pods.at(-1))}`);
  }
  const trouble = pods.map(podTrouble).find(Boolean);
  return new Pending(
    `restoring the snapshot into ${name}${trouble ? `: ${trouble}` : ''}`,
    'RecoveryFailed',
    `see "kubectl -n ${namespace} describe job ${job.metadata.name}"`,
  );
}
