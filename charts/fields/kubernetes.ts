// The settings that Kubernetes defines: sizes, labels, placement, probes and whole objects.
import * as z from 'zod';
import { valueAt } from '../../core/path';
import { requestsOverLimits } from '../../core/quantity';
import {
  CHOICES,
  RULES,
  SIZE_FORM,
  tolerationFaults,
  type ValueRule,
} from '../../core/value-rules';
import { inForm, inRange, line, mapKey, matching, refuse, section } from './fields';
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
export const cidr = z
  .string({ error: 'use a range such as "10.0.0.0/16"' })
  .transform(obeying(RULES.cidr));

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

const labelKey = mapKey(inForm(RULES.labelKey));
const labelValue = inForm(RULES.labelValue);

export const labels = z.record(labelKey, labelValue);
export const annotations = z.record(labelKey, z.string({ error: 'use text in quotes' }), {
  error: 'use a map',
});

export const toleration = section({
  key: labelKey.optional(),
  operator: z.enum(CHOICES.tolerationOperator.values).optional(),
  value: labelValue.optional(),
  effect: z.enum(CHOICES.taintEffect.values).optional(),
  tolerationSeconds: inRange(RULES.tolerationSeconds).optional(),
}).superRefine((given, context) => {
  for (const message of tolerationFaults(given)) context.addIssue({ code: 'custom', message });
});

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
  initialDelaySeconds: inRange(RULES.probeDelay).optional(),
  periodSeconds: inRange(RULES.probeSeconds).optional(),
  timeoutSeconds: inRange(RULES.probeSeconds).optional(),
  failureThreshold: inRange(RULES.probeFailures).optional(),
};

export const probeTiming = section(probeFields).meta({ id: 'probe' });

export const fields = z.record(z.string(), z.json());

const ACCOUNT_FIELDS = [
  [['serviceAccountName'], objectName],
  [['serviceAccountTemplate', 'metadata', 'annotations'], annotations],
] as const;

/** Any fields of a Cluster. Those of its account become props of the database's identity. */
export const clusterFields = fields.superRefine((given, context) => {
  for (const [path, schema] of ACCOUNT_FIELDS) {
    const { error } = schema.nullish().safeParse(valueAt(given, path));
    for (const issue of error?.issues ?? [])
      context.addIssue({ ...issue, path: [...path, ...issue.path] });
  }
});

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
