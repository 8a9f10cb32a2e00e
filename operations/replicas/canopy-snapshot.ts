// A replica that runs on pgro needs two things from canopy that no manifest can hold: the
// repository's Secret, and the snapshot to restore. canopy also decides whether it may be served.
import * as z from 'zod';
import { isFromWorklist, needsEntry, runsOnPgro } from '../../charts/plans/declared-replica';
import type { Rendering } from '../../charts/plans/rendering';
import type { Endpoint } from '../../charts/plans/replica-plan';
import { canopyEndpoint, WORKLIST_PATH } from '../../charts/replicas/sync';
import { normalized } from '../../charts/worklist/entry';
import { unmetDemand } from '../../charts/worklist/params';
import { pgroNames } from '../../constructs/replicas/pgro-replica';
import { KINDS, type Labels, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { list, show, UserError } from '../../core/problem';
import type { Secret } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { secretData, secretValues } from '../kubernetes/live-objects';
import { callEndpoint, EndpointError, type EndpointRequest } from '../runtime/http';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { notServed } from './summary';
import {
  followEntry,
  isDueForEntry,
  type ListedPlan,
  serviceToChange,
  withholdOnPgro,
} from './withhold-on-pgro';

/** A single replica with a canopy source. Plain data, since it passes through Pulumi's state. */
interface SourcePlan {
  readonly version: 1;
  readonly key: string;
  readonly name: string;
  readonly namespace: string;
  readonly group: string;
  readonly type: string;
  readonly server?: string;
  readonly canopy: Endpoint;
}

export type CanopyPlan = SourcePlan | ListedPlan;

type CanopySession = Pick<Session, 'api' | 'clock' | 'progress'>;

interface ReplicaObject extends Manifest {
  readonly status?: { readonly canopyDesiredSnapshotId?: string };
}

/** The value of `LABELS.generated` on a Secret that Keelson created, and so may update. */
const GENERATED = 'canopy';
/** kopia requires keys. Its proxy signs each request again with real ones. */
const PROXY_KEYS = {
  accessKeyId: 'PROXY_DUMMY_ACCESS_KEY',
  secretAccessKey: 'PROXY_DUMMY_SECRET_KEY',
};

const worklist = z.array(
  z.preprocess(
    normalized,
    z.looseObject({ group_id: z.string(), type: z.string(), server_id: z.string() }),
  ),
);
type Entries = z.output<typeof worklist>;
const backup = z.object({
  bucket: z.string().min(1),
  region: z.string().min(1),
  prefix: z.string().nullish(),
  snapshot_id: z.string().nullish(),
  snapshot_at: z.string().nullish(),
});
const credentials = z.object({ repo_password: z.string().min(1) });

export function canopyPlans({ environment, replicas, sync }: Rendering): CanopyPlan[] {
  const canopy = canopyEndpoint(environment);
  return replicas.filter(runsOnPgro).flatMap((replica): CanopyPlan[] => {
    const { key, name, namespace, source, reportAs, withheld } = replica;
    const own = { version: 1, key, name, namespace } as const;
    if (isFromWorklist(replica))
      return [
        { ...own, reportAs, withheld, needsEntry: needsEntry(replica), worklist: sync.worklist },
      ];
    return canopy && 'canopy' in source ? [{ ...own, ...source.canopy, canopy }] : [];
  });
}

/** The error names a field and never a value, since one of the answers holds a password. */
function parseAnswer<T>(shape: z.ZodType<T>, answer: unknown, what: string): T {
  const { data, error } = shape.safeParse(answer);
  if (!error) return data;
  const field = error.issues[0]?.path.at(-1);
  const fault = typeof field === 'string' ? `has no valid "${field}"` : 'is not the expected JSON';
  throw new EndpointError(0, `${what} ${fault}; check that "canopy.url" is canopy's base URL`);
}

async function callCanopy<T>(
  session: CanopySession,
  { canopy }: SourcePlan,
  request: EndpointRequest,
  shape: z.ZodType<T>,
): Promise<T> {
  const text = await callEndpoint(session, canopy, request);
  let answer: unknown;
  try {
    answer = JSON.parse(text);
  } catch {
    // The parser's message would quote the text.
  }
  return parseAnswer(shape, answer, `canopy's answer to ${request.path}`);
}

/** A server has one entry for each of its declarations. */
async function listedEntries(session: CanopySession, plan: SourcePlan): Promise<Entries> {
  const same = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();
  const all = await callCanopy(session, plan, { method: 'GET', path: WORKLIST_PATH }, worklist);
  return all.filter(
    ({ group_id, type, server_id }) =>
      same(group_id, plan.group) && type === plan.type && same(server_id, plan.server ?? server_id),
  );
}

/**
 * The replica is tied to no one declaration, so the parameters of each count. A `target_version`
 * does not: it asks pgro for a test of its own, beside this copy.
 */
function demandIn(entries: Entries): string | undefined {
  return entries.map(({ params }) => unmetDemand({ params })).find(Boolean);
}

function newestBackup(plan: SourcePlan, entries: Entries): z.output<typeof backup> | undefined {
  const servers = [...new Set(entries.map(({ server_id }) => server_id.toLowerCase()))];
  if (servers.length > 1) {
    throw new UserError(
      `replicas.${plan.key}.source.canopy: the group has ${servers.length} servers with ` +
        `${show(plan.type)} backups; set "server" to one of ${list(servers.sort())}`,
    );
  }
  const backups = entries.map((entry) => parseAnswer(backup, entry, "canopy's entry"));
  const time = ({ snapshot_id, snapshot_at }: z.output<typeof backup>): number =>
    snapshot_id ? Date.parse(snapshot_at ?? '') || 0 : -1;
  return backups.sort((one, other) => time(other) - time(one))[0];
}

interface Work {
  readonly replica: Live<ReplicaObject>;
  readonly secret?: Live<Secret>;
  /** All of the Secret but the password. Absent for a Secret that someone else made. */
  readonly values?: Labels;
  readonly snapshot: string;
}

/** What there is to do, if anything, or why nothing can be done yet. Only reads. */
async function findWork(
  session: CanopySession,
  plan: SourcePlan,
  entries: Entries,
): Promise<Work | { readonly waits: string } | undefined> {
  const { name, namespace } = plan;
  const { api } = session;
  const replica = await api.get<ReplicaObject>(ref(KINDS.physicalReplica, name, namespace));
  if (!replica) return { waits: `its ${KINDS.physicalReplica.kind} to be applied` };
  const listed = newestBackup(plan, entries);
  const wanted = `${show(plan.type)} backups of ${plan.server ?? `group ${plan.group}`}`;
  if (!listed) return { waits: `canopy's worklist to name ${wanted}` };
  if (!listed.snapshot_id) return { waits: `the first of the ${wanted}` };

  const secretName = pgroNames.canopySecret(name);
  const secret = await api.get<Secret>(ref(KINDS.secret, secretName, namespace));
  const ours = !secret || secret.metadata.labels?.[LABELS.generated] === GENERATED;
  const { bucket, region, prefix, snapshot_id: snapshot } = listed;
  const values = ours ? { bucket, region, prefix: prefix ?? '', ...PROXY_KEYS } : undefined;
  const current = secret ? secretValues(secret) : {};
  const stale =
    values &&
    (!current.repositoryPassword ||
      Object.entries(values).some(([key, value]) => (current[key] ?? '') !== value));
  const due = stale || replica.status?.canopyDesiredSnapshotId !== snapshot;
  return due ? { replica, secret, values, snapshot } : undefined;
}

/** Undefined while canopy says that the group's backups are not ready. */
async function repositoryPassword(
  session: CanopySession,
  plan: SourcePlan,
): Promise<string | undefined> {
  const body = { group: plan.group, type: plan.type };
  const request = { method: 'POST', path: '/restore-credentials', body } as const;
  try {
    return (await callCanopy(session, plan, request, credentials)).repo_password;
  } catch (error) {
    if (error instanceof EndpointError && error.status === 409) return undefined;
    throw error;
  }
}

async function writeSecret(
  { api, progress }: CanopySession,
  { replica, secret }: Work,
  values: Labels,
): Promise<void> {
  const data = secretData(values);
  if (secret) {
    await api.patch(secret, { data });
    return;
  }
  const { name, namespace, uid } = replica.metadata;
  const metadata = {
    name: pgroNames.canopySecret(name),
    namespace,
    labels: { [LABELS.replica]: name, [LABELS.generated]: GENERATED },
    // The repository's password must not outlive the replica.
    ownerReferences: [{ ...KINDS.physicalReplica, name, uid }],
  };
  await api.create({ ...KINDS.secret, metadata, type: 'Opaque', data });
  progress(`created Secret ${namespace}/${metadata.name}`);
}

/** Only reads. False while canopy is unreachable, so that an outage blocks no other change. */
export async function canopyIsDue(session: CanopySession, plan: CanopyPlan): Promise<boolean> {
  if ('reportAs' in plan) return isDueForEntry(session, plan);
  const object = ref(KINDS.physicalReplica, plan.name, plan.namespace);
  // The same run is about to create it.
  if (!(await retrying(session, () => session.api.get(object)))) return true;
  try {
    const entries = await retrying(session, () => listedEntries(session, plan));
    if (demandIn(entries)) return true;
    if (
      entries.length > 0 &&
      (await retrying(session, () => serviceToChange(session, plan, false)))
    )
      return true;
    const work = await retrying(session, () => findWork(session, plan, entries));
    if (work && 'waits' in work) session.progress(`${plan.key} waits for ${work.waits}`);
    return work !== undefined && !('waits' in work);
  } catch (error) {
    if (!(error instanceof EndpointError)) throw error;
    session.progress(`${plan.key} stays as it is: ${error.message}`);
    return false;
  }
}

/** Safe to repeat. It returns once pgro knows what to restore, not once that is restored. */
export async function provideCanopySnapshot(
  session: CanopySession,
  plan: CanopyPlan,
): Promise<void> {
  if ('reportAs' in plan) return void (await followEntry(session, plan));
  const waitFor = (what: string): void => session.progress(`${plan.key} waits for ${what}`);
  return retrying(session, async () => {
    const entries = await listedEntries(session, plan);
    const unmet = demandIn(entries);
    if (entries.length > 0) await withholdOnPgro(session, plan, unmet !== undefined);
    if (unmet) {
      throw new UserError(
        `replicas.${plan.key}.source.canopy: an entry for these backups is ${notServed(unmet)}`,
      );
    }
    const work = await findWork(session, plan, entries);
    if (!work) return;
    if ('waits' in work) return waitFor(work.waits);
    // The Secret comes first, since a new snapshot starts a restore, which needs the current
    // password.
    if (work.values) {
      const password = await repositoryPassword(session, plan);
      if (!password) return waitFor("canopy to have the group's backups ready");
      await writeSecret(session, work, { ...work.values, repositoryPassword: password });
    }
    if (work.replica.status?.canopyDesiredSnapshotId === work.snapshot) return;
    const status = { canopyDesiredSnapshotId: work.snapshot };
    await session.api.patch(work.replica, { status }, 'status');
    session.progress(`${plan.key}: asked pgro for snapshot ${show(work.snapshot)}`);
  });
}
