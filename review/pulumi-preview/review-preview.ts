import { groupBy } from '../../core/group-by';
import { type Change, worstFirst } from '../change';
import { HIDDEN } from '../secret-values';
import { judgeCloud } from './cloud';
import { isSecret, PULUMI_MASK } from './fields';
import { judgeKubernetes } from './kubernetes';
import { type Plan, type PlannedChange, readPlan, type Verdict } from './plan';
import { judgeStep } from './steps';

const ACTIONS = { create: 'add', update: 'change', replace: 'change', delete: 'remove' } as const;

/** The line that Pulumi adds after any failure. */
const BARE_FAILURE = /^preview failed\.?$/i;

function judge(planned: PlannedChange, known: readonly Change[]): Verdict | undefined {
  const { type } = planned;
  // What a provider's change does shows in the resources under it.
  if (type.startsWith('pulumi:')) return undefined;
  if (type.startsWith('pulumi-nodejs:dynamic/keelson:')) return judgeStep(planned, known);
  if (type.startsWith('kubernetes:')) return judgeKubernetes(planned, known);
  return judgeCloud(planned, known);
}

function failures({ errors }: Plan, environment: string): Change[] {
  const all = errors.map(({ resource, message }) => ({
    resource,
    // The API's complaint about a Secret can quote it.
    text:
      resource && isSecret(resource)
        ? 'the error is about a Secret, so run "pulumi preview" to read it'
        : message
            .replace(/^error: (Preview failed: )?/, '')
            .replaceAll(PULUMI_MASK, HIDDEN)
            .trim(),
  }));
  const telling = all.filter(({ text }) => !BARE_FAILURE.test(text));
  return (telling.length > 0 ? telling : all).map(({ resource, text }) => ({
    risk: 'refused',
    environment: resource?.environment ?? environment,
    object:
      resource && !['Stack', 'Environment'].includes(resource.kind)
        ? resource.object
        : `Stack ${environment}`,
    action: 'change',
    message: `The preview failed, so it may be incomplete: ${text}`,
    fields: [],
  }));
}

/**
 * Adds what only `pulumi preview --json` knows: cloud resources, drift, steps and errors.
 * `environment` is for what belongs to no Environment, and defaults to the stack's name.
 */
export function mergePreview(
  changes: readonly Change[],
  preview: unknown,
  environment?: string,
): Change[] {
  const plan = readPlan(preview);
  // A preview that fails early names no stack.
  const name = environment ?? plan.stack ?? 'unknown';
  const known = groupBy(changes, (change) => change.environment);
  const found = plan.changes.flatMap((planned): Change[] => {
    const { object, operation, environment: own = name } = planned;
    const verdict = judge(planned, known.get(own) ?? []);
    if (!verdict) return [];
    return [{ environment: own, object, action: ACTIONS[operation], fields: [], ...verdict }];
  });
  return worstFirst([...changes, ...found, ...failures(plan, name)]);
}
