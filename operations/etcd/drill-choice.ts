// Which snapshot a drill takes.
import { randomInt } from 'node:crypto';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { KINDS } from '../../core/manifest';
import { ref } from '../kubernetes/api';
import type { DrillRecord } from '../records/format';
import type { Session } from '../session/session';
import type { SnapshotListing } from '../session/snapshot-store';
import { beganAt } from './take-snapshot';

/** The snapshot's Job has ended by then. */
const TAKING_MILLISECONDS = 3_600_000;

export interface SnapshotChoice {
  /** @default the newest */
  readonly snapshot?: string;
  /** A random one of those before the newest. */
  readonly older?: boolean;
}

/** It has no record until it has been read back, and until then it keeps its EtcdSnapshot. */
async function isBeingTaken(session: Session, plan: EtcdPlan, name: string): Promise<boolean> {
  const age = session.clock.now().getTime() - (beganAt(name)?.getTime() ?? 0);
  if (age > TAKING_MILLISECONDS) return false;
  return (await session.api.get(ref(KINDS.etcdSnapshot, name, plan.namespace))) !== undefined;
}

/** A doubtful one counts, or the one before it would pass in its place. */
async function newest(
  session: Session,
  plan: EtcdPlan,
  { records, doubtful }: SnapshotListing,
): Promise<string | undefined> {
  const sound = records.at(-1);
  const since = sound ? (beganAt(sound.name) ?? new Date(sound.takenAt)).getTime() : 0;
  const timeOf = (name: string): number => beganAt(name)?.getTime() ?? 0;
  const later = doubtful.filter((name) => timeOf(name) >= since);
  for (const name of later.sort((one, other) => timeOf(other) - timeOf(one))) {
    if (!(await isBeingTaken(session, plan, name))) return name;
    session.progress(`snapshot ${name} is still being taken, so it is left out`);
  }
  return sound?.name;
}

/** No name if the store has no snapshot. */
export async function chooseSnapshot(
  session: Session,
  plan: EtcdPlan,
  listing: SnapshotListing,
  { snapshot, older }: SnapshotChoice,
): Promise<{ readonly name?: string; readonly target: DrillRecord['target'] }> {
  if (snapshot !== undefined) return { name: snapshot, target: 'backup' };
  const name = await newest(session, plan, listing);
  const others = listing.records.filter((record) => record.name !== name);
  if (older && others.length > 0)
    return { name: others[randomInt(others.length)]?.name, target: 'random' };
  if (older) session.progress('the store has no older snapshot, so the newest is drilled');
  return { name, target: 'latest' };
}
