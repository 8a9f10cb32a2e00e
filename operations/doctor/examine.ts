import type { Rendering } from '../../charts/plans/rendering';
import type { Unread } from '../runtime/inventory';
import type { Session } from '../session/session';
import { diagnose } from './diagnose';
import type { Finding } from './finding';
import { EVERY_PART, readNamespaces } from './namespace-objects';
import { Sampler } from './samples';
import { unitStatesOf } from './unit-state';
import { versionFindings } from './version';
import { type Probe, probeWebhooks, unprobed } from './webhooks';

export interface Examination {
  readonly findings: readonly Finding[];
  /** What could not be checked, and so is not known to be healthy. */
  readonly unread: readonly Unread[];
}

/** An operator may exist if a dry run passed its webhook, or failed only for permissions. */
export function mayExist(probes: readonly Probe[]): (unit: string) => boolean {
  return (unit) =>
    probes.some(({ owner, error }) => owner === unit && (!error || error.status === 403));
}

export function firstOfEachKind(unread: readonly Unread[]): Unread[] {
  return unread.filter((item) => unread.find(({ kind }) => kind === item.kind) === item);
}

/** Finds what is wrong with an environment. It changes nothing. */
export async function examine(
  session: Pick<Session, 'api' | 'clock'>,
  rendering: Rendering,
): Promise<Examination> {
  const [byNamespace, probes, tooOld] = await Promise.all([
    readNamespaces(session, rendering, EVERY_PART),
    probeWebhooks(session, rendering),
    versionFindings(session, rendering.environment),
  ]);
  const unitStates = unitStatesOf(rendering, byNamespace, mayExist(probes));
  const workloads = unitStates.flatMap((unitState) => unitState.workloads);
  const samples = await new Sampler(session).sample(workloads);
  return {
    findings: [
      ...tooOld,
      ...diagnose(unitStates, { byNamespace, samples, probes, now: session.clock.now() }),
    ],
    unread: firstOfEachKind([
      ...byNamespace.unread,
      ...unprobed(probes),
      ...samples.unread,
      ...unitStates.flatMap(({ unread = [] }) => unread),
    ]),
  };
}
