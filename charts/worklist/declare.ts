import { type Problem, show, suggest } from '../../core/problem';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { Environment } from '../schema/environment';
import type { Intent } from '../schema/intents';
import type { Worklist, WorklistSource } from '../schema/worklist';
import type { Entry, Remembered } from './entry';
import { namespaceLabelsOf, WORKLIST_REPLICA } from './names';
import { UNLISTED, unmetDemand, withParams } from './params';
import { sourceOf } from './source';

export interface Context {
  readonly environment: Environment;
  readonly settings: Worklist & { readonly file: string; readonly source: WorklistSource };
  readonly intents: ReadonlyMap<string, Intent>;
  readonly report: (problem: Problem) => void;
}

function intentOf({ intents }: Context, entry: Entry): Intent | { fault: string } {
  const intent = intents.get(entry.intent);
  if (intent) return withParams(intent, entry);
  const known = suggest(entry.intent, [...intents.keys()]);
  return { fault: `${show(entry.intent)} is not an intent (${known})` };
}

export function persistentSchemasOf(context: Context, { entry }: Remembered): readonly string[] {
  const intent = intentOf(context, entry);
  return 'fault' in intent ? [] : intent.persistentSchemas;
}

/** The replica of an entry, or why it can have none. */
export function declare(context: Context, memory: Remembered): DeclaredReplica | { fault: string } {
  const { environment, settings } = context;
  const { entry, namespace, hostName, schemas = [], left } = memory;
  const intent = intentOf(context, entry);
  if ('fault' in intent) return intent;
  const { owner, file, url, secret, advertise, allowRemovals, source, protect, ...shared } =
    settings;
  const own = sourceOf(source, entry);
  if ('fault' in own) return own;
  const { replica_id: replicaId, server_id: serverId, group_id: group, type } = entry;
  const hasSchemas = schemas.length + intent.persistentSchemas.length > 0;
  // The lock holds such an entry only if it has demanded that from the start.
  const neverServed = unmetDemand(entry);
  const withheld = memory.withheld ?? neverServed ?? (left && UNLISTED);
  return {
    ...shared,
    ...intent,
    ...own,
    key: hostName,
    name: WORKLIST_REPLICA,
    namespace,
    hostName,
    path: 'worklist',
    intent: entry.intent,
    reportAs: { replicaId, serverId, group, type },
    protect: protect ?? hasSchemas,
    overdueAfter: entry.overdue_after_seconds || entry.freshness_seconds || shared.overdueAfter,
    namespaceLabels: namespaceLabelsOf(environment.name, entry),
    ...(withheld && {
      withheld,
      disposable: neverServed !== undefined || !(hasSchemas || protect),
    }),
  };
}
