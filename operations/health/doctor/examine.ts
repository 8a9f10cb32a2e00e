import type { Rendering } from '../../../charts/plans/rendering';
import type { Unread } from '../../runtime/inventory';
import type { Session } from '../../session/session';
import { diagnose } from './diagnose';
import type { Finding } from './finding';
import { EVERY_PART, readSites } from './namespace-objects';
import { operatorsOf } from './operators';
import { Sampler } from './samples';
import { wardsOf } from './unit-state';
import { type Probe, probeWebhooks, unprobed } from './webhooks';

export interface Examination {
  readonly findings: readonly Finding[];
  /** What could not be checked, and so is not known to be healthy. */
  readonly unread: readonly Unread[];
}

/** One that was not refused for lack of its kind or its pod may well be there. */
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
  const [sites, probes] = await Promise.all([
    readSites(session, rendering, EVERY_PART),
    probeWebhooks(session, rendering),
  ]);
  const wards = wardsOf(rendering, operatorsOf(rendering, sites, mayExist(probes)), sites);
  const samples = await new Sampler(session).sample(wards.flatMap(({ patients }) => patients));
  return {
    findings: diagnose(wards, { sites, samples, probes, now: session.clock.now() }),
    unread: firstOfEachKind([
      ...sites.unread,
      ...unprobed(probes),
      ...samples.unread,
      ...wards.flatMap(({ unread = [] }) => unread),
    ]),
  };
}
