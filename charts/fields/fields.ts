// The building blocks of the schema. Each message says what is allowed; `issues.ts` adds the rest.
import * as z from 'zod';
import { LABEL_VALUE } from '../../core/names';
import { requestsOverLimits } from '../../core/quantity';
import { parseTime } from '../../core/time';
import {
  type PatternRule,
  range,
  type RangeRule,
  RULES,
  SIZE_FORM,
  type ValueRule,
} from '../../core/value-rules';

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

export function dnsLabel(most: number, remark = ''): z.ZodString {
  return matching(
    new RegExp(`^[a-z]([-a-z0-9]{0,${most - 2}}[a-z0-9])?$`),
    `use up to ${most} lower-case letters, digits and dashes, starting with a letter${remark}`,
  );
}

export const text = matching(/^[^\0]+$/, 'use text that is not empty');
export const line = matching(/^[^\0\r\n]+$/, 'use one line of text');
export const flag = z.boolean();
export const port = inRange(RULES.port);
export const namespace = inForm(RULES.namespace);
export const objectName = inForm(RULES.objectName);

export const identifier = line.refine(
  (name) => new TextEncoder().encode(name).length < 64,
  'is too long for PostgreSQL; use at most 63 bytes',
);

export const release = z
  .string({ error: 'use a version in quotes, such as "1.30.2"' })
  .regex(/^v?\d+\.\d+\.\d+(-[a-zA-Z\d]+(\.[a-zA-Z\d]+)*)?$/, {
    error: 'use a full version, such as "1.30.2"',
  })
  .transform((version) => version.replace(/^v/, ''));

export const imageName = matching(/^\S+$/, 'use an image such as "registry.example.org/api:1.4.2"');

const obeying =
  (rule: ValueRule) =>
  (given: string | number, context: z.RefinementCtx): string => {
    const fault = rule.fault(given);
    return fault ? refuse(context, given, fault) : String(given);
  };

const sizeError = ({ input }: { input?: unknown }): string =>
  typeof input === 'number' ? `use a size with its unit, such as "${input}Gi"` : SIZE_FORM;

export const size = z.string({ error: sizeError }).trim().transform(obeying(RULES.size));
const cpu = z.union([z.string(), z.number()]).transform(obeying(RULES.cpu));

const quantities = section({
  cpu: cpu.optional(),
  memory: size.optional(),
  'ephemeral-storage': size.optional(),
});

export const resources = section({
  requests: quantities.optional(),
  limits: quantities.optional(),
})
  .superRefine((given, context) => {
    for (const { resource, request, fault } of requestsOverLimits(given)) {
      context.addIssue({
        code: 'custom',
        path: ['requests', resource],
        input: request,
        message: fault,
      });
    }
  })
  .meta({ id: 'resources' });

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

const labelKey = mapKey(
  matching(
    /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
    'use a key such as "tier" or "example.org/tier"',
  ),
);

const labelValue = matching(
  LABEL_VALUE,
  'use up to 63 letters, digits, dashes, dots and underscores, in quotes',
);

export const labels = z.record(labelKey, labelValue);
export const annotations = z.record(labelKey, z.string());
export const variableName = matching(/^[A-Za-z_][\w.-]*$/, 'use a name such as "LOG_LEVEL"');

export function looksLikeAccessKey(given: string): boolean {
  return /^A[KS]IA[A-Z0-9]{16}$|^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/]{40}$/.test(given);
}

export const keyName = matching(
  /^(?!\.\.|\.$)[-\w.]+$/,
  'use the name of a key of the Secret',
).refine((name) => !looksLikeAccessKey(name), {
  error: 'looks like a credential; give the name that it has in the Secret',
  params: { secret: true },
});
export const secretKey = section({ secret: objectName, key: keyName }).meta({ id: 'secretKey' });

export const toleration = section({
  key: labelKey.optional(),
  operator: z.enum(['Exists', 'Equal']).optional(),
  value: labelValue.optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
  tolerationSeconds: whole(0, 2 ** 31).optional(),
})
  .refine(
    ({ key, operator }) => key !== undefined || operator === 'Exists',
    'has no key; give one, or operator: "Exists" to tolerate every taint',
  )
  .refine(
    ({ value, operator }) => !value || operator !== 'Exists',
    'has a value, which "Exists" never compares; remove it, or use "Equal"',
  )
  .refine(
    ({ tolerationSeconds, effect }) => tolerationSeconds === undefined || effect === 'NoExecute',
    'has tolerationSeconds, which needs effect: "NoExecute"; set that, or remove them',
  );

export const placementFields = {
  nodeSelector: labels.optional().describe('Labels that a node must have.'),
  nodes: z
    .array(objectName)
    .min(1)
    .optional()
    .describe('The host names of the nodes that the pods may run on.'),
  tolerations: z.array(toleration).optional(),
  priorityClassName: objectName.optional(),
};

export const placement = section(placementFields).meta({ id: 'placement' });

export const podFields = { resources: resources.optional(), placement: placement.optional() };

export const external = flag
  .default(false)
  .describe('Set this if it is installed in another way. Keelson then does not install it.');

export const probeFields = {
  initialDelaySeconds: whole(0, 86_400).optional(),
  periodSeconds: whole(1, 86_400).optional(),
  timeoutSeconds: whole(1, 86_400).optional(),
  failureThreshold: whole(1, 100_000).optional(),
};

export const probeTiming = section(probeFields).meta({ id: 'probe' });

export const fields = z.record(z.string(), z.json());

export const overrides = z
  .record(
    matching(/^[A-Z]\w*(\/[^/\s]+){0,2}$/, 'use "Kind", "Kind/name" or "Kind/namespace/name"'),
    fields,
  )
  .optional()
  .describe('Fields to merge into the rendered objects. Each key is `Kind` or `Kind/name`.');

export const manifest = z
  .looseObject({
    apiVersion: line,
    kind: line,
    metadata: z.looseObject({ name: line, namespace: namespace.optional() }),
  })
  .refine(
    (object) => z.json().safeParse(object).success,
    'holds something other than plain data; use only text, numbers, booleans, lists and maps',
  )
  .meta({ id: 'manifest' });
