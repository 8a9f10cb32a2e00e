// The part of Go's templates that strategies need: variables, and nothing that computes.
import type { Fields } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { show, suggest } from '../../core/problem';
import { fillVariables } from '../fields/flux-variables';

/** What a template of an etcd strategy can read. */
export interface TemplateContext {
  /** The EtcdCluster whose snapshots these are. */
  readonly application: {
    readonly apiVersion: string;
    readonly kind: string;
    readonly metadata: { readonly name: string; readonly namespace: string };
    readonly spec: {
      readonly version: string;
      readonly replicas: number;
      readonly storage: { readonly size: string; readonly storageClassName?: string };
    };
  };
  readonly parameters: Readonly<Record<string, string>>;
}

export type Template = string | ((context: TemplateContext) => string);
export type Expansion = { readonly text: string } | { readonly fault: string };

const VARIABLE = /\{\{\s*(\.(?:Application|Parameters)(?:\.[A-Za-z_][\w-]*)+)\s*\}\}/g;

export const TEMPLATE_FORMS =
  'use only variables such as {{ .Application.metadata.name }} and {{ .Parameters.bucket }}, or a function';

export function isWellFormed(template: string): boolean {
  return !/[{}]/.test(fillVariables(template.replace(VARIABLE, ''), () => ''));
}

function variables(fields: Fields, prefix = ''): [name: string, value: string][] {
  return Object.entries(fields).flatMap(([key, value]): [string, string][] => {
    if (isFields(value)) return variables(value, `${prefix}.${key}`);
    const plain = typeof value === 'string' || typeof value === 'number';
    return plain ? [[`${prefix}.${key}`, String(value)]] : [];
  });
}

function substitute(template: string, { application, parameters }: TemplateContext): Expansion {
  const known = new Map(variables({ Application: application, Parameters: parameters }));
  for (const [, name = ''] of template.matchAll(VARIABLE)) {
    if (known.get(name) === '') return { fault: `uses ${name}, which is empty; give it a value` };
    if (known.has(name)) continue;
    const root = name.slice(0, name.indexOf('.', 1) + 1);
    const others = [...known.keys()].filter((other) => other.startsWith(root));
    const fix = others.length > 0 ? suggest(name, others) : 'give it under "parameters"';
    return { fault: `uses ${name}, which is not known; ${fix}` };
  }
  return { text: template.replace(VARIABLE, (_, name: string) => known.get(name) ?? '') };
}

function call(template: Exclude<Template, string>, context: TemplateContext): Expansion {
  let text: unknown;
  try {
    text = template(structuredClone(context));
  } catch (error) {
    return { fault: `threw ${show(error instanceof Error ? error.message : error)}` };
  }
  if (typeof text !== 'string') return { fault: `returned ${show(text)}; return text` };
  return /\bundefined\b/.test(text)
    ? { fault: `returned ${show(text)}, so it read something that is not set; set that` }
    : { text };
}

export function expand(template: Template, context: TemplateContext): Expansion {
  const result =
    typeof template === 'string' ? substitute(template, context) : call(template, context);
  return 'text' in result && /^[\s/]*$/.test(result.text)
    ? { fault: 'renders empty; give it a value' }
    : result;
}
