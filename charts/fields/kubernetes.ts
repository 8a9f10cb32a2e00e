// The settings that Kubernetes defines: sizes, labels, placement, probes and whole objects.
import * as z from 'zod';
import { LABEL_VALUE } from '../../core/names';
import { requestsOverLimits } from '../../core/quantity';
import { RULES, SIZE_FORM, type ValueRule } from '../../core/value-rules';
import { inRange, line, mapKey, matching, refuse, section, whole } from './fields';
import { namespace, objectName } from './names';

export const port = inRange(RULES.port);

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
