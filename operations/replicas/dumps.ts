// Each dump of the persistent schemas is written once, to its own PersistentVolumeClaim, and so
// needs no store credentials. The claim's annotation describes it, so it survives a lost state.
import * as z from 'zod';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { DUMP_ANNOTATION } from '../../core/names';
import type { Live } from '../kubernetes/api';
import { parseAnnotation } from './state';

const dumpFormat = z.object({
  version: z.literal(1),
  /** The number of the copy that it was taken from. */
  copy: z.number(),
  at: z.iso.datetime(),
  database: z.string(),
  schemas: z.array(z.string()).readonly(),
  /** Of the tables and indexes in that copy. */
  bytes: z.number(),
});

export type Dump = z.output<typeof dumpFormat>;

interface Claims {
  readonly plan: ReplicaPlan;
  readonly dumps?: readonly Live[];
  readonly now: Date;
}

/** For a volume and a pod to appear. */
export const DUMP_START_SECONDS = 300;

/** Orders the dumps. It is the start time, or the last number plus one if the clock is behind. */
const numberOf = ({ metadata }: Live): number => Number(metadata.name.split('-').at(-1));

export function nextDumpName({ plan, dumps = [], now }: Claims): string {
  return `${plan.name}-dump-${Math.max(now.getTime(), ...dumps.map((item) => numberOf(item) + 1))}`;
}

export function dumpOn(claim: Live): Dump | undefined {
  return parseAnnotation(claim, DUMP_ANNOTATION, dumpFormat);
}

export function newestDump({ dumps = [] }: Claims): (Dump & { claim: Live }) | undefined {
  const claim = dumps.toSorted((one, other) => numberOf(one) - numberOf(other)).findLast(dumpOn);
  const dump = claim && dumpOn(claim);
  return dump && { ...dump, claim };
}

/** A dump that is superseded, was left unfinished, or holds only discarded schemas. */
export function obsoleteDump(claims: Claims): Live | undefined {
  const { plan, dumps = [], now } = claims;
  const newest = newestDump(claims);
  const begunBy = now.getTime() - (DUMP_START_SECONDS + plan.carryMinutes * 60) * 1000;
  const obsolete = dumps.find(
    (claim) =>
      (newest && numberOf(claim) < numberOf(newest.claim)) ||
      (!dumpOn(claim) && numberOf(claim) < begunBy),
  );
  const isDiscarded = newest?.schemas.every((schema) => plan.discardSchemas.includes(schema));
  return obsolete ?? (isDiscarded ? newest?.claim : undefined);
}
