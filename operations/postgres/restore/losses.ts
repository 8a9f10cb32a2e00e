// What a restore cannot carry from the running database, and the consent that it then needs.
import { neverQuiet } from '../../../constructs/postgres/quiet';
import { list } from '../../../core/problem';
import { shellWord } from '../../../core/shell-word';
import { asSource } from '../../journal/requests';
import type { LiveCluster } from '../../kubernetes/api';
import type { Slot } from '../../session/catalogs';
import { Failure } from '../../session/failure';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { primaryOf, primaryRuns } from '../cluster/pods';
import type { Run } from './run';

export interface Loss {
  /** As `acceptLoss` names it. */
  readonly name: string;
  readonly consequence: string;
}

/** Before this major, a standby cannot hold a logical slot. */
const SLOTS_ON_STANDBYS = 16;

export const slotLoss = ({ name }: Slot): string => `slot ${name}`;

/** The slots of consumers outside the Cluster. The operator makes its replicas' anew. */
export async function consumersSlots({ catalogs }: Session, cluster: LiveCluster): Promise<Slot[]> {
  const prefix = cluster.spec.replicationSlots?.highAvailability?.slotPrefix ?? '_cnpg_';
  const slots = await catalogs.slots(primaryOf(cluster));
  return slots.filter(({ name, invalid }) => !name.startsWith(prefix) && !invalid);
}

/** The Cluster that is being replaced, if it can be asked. */
export async function runningOld(run: Run): Promise<LiveCluster | undefined> {
  const old = await run.oldCluster();
  return old && (await primaryRuns(run.session, old)) ? old : undefined;
}

/** It goes by the file, since the restored data may subscribe where the running data does not. */
function workerLosses({ restore: { plan } }: Run): Loss[] {
  const libraries = neverQuiet(plannedCluster(plan).spec.postgresql?.shared_preload_libraries);
  return libraries.map((library) => ({
    name: `workers ${library}`,
    consequence:
      'they start in the restored data too. If it subscribes, they can take rows that the ' +
      'Cluster in service then never gets, and they skip those that were already sent',
  }));
}

/** A copy has no reason to load them before its source's subscriptions are gone from it. */
export function requireQuietCopy({ record, restore: { plan } }: Run): void {
  const [library] = neverQuiet(plannedCluster(plan).spec.postgresql?.shared_preload_libraries);
  if (record.mode !== 'copy' || !library) return;
  throw new Failure(
    'LossUnconfirmed',
    `with ${library} loaded, the copy would take rows that are meant for its source. Take it out ` +
      `of databases.${plan.name}.preloadLibraries. To use it in the copy, drop its extension ` +
      'there once the copy is made, and then put it back',
  );
}

/** With `everyCommit`, the new Cluster gets all that the old one has in its WAL. */
export async function lossesOf(run: Run, everyCommit: boolean): Promise<Loss[]> {
  const { session, record, restore } = run;
  const old = record.table ? undefined : await runningOld(run);
  const workers = record.mode === 'copy' || record.table ? [] : workerLosses(run);
  if (!old) return workers;
  const primary = primaryOf(old);
  const carriesSlots =
    everyCommit && record.mode === 'switch' && restore.plan.major >= SLOTS_ON_STANDBYS;
  const slots = carriesSlots ? [] : await consumersSlots(session, old);
  const subscriptions = everyCommit ? [] : await session.catalogs.subscriptions(primary);
  // A Cluster that is gone back to has its own, as they were then.
  const tables = record.mode === 'back' ? [] : await session.catalogs.unloggedTables(primary);
  return [
    ...workers,
    ...slots.map((slot) => ({
      name: slotLoss(slot),
      consequence: 'its consumer stops, and must start over from a new slot',
    })),
    ...subscriptions.map(({ database, name }) => ({
      name: `subscription ${database}.${name}`,
      consequence: 'its publisher cannot be rewound, so it stays disabled until you reload it',
    })),
    ...tables.map((table) => ({
      name: `unlogged ${table}`,
      consequence: 'its rows are in no backup, so it comes back empty',
    })),
  ];
}

export function describeLosses(losses: readonly Loss[]): string[] {
  return losses.map(({ name, consequence }) => `  Loses:    ${name}: ${consequence}`);
}

export function isAccepted({ restore }: Run, name: string): boolean {
  return restore.change.acceptLoss?.includes(name) ?? false;
}

/** How to consent to these, beside what was consented to already. */
export function howToAccept({ restore }: Run, names: readonly string[]): string {
  const all = [...new Set([...(restore.change.acceptLoss ?? []), ...names])];
  const flags = all.map((name) => `--accept-loss ${shellWord(name)}`).join(' ');
  return `add acceptLoss: ${asSource(all)} to the entry, or pass ${flags}`;
}

export function requireAccepted(run: Run, losses: readonly Loss[]): void {
  const open = losses.filter(({ name }) => !isAccepted(run, name));
  if (open.length === 0) return;
  const names = open.map(({ name }) => name);
  throw new Failure(
    'LossUnconfirmed',
    [
      `this restore cannot carry ${list(names)}.`,
      ...describeLosses(open),
      `To accept that, ${howToAccept(run, names)}`,
    ].join('\n'),
  );
}
