// Restored data has the passwords of its day. A role that the file does not manage gets today's.
import { KINDS } from '../../../core/manifest';
import { fitName, LABELS } from '../../../core/names';
import { postgresTime } from '../../../core/time';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import type { Secret } from '../../../upstream/kubernetes/objects';
import { type Live, type LiveCluster, ref } from '../../kubernetes/api';
import { secretValues } from '../../kubernetes/live-objects';
import { listOne } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import { archiveEnd } from '../archive/continuity';
import { primaryOf } from '../cluster/pods';
import { dataMajor } from '../cluster/upgrade-need';
import type { Run } from './run';

const KEY = 'logins-v1.json';
/** When an abort left the Secret for the next restore. */
const LEFT = 'keelson.dev/left-v1';

// In place, the old Cluster is gone before the new one starts, and the journal holds no secret.
const secretOf = ({ database }: Run): ReturnType<typeof ref> =>
  ref(KINDS.secret, fitName(`${database.name}-restore-logins`), database.namespace);

function stored(run: Run): Promise<Live<Secret> | undefined> {
  return run.session.api.get<Secret>(secretOf(run));
}

/** A database that was started empty in the lost one's place knows nothing of its roles. */
async function isSameDatabase(run: Run, old: LiveCluster): Promise<boolean> {
  const { point } = run.record;
  if (!point || dataMajor(old) !== run.restore.plan.major) return true;
  return (await run.session.postgres.state(primaryOf(old))).systemId === point.systemId;
}

export async function storeLogins(run: Run, old: LiveCluster): Promise<void> {
  if (!(await isSameDatabase(run, old))) return;
  const { api, catalogs } = run.session;
  const data = { [KEY]: Buffer.from(await catalogs.logins(primaryOf(old))).toString('base64') };
  const live = await stored(run);
  if (live) return run.patch(live, { metadata: { annotations: { [LEFT]: null } }, data });
  const { metadata, ...type } = secretOf(run);
  const labels = { [LABELS.database]: run.database.name };
  await api.create({ ...type, metadata: { ...metadata, labels }, data });
}

/** With the old Cluster gone, the next restore needs them. */
export async function leaveLogins(run: Run): Promise<void> {
  const live = await stored(run);
  if (!live || live.metadata.annotations?.[LEFT]) return;
  const annotations = { [LEFT]: postgresTime(run.session.clock.now()) };
  await run.patch(live, { metadata: { annotations } });
}

/** WAL from after the abort shows that a Cluster has served since, in which they may have changed. */
async function isOutdated({ session, restore }: Run, live: Live): Promise<boolean> {
  const left = live.metadata.annotations?.[LEFT];
  const own = writtenArchive(plannedCluster(restore.plan));
  if (!left || !own || !restore.previous) return false;
  const archive = { ...own, serverName: restore.previous.archive };
  const uploaded = archiveEnd(await listOne(session.archives, restore.plan, archive))?.uploaded;
  return uploaded !== undefined && uploaded > left;
}

/** Resolves to the roles that changed. */
export async function applyLogins(run: Run, cluster: LiveCluster): Promise<string[]> {
  const live = await stored(run);
  const logins = live && secretValues(live)[KEY];
  if (!logins || (await isOutdated(run, live))) return [];
  const managed = [
    ...['postgres', 'streaming_replica', run.restore.plan.owner.username],
    ...(cluster.spec.managed?.roles ?? []).map(({ name }) => name),
  ];
  return run.session.catalogs.setLogins(primaryOf(cluster), logins, managed);
}

export async function forgetLogins(run: Run): Promise<void> {
  const live = await stored(run);
  if (live) await run.session.api.delete(live);
}
