// All that `keelson sync` does in one round: the worklist, pgro's snapshots, and our own replicas.
import { runsOnPgro } from '../../charts/plans/declared-replica';
import type { Rendering } from '../../charts/plans/rendering';
import { whyKept } from '../../charts/worklist/removal';
import { show, suggest, UserError } from '../../core/problem';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { canopyPlans, provideCanopySnapshot } from './canopy-snapshot';
import { Demands } from './demands';
import { notServed, type ReplicaSummary } from './summary';
import { syncReplicas } from './sync';
import { followEntry } from './withhold-on-pgro';
import { deleteLeftNamespaces } from './worklist-namespaces';
import { refreshWorklist } from './worklist-refresh';

export interface Round {
  readonly replicas: readonly ReplicaSummary[];
  /** The saved worklist changed, so new entries wait for the next apply. */
  readonly worklistChanged: boolean;
  /** The deleted namespaces of entries that left the worklist. */
  readonly removed: readonly string[];
  /** For each replica that stays although its entry has left: why, and how to remove it. */
  readonly kept: readonly string[];
  /** Errors from canopy and the worklist. Those of a replica are in its summary. */
  readonly errors: readonly string[];
}

interface RoundRequest {
  /** Empty for every replica and the worklist. */
  readonly keys: readonly string[];
  readonly now?: boolean;
}

export function requireReplicas(
  { replicas, environment }: Rendering,
  keys: readonly string[],
): void {
  const known = replicas.map(({ key }) => key);
  const unknown = keys.find((key) => !known.includes(key));
  if (unknown !== undefined)
    throw new UserError(
      `${environment.name} has no replica ${show(unknown)}; ${suggest(unknown, known)}`,
    );
  if (known.length === 0 && !environment.worklist)
    throw new UserError(`${environment.name} has no replicas; add "replicas" or "worklist"`);
}

export async function syncEnvironment(
  session: Session,
  load: () => Promise<LoadedEnvironment>,
  { keys, now }: RoundRequest,
): Promise<Round> {
  const errors: string[] = [];
  // A canopy that is down must not stop the replicas that are already known.
  const collectError = <T>(work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      errors.push(error.message);
      return undefined;
    });
  const isChosen = ({ key }: { key: string }): boolean => keys.length === 0 || keys.includes(key);

  const loaded = await load();
  const refresh =
    keys.length === 0 ? await collectError(refreshWorklist(session, loaded)) : undefined;
  const { rendering } = refresh?.changed ? await load() : loaded;
  const removed =
    refresh &&
    (await collectError(retrying(session, () => deleteLeftNamespaces(session, rendering))));
  const demands = new Demands(session, rendering.sync.worklist);
  const withheld = new Map<string, string | undefined>();
  for (const plan of canopyPlans(rendering).filter(isChosen)) {
    if ('reportAs' in plan)
      withheld.set(plan.key, await collectError(followEntry(session, plan, demands)));
    else await collectError(provideCanopySnapshot(session, plan));
  }

  const chosen = rendering.sync.replicas.filter(isChosen);
  const replicas = [
    ...(await syncReplicas(session, rendering.sync, { chosen, now, demands })),
    ...rendering.replicas
      .filter((replica) => runsOnPgro(replica) && isChosen(replica))
      .map(({ key, intent }): ReplicaSummary => {
        const reason = withheld.get(key);
        if (!reason) return { replica: key, intent, state: 'pgro' };
        return { replica: key, intent, state: 'failed', note: notServed(reason) };
      }),
  ];
  const kept = (rendering.worklist?.lock.replicas ?? [])
    .filter(({ left, hostName }) => left && isChosen({ key: hostName }))
    .map(({ namespace, schemas = [], staleConsent }) =>
      whyKept(rendering.environment.name, namespace, schemas, staleConsent),
    );
  const worklistChanged = refresh?.changed ?? false;
  return { replicas, worklistChanged, removed: removed ?? [], kept, errors };
}
