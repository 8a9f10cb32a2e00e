// The lock file may be lost or behind. The namespaces in the cluster say what there is to lose.
import { plural, UserError } from '../../charts/problem';
import { isProtected } from '../../charts/protection';
import { identityOf } from '../../charts/replicas/worklist-entry';
import { askForConsent, consentTo, isMassRemoval } from '../../charts/replicas/worklist-removal';
import type { WorklistRendering } from '../../charts/replicas/worklist-rendering';
import { isKind, KINDS } from '../../constructs/kinds';
import { WORKLIST_LABELS } from '../../constructs/names';
import { PGRO_MANAGED_BY } from '../../constructs/pgro-replica';
import { ApiError, type Live } from '../cluster/api';
import type { Session } from '../session';

export interface WorklistSurvey {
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
  { api }: Pick<Session, 'api'>,
  { environment, worklist }: WorklistRendering,
): Promise<Live[]> {
  // With entries, all of them: one that an entry wants may be someone else's.
  const selection = worklist ? {} : { labels: { [WORKLIST_LABELS.owner]: environment.name } };
  try {
    const found = await api.list(KINDS.namespace, selection);
    return found.filter(({ metadata }) => !metadata.deletionTimestamp);
  } catch (error) {
    // Who has no worklist need not be allowed to list namespaces.
    if (!environment.worklist && error instanceof ApiError && error.status === 403) return [];
    throw error;
  }
}

/** Why a namespace that an entry wants cannot be given to it. */
function rivalry({ metadata: { name, labels = {} } }: Live, environment: string): string[] {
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

/** Why the namespace of an entry that is still listed is not rendered. */
function displacement(name: string, instead?: string): string {
  const lock = "put back the worklist's lock file from Git";
  const give = `or give up its data with "kubectl delete namespace ${name}"`;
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
  const unreleased = (namespace: Live): boolean => !released.has(identityIn(namespace));
  const lost = leaving.filter(unreleased);
  if (!isMassRemoval(lost.length, owned.filter(unreleased).length)) return [];
  // By UID, so that it does not cover namespaces that are made again under the same names.
  const uids = lost.map(({ metadata }) => metadata.uid);
  const consent = consentTo(uids, environment.name);
  const settings = environment.worklist;
  if (settings?.allowRemovals.includes(consent)) return [];
  const fix = settings
    ? askForConsent(settings, consent)
    : 'put "worklist" back, and remove its entries first';
  const names = lost.map(nameOf).sort().join(', ');
  return [`${lost.length} of its ${plural(owned.length, 'namespace')} would go (${names}); ${fix}`];
}

/** Throws if applying the rendering would lose a replica's data by surprise. Changes nothing. */
export async function surveyWorklist(
  session: Pick<Session, 'api'>,
  rendering: WorklistRendering,
): Promise<WorklistSurvey> {
  const { environment, worklist, units } = rendering;
  const live = await liveNamespaces(session, rendering);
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
  const faults = [
    ...live
      .filter((item) => wantedNames.has(nameOf(item)))
      .flatMap((item) => rivalry(item, environment.name)),
    ...unwanted
      .filter((item) => listed.has(identityIn(item)))
      .map((item) => displacement(nameOf(item), wanted.get(identityIn(item)))),
    ...massRemoval(rendering, owned, leaving),
  ];
  if (faults.length > 0) {
    throw new UserError(['the worklist cannot be applied safely:', ...faults].join('\n  '));
  }
  const notices = leaving.map(
    (item) => `the namespace ${nameOf(item)} goes with all its data: its entry left the worklist`,
  );
  return { notices, leaving };
}

/** Deletes the namespaces of the entries that left, and returns their names. */
export async function tearDownLeft(
  session: Pick<Session, 'api' | 'progress'>,
  rendering: WorklistRendering,
): Promise<string[]> {
  if (!rendering.worklist) return [];
  const deleted: string[] = [];
  for (const namespace of (await surveyWorklist(session, rendering)).leaving) {
    if (isProtected(namespace) || namespace.metadata.labels?.[PGRO_MANAGED_BY]) {
      session.progress(`${nameOf(namespace)} left the worklist, but stays: protected, or pgro's`);
      continue;
    }
    // Only as it was read: someone may be taking our label off it to keep it.
    await session.api.delete(namespace, { unchanged: true });
    deleted.push(nameOf(namespace));
  }
  return deleted;
}
