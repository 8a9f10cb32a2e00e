// The building blocks of the schema. Each message says what is allowed; `issues.ts` adds the rest.
import * as z from 'zod';
import { parseTime } from '../../core/time';
import { type PatternRule, range, type RangeRule, RULES } from '../../core/value-rules';

/** Refuses unknown keys. The message carries the known ones, for a suggestion. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
  allowed?: string,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: ({ code }) => (code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : allowed),
  });
}

export function matching(pattern: RegExp, allowed: string): z.ZodString {
  return z.string({ error: allowed }).regex(pattern, { error: allowed });
}

export function inRange({ least, most, allowed: error }: RangeRule): z.ZodNumber {
  return z.number({ error }).int({ error }).min(least, { error }).max(most, { error });
}

export const whole = (least: number, most: number): z.ZodNumber => inRange(range(least, most));
export const inForm = ({ pattern, allowed }: PatternRule): z.ZodString =>
  matching(pattern, allowed);

/** Records a fault whose message names the cause, and follows the given value in a sentence. */
export function refuse(context: z.RefinementCtx, input: unknown, fault: string): never {
  context.issues.push({ code: 'custom', input, message: fault });
  return z.NEVER;
}

/** A version may be typed with the `v` of its tag. */
export const withOptionalV = ({ pattern }: PatternRule): RegExp =>
  new RegExp(pattern.source.replace('^', '^v?'));

export const text = inForm(RULES.text);
export const line = inForm(RULES.line);
export const flag = z.boolean();

export const release = z
  .string({ error: 'use a version in quotes, such as "1.30.2"' })
  .regex(withOptionalV(RULES.release), { error: RULES.release.allowed })
  .transform((version) => version.replace(/^v/, ''));

/** `parse` gives a schedule's one spelling, or nothing if it has none of the `forms`. */
export function scheduleIn(
  forms: string,
  parse: (given: string) => string | undefined,
  fault = 'would never run',
): z.ZodPipe<z.ZodString, z.ZodTransform<string, string>> {
  return z
    .string({ error: forms })
    .transform((given, context) => parse(given) ?? refuse(context, given, `${fault}; ${forms}`));
}

export const time = z
  .string({ error: 'use a time in quotes, such as "2026-12-24T18:04:00Z"' })
  .transform((given, context) => {
    const parsed = parseTime(given);
    return 'time' in parsed ? parsed.time : refuse(context, given, parsed.fault);
  });

/** Text, a number or a boolean, all of which reach Kubernetes as text. */
export const scalar = z
  .union([z.string(), z.number(), z.boolean()], { error: 'use text, a number or a boolean' })
  .refine(
    (given) => typeof given !== 'number' || Math.abs(given) <= Number.MAX_SAFE_INTEGER,
    'is too large a number to be read exactly; put it in quotes',
  )
  .transform(String);

/** For the keys of a map that is rendered as it is: cdk8s takes this one for the map's class. */
export function mapKey(key: z.ZodString): z.ZodString {
  return key.refine((given) => given !== 'constructor', 'JavaScript reserves it, so use another');
}

export const external = flag
  .default(false)
  .describe('Set this if it is installed in another way. Keelson then does not install it.');
