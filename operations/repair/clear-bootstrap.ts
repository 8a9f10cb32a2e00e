import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import { describeObject, KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import type { Backup, Claim, Cluster, Job, Volume } from '../../upstream/kubernetes/objects';
import { openJournal } from '../journal/journal';
import { type LiveCluster, ref } from '../kubernetes/api';
import { deleteGuarded, guardAgain } from '../kubernetes/guarded-delete';
import { podTrouble } from '../kubernetes/live-objects';
import { podsOf } from '../postgres/cluster/pods';
import { isOfDatabase } from '../postgres/restore/assess';
import { waitUntilGone } from '../runtime/wait';
import { listOne } from '../session/listing';
import { plannedCluster, plannedObjects, planOf } from '../session/plan';
import type { Session } from '../session/session';
import { isOwnedBy, Refusal, type Repair } from './repair';
import { SIGNS, signsOfData, type Storage, type Traces } from './signs-of-data';

/** Every claim that would go with the Cluster, or that the operator would take for its own. */
async function storageOf({ api }: Session, cluster: LiveCluster): Promise<Storage[]> {
  const { name, namespace } = cluster.metadata;
  const claims = (await api.list<Claim>(KINDS.claim, { namespace })).filter(
    (claim) => isOwnedBy(claim, cluster) || claim.metadata.labels?.[LABELS.cluster] === name,
  );
  return Promise.all(
    claims.map(async (claim) => {
      const { volumeName } = claim.spec;
      if (!volumeName) return { claim };
      return { claim, volume: await api.get<Volume>(ref(KINDS.volume, volumeName)) };
    }),
  );
}

/** The Cluster is read first, so that the delete's resourceVersion precondition covers the rest. */
async function tracesOf(
  session: Session,
  { environment }: Rendering,
  plan: DatabasePlan,
): Promise<Traces> {
  const { api } = session;
  const { namespace } = plan;
  const { name } = plannedCluster(plan).metadata;
  const clusters = await api.list<Cluster>(KINDS.cluster, { namespace });
  const cluster = clusters.find(({ metadata }) => metadata.name === name);
  if (!cluster) throw new Refusal(`there is no Cluster ${namespace}/${name} to clear`);
  if (!isOfDatabase(cluster, plan))
    throw new Refusal(`${describeObject(cluster)} was not made from this file`);
  return {
    plan,
    isAdopted: environment.databases[plan.name]?.adopted !== undefined,
    cluster,
    clusters,
    backups: await api.list<Backup>(KINDS.backup, { namespace }),
    journal: (await openJournal(api, plan)).journal,
    pods: await podsOf(session, cluster),
    jobs: await api.list<Job>(KINDS.job, { namespace, labels: { [LABELS.cluster]: name } }),
    storage: await storageOf(session, cluster),
  };
}

function mayHoldData({ environment, namespace, name }: DatabasePlan, signs: string[]): Refusal {
  return new Refusal(
    `${namespace}/${name} may hold data: ${signs.join('; ')}. ` +
      `Find the cause with "keelson doctor ${environment}", or bring it back with ` +
      `"keelson restore ${environment} ${name} --to latest"`,
  );
}

/** Returns what it read, and the names of the archives that it found empty. */
async function requireEmpty(
  session: Session,
  rendering: Rendering,
  plan: DatabasePlan,
): Promise<[Traces, string[]]> {
  const withoutSigns = async (): Promise<Traces> => {
    const traces = await tracesOf(session, rendering, plan);
    const signs = signsOfData(traces);
    if (signs.length > 0) throw mayHoldData(plan, signs);
    return traces;
  };
  const first = await withoutSigns();
  const written = [first.cluster, plannedCluster(plan)].flatMap((one) => writtenArchive(one) ?? []);
  const archives = new Map(written.map((archive) => [archive.serverName, archive]));
  if (archives.size === 0) return [first, []];
  for (const [name, archive] of archives) {
    const { empty } = await listOne(session.archives, plan, archive);
    if (!empty) throw mayHoldData(plan, [`its archive ${name} is not empty`]);
  }
  // Reading the store takes long enough for a bootstrap to make progress.
  return [await withoutSigns(), [...archives.keys()]];
}

export const clearBootstrap: Repair = {
  takes: 'database',
  async propose(session, rendering, name) {
    const { api } = session;
    const plan = planOf(rendering, name);
    const [traces, archives] = await requireEmpty(session, rendering, plan).catch(
      (error: unknown) => {
        if (error instanceof Refusal || !(error instanceof UserError)) throw error;
        throw new UserError(
          `there is no proof that ${name} never held data: ${error.message}. Nothing was changed`,
        );
      },
    );
    const { cluster, storage, pods } = traces;
    const claims = storage.map(({ claim }) => claim);
    // A schedule takes its immediate backup only once, and has spent it on this Cluster.
    const planned = plannedObjects(plan, KINDS.scheduledBackup);
    const schedules = (await Promise.all(planned.map((object) => api.get(object)))).filter(
      (schedule) => schedule !== undefined,
    );
    const retained = storage.flatMap(({ volume }) =>
      volume?.spec.persistentVolumeReclaimPolicy === 'Retain' ? volume.metadata.name : [],
    );
    return {
      evidence: [
        ...pods.flatMap((pod) => podTrouble(pod) ?? []).slice(0, 1),
        ...SIGNS.map(({ absent }) => absent),
        ...archives.map((archive) => `Its archive ${archive} is empty.`),
      ],
      steps: [
        `Delete ${describeObject(cluster)}, with its Jobs.`,
        ...claims.map((claim) => `Delete, along with it, ${describeObject(claim)}.`),
        ...schedules.map(
          (schedule) => `Delete ${describeObject(schedule)}, so that it starts afresh.`,
        ),
      ],
      warnings: retained.map(
        (volume) => `Volume ${volume} keeps what is on it, and needs release-volume to bind again.`,
      ),
      next:
        'Correct the cause in the file, and apply it. ' +
        `With a GitOps tree, then run "keelson secrets ${plan.environment}".`,
      targets: [cluster, ...claims, ...schedules],
      async carryOut() {
        await deleteGuarded(api, cluster).catch(async (error: unknown) => {
          const live = await api.get(cluster);
          if (live) await guardAgain(api, live);
          throw error;
        });
        for (const schedule of schedules) await api.delete(schedule);
        // The Cluster owns its claims. A new one would stumble over any that had not gone yet.
        await waitUntilGone(session, [cluster, ...claims]);
      },
    };
  },
};
