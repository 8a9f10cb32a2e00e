// Restored data has the passwords of its day. A role that the file does not manage gets today's.
import { KINDS } from '../../constructs/kinds';
import { fitName, LABELS } from '../../constructs/names';
import { type Live, ref } from '../cluster/api';
import { type LiveCluster, type SecretObject, secretValues } from '../cluster/live-objects';
import { primaryOf } from '../health';
import type { Run } from './run';
import { dataMajor } from './upgrade-need';

const KEY = 'logins-v1.json';

// In place, the old Cluster is gone before the new one starts, and the journal holds no secret.
const secretOf = ({ database }: Run): ReturnType<typeof ref> =>
  ref(KINDS.secret, fitName(`${database.name}-restore-logins`), database.namespace);

function stored(run: Run): Promise<Live<SecretObject> | undefined> {
  return run.session.api.get<SecretObject>(secretOf(run));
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
  if (live) return run.patch(live, { data });
  const { metadata, ...type } = secretOf(run);
  const labels = { [LABELS.database]: run.database.name };
  await api.create({ ...type, metadata: { ...metadata, labels }, data });
}

/** Resolves to the roles that changed. */
export async function applyLogins(run: Run, cluster: LiveCluster): Promise<string[]> {
  const live = await stored(run);
  const logins = live && secretValues(live)[KEY];
  if (!logins) return [];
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
