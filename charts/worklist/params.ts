// The parameters of an entry: those that Keelson honours, and why it cannot honour the others.
import * as z from 'zod';
import { merge } from '../../core/merge';
import { list, show } from '../../core/problem';
import { quantity, requestsOverLimits } from '../../core/quantity';
import { RULES } from '../../core/value-rules';
import { identifier } from '../fields/names';
import { SYSTEM_SCHEMA } from '../replicas/checks';
import { type Intent, ON_TAILNET } from '../schema/intents';

/** A value here turns redaction on. */
export const REDACTION = 'redaction_manifest_url';
/** Without that, these two ask for nothing. */
const REDACTION_DETAILS = ['redaction_version_query', 'redaction_version_fallback_to_base'];

/** canopy drops an entry that redacts if it has no manifest for it, which looks like any removal. */
export const UNLISTED =
  'its entry has left the worklist, perhaps since it demands redaction; list it again to serve it';

interface Param {
  /** As canopy calls it. */
  readonly type: 'duration' | 'bytes' | 'boolean' | 'text';
  readonly allowed: string;
  /** Undefined for a value that is not allowed. */
  readonly read: (given: unknown) => ((intent: Intent) => Intent) | undefined;
}

interface Kind<T> extends Omit<Param, 'read'> {
  readonly shape: z.ZodType<T>;
}

function param<T>(
  { shape, ...kind }: Kind<T>,
  change: (value: T, intent: Intent) => Partial<Intent>,
): Param {
  const applied = shape.transform((value) => (intent: Intent) => ({
    ...intent,
    ...change(value, intent),
  }));
  return { ...kind, read: (given) => applied.safeParse(given).data };
}

const SECONDS: Kind<number> = {
  type: 'duration',
  allowed: 'whole seconds, up to ten years',
  shape: z.int().min(0).max(315_576_000),
};
const BYTES: Kind<string> = {
  type: 'bytes',
  allowed: 'a number of bytes above 0',
  shape: z
    .int()
    .min(1)
    .transform((bytes) => `${Math.ceil(bytes / 2 ** 20)}Mi`),
};
const CPU: Kind<string> = {
  type: 'text',
  allowed: 'cores, such as "2" or "250m"',
  shape: z.string().refine((given) => !RULES.cpu.fault(given)),
};
const FLAG: Kind<boolean> = { type: 'boolean', allowed: 'true or false', shape: z.boolean() };
const SCHEMAS: Kind<string[]> = {
  type: 'text',
  allowed: 'schemas that no backup holds, with commas between them, such as "dbt,reports"',
  shape: z
    .string()
    .transform((given) => [...new Set(given.split(',').map((name) => name.trim()))].filter(Boolean))
    .pipe(z.array(identifier.refine((name) => !SYSTEM_SCHEMA.test(name)))),
};

function resource(kind: Kind<string>, bound: 'requests' | 'limits', name: string): Param {
  return param(kind, (amount, { resources }) => ({
    resources: merge(resources, { [bound]: { [name]: amount } }),
  }));
}

/** The names are pgro's, so that a declaration keeps its values when it moves from one to the other. */
export const PARAMS: ReadonlyMap<string, Param> = new Map(
  Object.entries({
    minimum_ttl: param(SECONDS, (minimumLifetime) => ({ minimumLifetime })),
    switchover_grace: param(SECONDS, (grace) => ({ grace })),
    storage_size_maximum: param(BYTES, (most, { storage }) => ({
      storageMaximum: most,
      storage: (quantity(storage) ?? 0) > (quantity(most) ?? 0) ? most : storage,
    })),
    persistent_schemas: param(SCHEMAS, (persistentSchemas) => ({ persistentSchemas })),
    expose: param(FLAG, (isExposed, { serviceAnnotations: own }) => ({
      serviceAnnotations: isExposed
        ? { ...ON_TAILNET, ...own }
        : Object.fromEntries(Object.entries(own).filter(([key]) => !(key in ON_TAILNET))),
    })),
    cpu_request: resource(CPU, 'requests', 'cpu'),
    cpu_limit: resource(CPU, 'limits', 'cpu'),
    memory_request: resource(BYTES, 'requests', 'memory'),
    memory_limit: resource(BYTES, 'limits', 'memory'),
  }),
);

export const params = z.record(z.string(), z.unknown(), { error: 'use a map of parameters' });

interface Demanding {
  readonly params?: unknown;
  readonly target_version?: unknown;
}

const isSet = (value: unknown): boolean =>
  typeof value === 'string' ? value.trim() !== '' : value !== null && value !== undefined;

/** Why an entry must not be served. An unknown parameter counts: it may forbid what a copy shows. */
export function unmetDemand(entry: Demanding): string | undefined {
  const given = params.safeParse(entry.params ?? {}).data;
  if (!given) return `its params are ${show(entry.params)}; use a map of parameters`;
  if (isSet(given[REDACTION])) {
    return (
      `it demands redaction (${REDACTION}), which Keelson cannot do; in canopy, assign it to a ` +
      'device that can, or turn its redaction off'
    );
  }
  if (isSet(entry.target_version)) {
    return (
      `it demands a migration to ${show(entry.target_version)}, which Keelson cannot do; in ` +
      'canopy, assign it to a device that can'
    );
  }
  for (const [name, value] of Object.entries(given)) {
    if (!isSet(value) || REDACTION_DETAILS.includes(name)) continue;
    const known = PARAMS.get(name);
    if (!known) {
      const fix = `unset it in canopy, and use only ${list([...PARAMS.keys()])}`;
      return `it sets the parameter ${show(name)}, which Keelson cannot honour; ${fix}`;
    }
    if (!known.read(value)) {
      return `its parameter ${name} is ${show(value)}; in canopy, use ${known.allowed}`;
    }
  }
  return undefined;
}

/** The intent with the entry's valid parameters, or how the two contradict each other. */
export function withParams(base: Intent, entry: Demanding): Intent | { fault: string } {
  const intent = Object.entries(params.safeParse(entry.params).data ?? {})
    .filter(([, value]) => isSet(value))
    .reduce((so, [name, value]) => PARAMS.get(name)?.read(value)?.(so) ?? so, base);
  const [excess] = requestsOverLimits(intent.resources);
  if (excess) {
    return { fault: `its ${excess.resource} request of ${excess.request} ${excess.fault}` };
  }
  const named = intent.persistentSchemas === base.persistentSchemas ? [] : intent.persistentSchemas;
  if (named.length === 0 || (intent.readOnly && !intent.ephemeral)) return intent;
  const needs = 'an intent that is read-only and not ephemeral';
  return { fault: `its persistent_schemas ${list(named)} need ${needs}` };
}
