// What canopy sends, and what is remembered of it.
import * as z from 'zod';
import { groupBy } from '../../core/group-by';
import { isFields } from '../../core/merge';
import { formatPath } from '../../core/path';
import { type Problem, show } from '../../core/problem';
import { namespace } from '../fields/names';
import { allowed, explainIssues } from '../schema/issues';
import { uuid } from '../schema/replica';
import { params, unmetDemand } from './params';

const seconds = z.int({ error: 'use a whole number of seconds, or null' }).min(0).nullish();

/** Only the fields that are used, so that canopy may add, change or drop any other. */
const entry = z.object(
  {
    replica_id: uuid,
    server_id: uuid,
    group_id: uuid,
    type: z.string(),
    intent: z.string(),
    name: z.string(),
    prefix: z.string().nullish(),
    snapshot_id: z.string().nullish(),
    overdue_after_seconds: seconds,
    freshness_seconds: seconds,
    params: params.nullish(),
    target_version: z.string().nullish(),
  },
  { error: 'use an entry as canopy sends it' },
);

export type Entry = z.output<typeof entry>;

/** canopy sends the same id as `machine_id` and, for now, as `server_id`. */
export function normalized(given: unknown): unknown {
  if (!isFields(given)) return given;
  return { ...given, server_id: given.machine_id ?? given.server_id };
}

/** Any entry that says whose it is, however faulty the rest. */
export const identified = z.preprocess(
  normalized,
  z.object({
    replica_id: uuid,
    server_id: uuid,
    params: z.unknown().optional(),
    target_version: z.unknown().optional(),
  }),
);

const remembered = z.object({
  namespace,
  hostName: namespace.max(49),
  /** The last one that could be rendered. */
  entry,
  /** All that were ever persistent in it, but for those that were given up. */
  schemas: z.array(z.string()).optional(),
  /** Why its entry, as it was last listed, must not be served. */
  withheld: z.string().optional(),
  /** Its entry has left, and it stays for those schemas. */
  left: z.literal(true).optional(),
  /** The consent to its removal was in the file while its entry was listed, so it does not count. */
  staleConsent: z.literal(true).optional(),
});

export type Remembered = z.output<typeof remembered>;

export const lockFormat = z.object({
  version: z.literal(1),
  /** How many mass removals there were. A consent depends on it, and so serves only once. */
  removals: z.int().min(0),
  /** The identities that those removed, whose namespaces may go without further consent. */
  released: z.array(z.string()),
  replicas: z.array(remembered),
});

export type WorklistLock = z.output<typeof lockFormat>;

export const NO_LOCK: WorklistLock = { version: 1, removals: 0, released: [], replicas: [] };

export function identityOf(ids: Pick<Entry, 'replica_id' | 'server_id'>): string {
  return `${ids.replica_id}/${ids.server_id}`;
}

/**
 * One entry for each identity, by its place in the list. Every identity or none: one that was
 * dropped as malformed would seem to have left.
 */
export function readEntries(
  given: unknown,
  file: string,
  hasIntent: (entry: Entry) => boolean,
  report: (problem: Problem) => void,
): [at: number, Entry][] | undefined {
  if (!Array.isArray(given)) {
    const fix = 'save the answer of GET /restore-worklist as it is';
    report({ path: file, message: `holds ${show(given)}, not a list of entries; ${fix}` });
    return undefined;
  }
  const items = given.map(normalized);
  const { data, error } = z.array(entry).safeParse(items, { error: allowed });
  for (const { keys, message } of explainIssues(error?.issues ?? [], items)) {
    report({ path: `${file}${formatPath(keys)}`, message });
  }
  if (!data) return undefined;
  // canopy repeats an identity for each version that it wants a migration to.
  const groups = [...groupBy([...data.entries()], ([, item]) => identityOf(item)).values()];
  const chosen = groups.flatMap((group) => {
    const [first, repeat] = group.filter(([, item]) => hasIntent(item) && !unmetDemand(item));
    if (!first || !repeat) {
      const demanding = group.find(([, item]) => unmetDemand(item));
      return [demanding ?? first ?? group[0]].filter((found) => found !== undefined);
    }
    const message = `has the replica_id and server_id of [${first[0]}]; remove one of the two`;
    report({ path: `${file}[${repeat[0]}]`, message });
    return [];
  });
  return chosen.length === groups.length ? chosen : undefined;
}
