// The steps of an etcd restore, in order. A copy, having no old cluster, skips those that need one.
import { KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { hasQuorum } from '../../health/etcd';
import { openJournal, type RestoreRecord } from '../journal/journal';
import { hasReachedIn } from '../journal/step-names';
import type { Protocol } from '../journal/step-runner';
import { confirmHolds, holdStep as hold } from '../journal/suspend-gitops';
import { ref } from '../kubernetes/api';
import { isOldCluster, removeCluster } from '../restore-common/lifecycle';
import { createDependents, markOf } from '../restore-common/marked-objects';
import { provide } from '../restore-common/provide';
import { retain, retainedOn } from '../restore-common/volumes';
import { handOver } from '../runtime/ownership';
import { stillThere } from '../runtime/wait';
import { Failure } from '../session/failure';
import type { SnapshotRecord } from '../session/snapshot-store';
import { closeToClients, openToClients } from './clients';
import { awaitsFirstMember } from './first-member';
import type { LiveEtcd } from './member-pods';
import { preflight, requireSameSnapshot } from './preflight';
import { recoverEtcd, restoredManifest } from './recover';
import { rehearse, tidy } from './rehearsal';
import { REVISION_MARGIN } from './revision';
import type { EtcdRun, EtcdStep } from './run';
import { snapshotOfEarlier } from './same-cluster';
import { saveSnapshot } from './take-snapshot';
import { verifyEtcd } from './verify';

const hasOld = ({ record }: EtcdRun): boolean => record.old !== undefined;

async function snapshotOf(
  { session, plan }: EtcdRun,
  cluster: LiveEtcd,
): Promise<SnapshotRecord | undefined> {
  const job = plan.snapshots;
  if (!job) return undefined;
  const store = session.snapshots(plan, job.folder);
  const { journal } = await openJournal(session.api, plan);
  // In the record, since the journal forgets a safety snapshot that is taken again.
  const earlier = snapshotOfEarlier(cluster, (await store.list()).records, journal);
  return saveSnapshot(session, store, job, cluster, earlier && { startedAnew: true });
}

const safety: EtcdStep = {
  name: 'safety',
  says: 'taking a safety snapshot of the old cluster',
  when: hasOld,
  async act(run) {
    const old = await run.oldCluster();
    const taken = old && hasQuorum(old) ? await snapshotOf(run, old) : undefined;
    if (!taken) run.session.progress('no safety snapshot: that needs quorum, and a "backup"');
    const { record } = run;
    await run.save({
      safety: taken?.name ?? record.safety,
      revision: taken
        ? Math.max(record.revision ?? 0, taken.revision + REVISION_MARGIN)
        : record.revision,
      spec: old ? { ...old.spec } : record.spec,
    });
  },
};

/** The old cluster has served on since those steps: it has newer data, and maybe other members. */
async function renewWaysBack(run: EtcdRun): Promise<void> {
  try {
    if (hasReached(run.inherited, 'retain')) await safety.act(run);
  } catch (error) {
    // The delete of the process that we took over from may have landed since.
    if (await run.oldCluster()) throw error;
  }
  await retain.act(run);
}

/**
 * The operator's Services and budget have fixed names, and a new cluster will not adopt old ones.
 */
function waitForOwnedNames(run: EtcdRun): Promise<void> {
  const { name, namespace } = run.plan;
  const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };
  const owned = [
    ref(KINDS.service, name, namespace),
    ref(KINDS.service, `${name}-client`, namespace),
    ref(budget, name, namespace),
  ];
  return run.until({ seconds: 300 }, async () => {
    for (const object of owned) {
      const live = await run.session.api.get(object);
      if (live?.metadata.ownerReferences?.some(({ uid }) => uid === run.record.old?.uid))
        return stillThere(live);
    }
    return undefined;
  });
}

/** A Job that outlived its snapshot's process bears the cluster's label, and stays ten minutes. */
async function dropSnapshotJobs(run: EtcdRun): Promise<void> {
  const { api } = run.session;
  const { name, namespace } = run.plan;
  const left = await api.list(KINDS.etcdSnapshot, { namespace, labels: { [LABELS.etcd]: name } });
  if (left.length === 0 || (await run.cluster(name))) return;
  for (const snapshot of left) await api.delete(snapshot);
}

const purge: EtcdStep = {
  name: 'purge',
  says: 'deleting the old cluster and its volume claims',
  when: hasOld,
  async act(run) {
    if (await run.oldCluster()) {
      await confirmHolds(run);
      await requireSameSnapshot(run);
      await renewWaysBack(run);
    }
    const isDue = (live: LiveEtcd): boolean => isOldCluster(live, run.record);
    await removeCluster(run, run.plan.name, isDue, () => dropSnapshotJobs(run));
    await waitForOwnedNames(run);
  },
};

const recover: EtcdStep = {
  name: 'recover',
  says: 'creating the cluster from the snapshot, and waiting for every member',
  async act(run) {
    const found = await run.cluster(run.plan.name);
    // One that has members was closed before it had any.
    if (!found || (markOf(found) === run.record.id && awaitsFirstMember(found)))
      await closeToClients(run);
    await dropSnapshotJobs(run);
    const live = await recoverEtcd(run, restoredManifest(run));
    await handOver(run.session, live);
    await run.save({ clusterUid: live.metadata.uid });
  },
};

async function newCluster(run: EtcdRun): Promise<LiveEtcd> {
  const live = await run.cluster(run.plan.name);
  if (live && live.metadata.uid === run.record.clusterUid) return live;
  throw new Failure(
    'ForeignCluster',
    `EtcdCluster ${run.plan.name} was deleted or replaced by someone else; abort this restore`,
  );
}

const verify: EtcdStep = {
  name: 'verify',
  says: 'verifying the data on every member',
  act: async (run) => verifyEtcd(run, await newCluster(run)),
};

const open: EtcdStep = {
  name: 'open',
  says: 'opening the restored cluster to clients',
  async act(run) {
    await newCluster(run);
    await openToClients(run);
  },
};

const firstSnapshot: EtcdStep = {
  name: 'rearm',
  says: 'taking the first snapshot, if backups are on',
  async act(run) {
    await createDependents(run);
    await run.save({ backup: (await snapshotOf(run, await newCluster(run)))?.name });
  },
};

const CHECKING: readonly EtcdStep[] = [provide, preflight, hold];
const STEPS = [
  ...CHECKING,
  rehearse,
  tidy,
  safety,
  retain,
  purge,
  recover,
  verify,
  open,
  firstSnapshot,
];

export const hasReached = hasReachedIn(() => STEPS);

/** The ways back to the data that was replaced. */
export function waysBack(record: RestoreRecord): string[] {
  const snapshot = record.safety ? [`snapshot ${record.safety} has the state before it`] : [];
  return [...snapshot, ...retainedOn(record)];
}

export const ETCD_PROTOCOL: Protocol<EtcdRun> = {
  steps: STEPS,
  hasOnlyLooked: ({ record }) => CHECKING.some(({ name }) => name === record.step),
  situation(record) {
    if (hasReached(record, 'rearm'))
      return 'The restored data is verified and in service, and may have no snapshot yet';
    if (hasReached(record, 'open'))
      return 'The restored data is verified, and may be closed to clients';
    if (!record.old || !hasReached(record, 'purge')) return 'No data was touched';
    return [
      'The old cluster is being replaced, and clients reach the new one only once it is verified',
      ...waysBack(record),
    ].join('; ');
  },
  clients({ record }) {
    if (record.step === 'rearm') return 'clients use the restored data';
    if (record.step === 'open') return 'clients move to the restored data';
    if (!hasReached(record, 'purge')) return 'clients are not affected';
    return record.old ? 'clients are cut off' : 'no cluster serves clients yet';
  },
  summary({ record }) {
    const { expected, backup, revision } = record;
    return [
      `every member has the ${expected?.keys} keys of revision ${expected?.revision}`,
      revision
        ? `its revisions go on from ${revision}, so a watcher from before is told "compacted"`
        : 'its revisions went back, so restart every client',
      backup ? `snapshot ${backup} is in the store` : 'it is not backed up',
      ...waysBack(record),
    ].join('; ');
  },
};
