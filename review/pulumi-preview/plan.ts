import { z } from 'zod';
import type { Fields } from '../../core/manifest';
import { UserError } from '../../core/problem';
import type { Change } from '../change';

const URN = /^urn:pulumi:(.*?)::.*?::(.*?\$)?([^$]*?)::(.*)$/s;
const COMPONENT = 'keelson:index:Environment';

const urn = z.string().regex(URN);
const state = z.object({
  inputs: z.record(z.string(), z.unknown()).default({}),
  /** The old one, where an alias renames the resource. */
  urn: z.string().optional(),
  retainOnDelete: z.boolean().optional(),
});
const step = z.object({
  op: z.string(),
  urn,
  oldState: state.nullish(),
  newState: state.nullish(),
  detailedDiff: z.record(z.string(), z.unknown()).nullish(),
  diffReasons: z.array(z.string()).nullish(),
});
const diagnostic = z.object({
  urn: urn.or(z.literal('')).optional(),
  message: z.string().default(''),
  severity: z.string().optional(),
});
const output = z
  .object({ steps: z.array(step).optional(), diagnostics: z.array(diagnostic).optional() })
  .refine(({ steps, diagnostics }) => steps ?? diagnostics, 'it has no steps and no diagnostics');

export type Operation = 'create' | 'update' | 'replace' | 'delete';

const OPERATIONS: Readonly<Record<string, Operation>> = {
  create: 'create',
  import: 'create',
  update: 'update',
  replace: 'replace',
  'create-replacement': 'replace',
  'import-replacement': 'replace',
  'delete-replaced': 'replace',
  delete: 'delete',
};

interface Resource {
  /** Such as `gcp:storage/bucket:Bucket`. */
  readonly type: string;
  readonly name: string;
  readonly kind: string;
  /** As the file diff names it. */
  readonly object: string;
  /** For a child of an Environment. */
  readonly environment?: string;
}

export interface PlannedChange extends Resource {
  readonly operation: Operation;
  /** Pulumi forgets it, and deletes nothing. */
  readonly retained: boolean;
  readonly paths: readonly string[];
  /** The inputs of the last `up`, which `before` shows as they now are if there was a refresh. */
  readonly deployed?: Fields;
  readonly before?: Fields;
  readonly after?: Fields;
}

export interface Plan {
  readonly stack?: string;
  readonly changes: readonly PlannedChange[];
  readonly errors: readonly { readonly resource?: Resource; readonly message: string }[];
}

/** What a rule says of a planned change. */
export type Verdict = Pick<Change, 'risk' | 'message' | 'advice'> &
  Partial<Pick<Change, 'fields' | 'object'>>;

function resourceOf(name: string): Resource {
  const [, , parents = '', type = '', whole = ''] = URN.exec(name) ?? [];
  const kind = type.startsWith('pulumi:providers:') ? 'Provider' : (type.split(':').at(-1) ?? '');
  const prefixed = parents.endsWith(`${COMPONENT}$`) ? /^([^:]+):(.*)$/s.exec(whole) : null;
  const [, environment, own = whole] = prefixed ?? [];
  return { type, name: own, kind, object: `${kind} ${own}`, environment };
}

/** Reads the output of `pulumi preview --json`, with one change for each resource. */
export function readPlan(preview: unknown): Plan {
  const parsed = output.safeParse(preview);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const where = issue?.path.length ? `${issue.path.join('.')}: ` : '';
    throw new UserError(
      `this is not a Pulumi preview (${where}${issue?.message}); ` +
        'write one with "pulumi preview --refresh --json > FILE"',
    );
  }
  const { steps = [], diagnostics = [] } = parsed.data;
  const refreshed = new Map(steps.filter(({ op }) => op === 'refresh').map((s) => [s.urn, s]));
  const changes = new Map<string, PlannedChange>();
  for (const { op, urn, oldState, newState, detailedDiff, diffReasons } of steps) {
    const operation = Object.hasOwn(OPERATIONS, op) ? OPERATIONS[op] : undefined;
    // A replacement is up to three steps, and the one named so says the most.
    if (resourceOf(urn).type === COMPONENT) continue;
    if (!operation || (changes.has(urn) && op !== 'replace')) continue;
    changes.set(urn, {
      ...resourceOf(urn),
      operation,
      retained: oldState?.retainOnDelete ?? false,
      paths: detailedDiff ? Object.keys(detailedDiff) : (diffReasons ?? []),
      deployed: (refreshed.get(oldState?.urn ?? urn)?.oldState ?? oldState)?.inputs,
      before: oldState?.inputs,
      after: newState?.inputs,
    });
  }
  const named = [...steps, ...diagnostics].find((one) => one.urn)?.urn;
  return {
    stack: URN.exec(named ?? '')?.[1],
    changes: [...changes.values()],
    errors: diagnostics
      .filter(({ severity }) => severity === 'error')
      .map(({ urn, message }) => ({ resource: urn ? resourceOf(urn) : undefined, message })),
  };
}

export const UNKNOWN = 'No rule knows what that does to the data or to clients.';
