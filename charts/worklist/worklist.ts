import { unlessEmpty } from '../../core/merge';
import { list, type Problem, show } from '../../core/problem';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { Environment } from '../schema/environment';
import { intentsOf } from '../schema/intents';
import { SOURCE_FORMS } from '../schema/worklist';
import { type Context, declare, persistentSchemasOf } from './declare';
import {
  type Entry,
  identityOf,
  NO_LOCK,
  readEntries,
  type Remembered,
  type WorklistLock,
} from './entry';
import { hostNameOf, namespaceOf } from './names';
import { unmetDemand } from './params';
import {
  askForConsent,
  consentTo,
  isMassRemoval,
  leavesFreely,
  removalConsent,
  whyKept,
} from './removal';
import { brokenSources } from './source';

/** What was read from the files that an environment names. */
export interface SavedWorklist {
  readonly entries: unknown;
  /** Missing at first use. */
  readonly lock?: WorklistLock;
}

export interface ResolvedWorklist {
  readonly replicas: readonly DeclaredReplica[];
  /** The identity of every entry, the skipped ones too. */
  readonly listed: readonly string[];
  /** What to remember once this list is accepted. */
  readonly lock: WorklistLock;
}

/** Undefined when the worklist is not ours to render, or its settings are faulty. */
function contextOf(environment: Environment, report: Context['report']): Context | undefined {
  const { worklist } = environment;
  if (worklist?.owner !== 'keelson') return undefined;
  const { file, source, url, secret } = worklist;
  const faults = source ? brokenSources(environment, source) : [];
  const fault = (key: string, message: string): void =>
    void faults.push({ path: `worklist.${key}`, message });
  if (!file) fault('file', 'is missing; name the saved list, such as "worklists/prod.json"');
  if (!source) fault('source', `is missing; ${SOURCE_FORMS}`);
  if (secret && !url) fault('secret', 'has no "url" to go with; give one, or use canopy.secret');
  faults.forEach(report);
  if (!file || !source || faults.length > 0) return undefined;
  const settings = { ...worklist, file, source };
  return { environment, settings, intents: intentsOf(environment), report };
}

/** A copy keeps the schemas of an earlier intent, which the present one may not list. */
function schemasOf(context: Context, ...memories: (Remembered | undefined)[]): string[] {
  const all = memories.flatMap((known) =>
    known ? [...(known.schemas ?? []), ...persistentSchemasOf(context, known)] : [],
  );
  return [...new Set(all)].filter((schema) => !context.settings.discardSchemas.includes(schema));
}

/** An entry's replica and what to remember of it. Nothing for a new one that must be skipped. */
function follow(
  context: Context,
  entry: Entry,
  path: string,
  known?: Remembered,
): [DeclaredReplica, Remembered] | undefined {
  const warn = (message: string): void =>
    context.report({ path, message: `${show(entry.name)} ${message}`, warning: true });
  const { namespace = namespaceOf(entry), hostName = hostNameOf(entry) } = known ?? {};
  const staleConsent = context.environment.acceptLoss.includes(removalConsent(namespace));
  const withheld = unmetDemand(entry);
  const remember = (last: Entry): Remembered => ({
    namespace,
    hostName,
    entry: last,
    withheld,
    schemas: unlessEmpty(schemasOf(context, known, { namespace, hostName, entry: last })),
    staleConsent: staleConsent || undefined,
  });
  // A replica that is withheld stays as it was, so that it keeps its persistent schemas.
  const memory = remember(withheld && known ? known.entry : entry);
  const replica = declare(context, memory);
  if (!('fault' in replica)) {
    const before = known ? persistentSchemasOf(context, known) : [];
    const lost = before.filter((schema) => !replica.persistentSchemas.includes(schema));
    if (lost.length > 0) warn(`has a new intent, which does not keep the schemas ${list(lost)}`);
    if (withheld) warn(`is not served: ${withheld}`);
    return [replica, memory];
  }
  if (!known) {
    warn(`is skipped: ${replica.fault}`);
    return undefined;
  }
  const kept = declare(context, remember(known.entry));
  if ('fault' in kept) {
    const message =
      `${show(entry.name)} is still listed, but its replica in ${known.namespace} would be ` +
      `deleted, since ${kept.fault}; put that setting back, or take the entry off the list`;
    context.report({ path, message });
    return undefined;
  }
  warn(`is skipped, and its replica in ${known.namespace} is left alone: ${replica.fault}`);
  return [{ ...kept, waits: replica.fault }, remember(known.entry)];
}

/** The replica of an entry that has left, unless it can go: it has no schemas, or a consent. */
function keep(context: Context, known: Remembered): [DeclaredReplica, Remembered] | undefined {
  const { environment, settings, report } = context;
  const schemas = schemasOf(context, known);
  const consented = environment.acceptLoss.includes(removalConsent(known.namespace));
  const staleConsent = (consented && known.staleConsent) || undefined;
  if (schemas.length === 0 || (consented && !staleConsent)) return undefined;
  const memory = { ...known, schemas, left: true, staleConsent } as const;
  const replica = declare(context, memory);
  const why = whyKept(environment.name, known.namespace, schemas, staleConsent);
  if (!('fault' in replica)) {
    report({ path: settings.file, message: why, warning: true });
    return [replica, memory];
  }
  report({ path: settings.file, message: `${replica.fault}; put that setting back, since ${why}` });
  return undefined;
}

/** Warns of removals, or refuses them. Returns those that the next lock must record. */
function release(
  context: Context,
  lock: WorklistLock,
  listed: ReadonlySet<string>,
  absent: readonly Remembered[],
): Pick<WorklistLock, 'removals' | 'released'> {
  const { settings, report } = context;
  const going = absent.filter((known) => schemasOf(context, known).length === 0);
  for (const { namespace } of going) {
    const message = `an entry has left, so applying this deletes the namespace ${namespace}`;
    report({ path: settings.file, message, warning: true });
  }
  const released = lock.released.filter((identity) => !listed.has(identity));
  // Those that stay count too: together they show a list that is faulty.
  const counts = ({ left, entry }: Remembered): boolean =>
    !left && !leavesFreely(context.environment, entry.intent);
  const leaving = absent.filter(counts);
  const before = lock.replicas.filter(counts).length;
  if (!going.some(counts) || !isMassRemoval(leaving.length, before)) {
    return { removals: lock.removals, released };
  }
  const identities = leaving.map(({ entry }) => identityOf(entry));
  const consent = consentTo(identities, `${context.environment.name} ${lock.removals}`);
  if (!settings.allowRemovals.includes(consent)) {
    const names = going.map(({ namespace }) => namespace).join(', ');
    const message =
      `lacks ${leaving.length} of the ${before} entries that it had, which would delete ` +
      `${names}; ${askForConsent(settings, consent)}`;
    report({ path: settings.file, message });
  }
  return { removals: lock.removals + 1, released: [...released, ...identities].sort() };
}

function checkDistinct(
  { environment, settings, report }: Context,
  replicas: readonly DeclaredReplica[],
): void {
  const names = new Set(Object.keys(environment.replicas));
  const holders = [environment.databases, environment.etcd, environment.apps, environment.replicas];
  const used = holders.flatMap((entries) => Object.values<{ namespace: string }>(entries));
  const namespaces = new Set(used.map(({ namespace }) => namespace));
  for (const { namespace, hostName } of replicas) {
    if (namespaces.has(namespace) || names.has(hostName)) {
      const taken = namespaces.has(namespace) ? `namespace ${namespace}` : `name ${hostName}`;
      const message = `an entry needs the ${taken} to itself; rename or move the other user of it`;
      report({ path: settings.file, message });
    }
    namespaces.add(namespace);
    names.add(hostName);
  }
  const servers = new Set(replicas.map(({ reportAs }) => reportAs.serverId));
  const sources = new Set(
    replicas.map(({ source }) => JSON.stringify({ ...source, backup: undefined })),
  );
  if (!('databases' in settings.source) && sources.size < servers.size) {
    const message = 'gives several servers the same backups; tell them apart with {server_id}';
    report({ path: 'worklist.source', message, warning: true });
  }
}

/** Undefined if there is no worklist of ours, or none that can be read. */
export function resolveWorklist(
  environment: Environment,
  saved: SavedWorklist | undefined,
  report: (problem: Problem) => void,
): ResolvedWorklist | undefined {
  const context = contextOf(environment, report);
  if (!context) return undefined;
  const { file } = context.settings;
  if (!saved) {
    const message = 'was not read, so none of its replicas is rendered';
    report({ path: 'worklist.file', message, warning: true });
    return undefined;
  }
  const hasIntent = ({ intent }: Entry): boolean => context.intents.has(intent);
  const entries = readEntries(saved.entries, file, hasIntent, report);
  if (!entries) return undefined;

  const lock = saved.lock ?? NO_LOCK;
  const memory = new Map(lock.replicas.map((known) => [identityOf(known.entry), known]));
  const listed = entries.map(([, entry]) => identityOf(entry));
  const stillListed = new Set(listed);
  const absent = lock.replicas.filter(({ entry }) => !stillListed.has(identityOf(entry)));
  const followed = entries
    .map(([at, entry]) => follow(context, entry, `${file}[${at}]`, memory.get(identityOf(entry))))
    .concat(absent.map((known) => keep(context, known)))
    .filter((pair) => pair !== undefined)
    .sort(([a], [b]) => (a.key < b.key ? -1 : 1));
  const replicas = followed.map(([replica]) => replica);
  checkDistinct(context, replicas);
  const removals = release(context, lock, stillListed, absent);
  const remembered = followed.map(([, known]) => known);
  return { replicas, listed, lock: { version: 1, ...removals, replicas: remembered } };
}
