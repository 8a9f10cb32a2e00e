// Helpers for writing rules about rendered objects.
import type * as z from 'zod';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import type { Path } from '../../core/path';
import type { Problem } from '../../core/problem';
import type { Rendering, Unit } from '../plans/rendering';
import { explainIssues, PARSING } from '../schema/issues';
import { byName, type Fault, locate, type Subject } from './locate';
import * as views from './views';

export type Rule<View> = (view: View, subject: Subject) => Fault[];

/** The fault, if the condition holds. `at` is dotted, or a list where a key may hold a dot. */
export function when(condition: unknown, at: string | Path, message: string): Fault[] {
  return condition ? [{ at: typeof at === 'string' ? at.split('.') : at, message }] : [];
}

export function warnWhen(...fault: Parameters<typeof when>): Fault[] {
  return when(...fault).map((found) => ({ ...found, warning: true }));
}

export function repeated<T>(values: readonly T[]): T[] {
  const seen = new Set<T>();
  return [...new Set(values.filter((value) => seen.size === seen.add(value).size))];
}

export function subjectsOf(rendering: Rendering, type?: ObjectType): Subject[] {
  const plans = new Map(rendering.databases.map((plan) => [`databases.${plan.name}`, plan]));
  return rendering.units.flatMap((unit) =>
    unit.objects
      .filter((object) => !type || isKind(object, type))
      .map((object) => ({ rendering, unit, object, plan: plans.get(unit.path) })),
  );
}

const READINGS = new WeakMap<Manifest, Map<z.ZodType, z.ZodSafeParseResult<unknown>>>();

/** Many checks read the same object, which never changes, so it is parsed once for each view. */
export function readAs<View>(view: z.ZodType<View>, object: Manifest): z.ZodSafeParseResult<View> {
  const readings = READINGS.get(object) ?? new Map<z.ZodType, z.ZodSafeParseResult<unknown>>();
  const reading = readings.get(view) ?? view.safeParse(object, PARSING);
  READINGS.set(object, readings.set(view, reading));
  return reading as z.ZodSafeParseResult<View>;
}

/**
 * A check of every object of one kind. An override can put anything anywhere, so the rules see
 * an object only once it has the shape that `view` describes.
 */
export function checkEach<View>(
  type: ObjectType | undefined,
  view: z.ZodType<View>,
  rules: readonly Rule<View>[],
): (rendering: Rendering) => Problem[] {
  return (rendering) =>
    subjectsOf(rendering, type).flatMap((subject) => {
      const { data, error } = readAs(view, subject.object);
      const faults = error
        ? explainIssues(error.issues, subject.object).map(({ keys, message }) => ({
            at: byName(subject.object, keys),
            message,
          }))
        : rules.flatMap((rule) => rule(data, subject));
      return faults.map((fault) => locate(subject, fault));
    });
}

/** For a check that trusts the types that it reads: leaves out what an override made invalid. */
export function withValidShapes(rendering: Rendering): Rendering {
  const sound = (object: Manifest): boolean =>
    (!isKind(object, KINDS.cluster) || readAs(views.cluster, object).success) &&
    (!isKind(object, KINDS.claim) || readAs(views.claim, object).success);
  const kept = <Holder extends Pick<Unit, 'objects'>>(holder: Holder): Holder => ({
    ...holder,
    objects: holder.objects.filter(sound),
  });
  return {
    ...rendering,
    units: rendering.units.map(kept),
    databases: rendering.databases.map(kept),
  };
}
