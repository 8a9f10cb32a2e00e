// `keelson backup --snapshot`.
import { randomUUID } from 'node:crypto';
import type { DatabasePlan } from '../../../../charts/plans/rendering';
import { UserError } from '../../../../core/problem';
import { isFenced, isHibernated } from '../../../../upstream/cnpg/state';
import { concurrent } from '../../../journal/history-check';
import { activeRecord, openJournal } from '../../../journal/journal';
import { OutOfTime, retrying, waitUntil } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import type { Session } from '../../../session/session';
import { servingCluster } from '../../cluster/serving';
import { listSnapshots, type Snapshot } from './list';
import { CUT_SECONDS, discardSnapshot, snapshotManifest, snapshotPending } from './take';

/** Returns once a recovery could start from it. */
export async function snapshotVolumes(session: Session, plan: DatabasePlan): Promise<Snapshot> {
  const { name, namespace } = plan;
  if (!plan.volumeSnapshots)
    throw new UserError(`--snapshot: ${name} has no snapshots; add "snapshots" to its "backup"`);
  const cluster = await retrying(session, async () => {
    const active = activeRecord((await openJournal(session.api, plan)).journal);
    if (active && !active.table) throw concurrent(plan, active);
    return servingCluster(session, plan);
  });
  if (isHibernated(cluster) || isFenced(cluster)) {
    const fault = `${cluster.metadata.name} is hibernated or fenced`;
    throw new Failure('BackupFailed', `${fault}; start it first`);
  }
  const manifest = snapshotManifest(cluster, randomUUID());
  await waitUntil(session, { seconds: CUT_SECONDS }, () =>
    snapshotPending(session, manifest, 'cut'),
  ).catch(async (error: unknown) => {
    if (error instanceof OutOfTime) await discardSnapshot(session, manifest);
    throw error;
  });
  // No driver says how far its upload has got. The operator ends the Backup if that fails.
  await waitUntil(session, { seconds: Infinity }, () => snapshotPending(session, manifest));
  const { ready } = await retrying(session, () => listSnapshots(session, namespace));
  const snapshot = ready.find(({ id }) => id === manifest.metadata.name);
  if (snapshot) return snapshot;
  throw new Failure(
    'BackupFailed',
    `snapshot ${manifest.metadata.name} completed, but lacks a volume or its backup label, so no ` +
      'restore will use it; read the log of the operator, and take another',
  );
}
