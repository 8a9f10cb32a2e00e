// The lock file may be lost or out of date, so the live namespaces decide what could be lost.
import type { WorklistRendering } from '../../charts/environment/worklist-rendering';
import { isProtected } from '../../charts/units/protection';
import { identityOf } from '../../charts/worklist/entry';
import { INTENT_LABEL, WORKLIST_REPLICA } from '../../charts/worklist/names';
import {
  askForConsent,
  consentTo,
  isMassRemoval,
  leavesFreely,
  removalConsent,
} from '../../charts/worklist/removal';
import { PGRO_MANAGED_BY } from '../../constructs/replicas/pgro-replica';
import { isKind, KINDS } from '../../core/manifest';
import { ANNOTATIONS, DUMP_LABEL, LABELS, WORKLIST_LABELS } from '../../core/names';
import { list, plural, UserError } from '../../core/problem';
import { ApiError, type ClusterApi, type Live, ref } from '../kubernetes/api';
import type { Session } from '../session/session';
import { dumpOn } from './dumps';

interface WorklistCheck {
  readonly notices: string[];
  /** The namespaces of the entries that left. */
  readonly leaving: Live[];
}

const nameOf = ({ metadata }: Live): string => metadata.name;

function identityIn({ metadata: { labels = {} } }: Live): string | undefined {
  const { [WORKLIST_LABELS.replica]: replica_id, [WORKLIST_LABELS.server]: server_id } = labels;
  return replica_id && server_id ? identityOf({ replica_id, server_id }) : undefined;
}

async function liveNamespaces(
  api: ClusterApi,
  { environment, worklist }: WorklistRendering,
): Promise<Live[]> {
  // With a worklist, lists all namespaces: one that an entry wants may be someone else's.
  const selection = worklist ? {} : { labels: { [WORKLIST_LABELS.owner]: environment.name } };
  try {
    const found = await api.list(KINDS.namespace, selection);
    return found.filter(({ metadata }) => !metadata.deletionTimestamp);
  } catch (error) {
    // An environment without a worklist does not need the right to list namespaces.
    if (!environment.worklist && error instanceof ApiError && error.status === 403) return [];
    throw error;
  }
}

/** Why a namespace that an entry wants cannot be given to it. */
function ownershipConflict(
  { metadata: { name, labels = {} } }: Live,
  environment: string,
): string[] {
  const owner = labels[WORKLIST_LABELS.owner] ?? environment;
  if (labels[PGRO_MANAGED_BY]) {
    return [
      `${name} belongs to a pgro that is connected to canopy, and a worklist has one owner; ` +
        `use owner: "pgro", or disconnect that operator and remove the label ${PGRO_MANAGED_BY}`,
    ];
  }
  if (owner === environment) return [];
  return [`${name} belongs to the worklist of the environment "${owner}"; remove it there first`];
}

function manualRemoval(name: string): string {
  const guard = `validatingadmissionpolicy,validatingadmissionpolicybinding -l ${LABELS.guards}=${name}`;
  return `give up its data with "kubectl delete ${guard}" and then "kubectl delete namespace ${name}"`;
}

/** The persistent schemas in a namespace, according to its live objects and its dumps. */
async function schemasIn(api: ClusterApi, namespace: string): Promise<string[]> {
  const account = await api.get(ref(KINDS.serviceAccount, WORKLIST_REPLICA, namespace));
  if (!account) {
    const onPgro = await api.get(ref(KINDS.physicalReplica, WORKLIST_REPLICA, namespace));
    return (onPgro?.spec as { persistentSchemas?: string[] } | undefined)?.persistentSchemas ?? [];
  }
  const noted = account.metadata.annotations?.[ANNOTATIONS.persistentSchemas] ?? '[]';
  const labels = { [DUMP_LABEL]: WORKLIST_REPLICA };
  const dumps = await api.list(KINDS.claim, { namespace, labels });
  const dumped = dumps.flatMap((claim) => dumpOn(claim)?.schemas ?? []);
  return [...new Set([...(JSON.parse(noted) as string[]), ...dumped])];
}

/** Only happens without the lock file, which would have kept such a replica in the rendering. */
async function lossWithoutConsent(api: ClusterApi, name: string): Promise<string[]> {
  const schemas = await schemasIn(api, name);
  if (schemas.length === 0) return [];
  return [
    `${name} would be deleted with the persistent schemas ${list(schemas)}, and "acceptLoss" ` +
      `lacks "${removalConsent(name)}"; to keep it, put back the worklist's lock file from Git, ` +
      `or ${manualRemoval(name)}`,
  ];
}

/** Why the namespace of an entry that is still listed is not rendered. */
function whyNotRendered(name: string, instead?: string): string {
  const lock = "put back the worklist's lock file from Git";
  const give = `or ${manualRemoval(name)}`;
  if (!instead) {
    const fix = `${lock}, declare its intent and source, ${give}`;
    return `${name} would be deleted, though its entry is only skipped; ${fix}`;
  }
  const rename = `run "keelson synth" once without a lock and with the entry named`;
  return (
    `${name} would be deleted with its persistent schemas, since its renamed entry would get ` +
    `${instead}; ${lock}, ${rename} "${name.slice(0, -9)}", ${give}`
  );
}

function massRemoval(
  { environment, worklist }: WorklistRendering,
  owned: readonly Live[],
  leaving: readonly Live[],
): string[] {
  const released = new Set<string | undefined>(worklist?.lock.released);
  const counts = (namespace: Live): boolean =>
    !released.has(identityIn(namespace)) &&
    !leavesFreely(environment, namespace.metadata.labels?.[INTENT_LABEL]);
  const lost = leaving.filter(counts);
  if (!isMassRemoval(lost.length, owned.filter(counts).length)) return [];
  // By UID, so that it does not cover namespaces that are made again under the same names.
  const uids = lost.map(({ metadata }) => metadata.uid);
  const consent = consentTo(uids, environment.name);
  const settings = environment.worklist;
  if (settings?.allowRemovals.includes(consent)) return [];
  const fix = settings
    ? askForConsent(settings, consent)
    : 'put "worklist" back, and remove its entries first';
  const names = lost.map(nameOf).sort().join(', ');
  return [
    `${lost.length} of its ${plural(owned.length, 'namespace')} would be deleted (${names}); ${fix}`,
  ];
}

/** Throws if applying the rendering would lose a replica's data by surprise. Changes nothing. */
export async function checkWorklist(
  { api }: Pick<Session, 'api'>,
  rendering: WorklistRendering,
): Promise<WorklistCheck> {
  const { environment, worklist, units } = rendering;
  const live = await liveNamespaces(api, rendering);
  const owned = live.filter(
    (namespace) =>
      namespace.metadata.labels?.[WORKLIST_LABELS.owner] === environment.name &&
      identityIn(namespace),
  );
  if (owned.length > 0 && environment.worklist?.owner === 'keelson' && !worklist) {
    throw new UserError(
      'the worklist has replicas in the cluster, but this rendering was made without its files; ' +
        'use loadEnvironment',
    );
  }
  const wanted = new Map<string | undefined, string>(
    worklist?.lock.replicas.map(({ entry, namespace }) => [identityOf(entry), namespace]),
  );
  const wantedNames = new Set(wanted.values());
  const inUse = new Set(
    units.flatMap(({ objects }) =>
      objects.map((item) => item.metadata[isKind(item, KINDS.namespace) ? 'name' : 'namespace']),
    ),
  );
  const unwanted = owned.filter(
    (item) => !wantedNames.has(nameOf(item)) && !inUse.has(nameOf(item)),
  );
  const listed = new Set<string | undefined>(worklist?.listed);
  const leaving = unwanted.filter((item) => !listed.has(identityIn(item)));
  const unnamed = leaving.filter(
    (item) => !environment.acceptLoss.includes(removalConsent(nameOf(item))),
  );
  const faults = [
    ...(await Promise.all(unnamed.map((item) => lossWithoutConsent(api, nameOf(item))))).flat(),
    ...live
      .filter((item) => wantedNames.has(nameOf(item)))
      .flatMap((item) => ownershipConflict(item, environment.name)),
    ...unwanted
      .filter((item) => listed.has(identityIn(item)))
      .map((item) => whyNotRendered(nameOf(item), wanted.get(identityIn(item)))),
    ...massRemoval(rendering, owned, unnamed),
  ];
  if (faults.length > 0) {
    throw new UserError(['the worklist cannot be applied safely:', ...faults].join('\n  '));
  }
  const notices = leaving.map(
    (item) =>
      `the namespace ${nameOf(item)} will be deleted with all its data: its entry left the worklist`,
  );
  return { notices, leaving };
}

/** Deletes the namespaces of the entries that left, and returns their names. */
export async function deleteLeftNamespaces(
  session: Pick<Session, 'api' | 'progress'>,
  rendering: WorklistRendering,
): Promise<string[]> {
  if (!rendering.worklist) return [];
  const deleted: string[] = [];
  for (const namespace of (await checkWorklist(session, rendering)).leaving) {
    if (isProtected(namespace) || namespace.metadata.labels?.[PGRO_MANAGED_BY]) {
      const why = isProtected(namespace)
        ? 'it is protected; take back the consent and the lock file, and apply "protect: false" first'
        : "it is pgro's";
      session.progress(`${nameOf(namespace)} left the worklist, but stays: ${why}`);
      continue;
    }
    // Only as it was read: someone may be taking our label off it to keep it.
    await session.api.delete(namespace, { unchanged: true });
    deleted.push(nameOf(namespace));
  }
  return deleted;
}
