// Makes an edit of each key of the schema, from the schema alone and a few files to start from.
import { render } from 'keelson';
import { type Side, sideOf } from '../../../charts/environment/side';
import { environment } from '../../../charts/schema/environment';
import { isFields } from '../../../core/merge';
import { EnvironmentError } from '../../../core/problem';
import { alternatives, inputSchema } from '../../../scripts/settings/json-schema';
import { HINTS, LEAST, STARTS, TEXTS } from './samples';

const ROOT: any = inputSchema(environment);
const NAME = '<name>';
const ITEM = '[]';

/** A step into a map or a list, and the member of a union that it is taken in. */
interface Step {
  key: string;
  parent: any;
}

export interface Setting {
  path: string;
  steps: Step[];
  shapes: any[];
}

function shapesOf(schema: any): any[] {
  return alternatives(schema).flatMap((one) => {
    const name = one.$ref?.split('/').at(-1);
    if (!name) return one;
    return name.startsWith('__') ? { type: 'string' } : shapesOf(ROOT.$defs[name]);
  });
}

function childrenOf(shape: any): [string, any][] {
  if (shape.properties) return Object.entries(shape.properties);
  if (shape.items) return [[ITEM, shape.items]];
  return isFields(shape.additionalProperties) ? [[NAME, shape.additionalProperties]] : [];
}

const pathOf = (steps: Step[]) =>
  steps
    .map(({ key }) => key)
    .join('.')
    .replaceAll('.[', '[');
const hintsFor = (steps: Step[]) => HINTS.find(([pattern]) => pattern.test(pathOf(steps)))?.[1];

function settingsBelow(schema: any, steps: Step[]): Setting[] {
  const shapes = shapesOf(schema);
  // A hint that is a map stands for a whole map whose keys are not the schema's.
  const isWhole = steps.length > 0 && isFields(hintsFor(steps)?.[0]);
  const leaves = shapes.filter((shape) => isWhole || childrenOf(shape).length === 0);
  const below = (isWhole ? [] : shapes).flatMap((parent) =>
    childrenOf(parent).flatMap(([key, child]) => settingsBelow(child, [...steps, { key, parent }])),
  );
  return [...(leaves.length > 0 ? [{ path: pathOf(steps), steps, shapes: leaves }] : []), ...below];
}

/** A key that several members of a union have is listed for each. */
export const SETTINGS = settingsBelow(ROOT, []);

function valuesOf(shape: any): unknown[] {
  if ('const' in shape) return [shape.const];
  if (shape.enum) return shape.enum;
  if (shape.type === 'boolean') return [true, false];
  if (shape.type === 'function') return [];
  if (shape.type !== 'string') return [3, 5, 1].map((one) => Math.max(one, shape.minimum ?? 0));
  return TEXTS.filter((text) => new RegExp(shape.pattern ?? '').test(text)).slice(0, 3);
}

/** The least that the schema takes here. */
function least(shape: any, steps: Step[]): unknown {
  if (shape.items) return [];
  const known = LEAST.find(([pattern]) => pattern.test(pathOf(steps)));
  if (known) return known[1];
  if (shape.type !== 'object') return (hintsFor(steps) ?? valuesOf(shape))[0];
  const entries = (shape.required ?? []).map((key: string) => {
    const below = [...steps, { key, parent: shape }];
    const [child] = shapesOf(shape.properties[key]);
    const value = hintsFor(below)?.[0] ?? least(child, below);
    if (!child.items) return [key, value];
    return [key, [least(shapesOf(child.items)[0], [...below, { key: ITEM, parent: child }])]];
  });
  return Object.fromEntries(entries);
}

function fits(value: any, shape: any): boolean {
  if (shape.items) return Array.isArray(value);
  if (!isFields(value)) return false;
  const { properties, required = [] } = shape;
  if (!properties) return true;
  const isAllowed = (key: string) =>
    properties[key] &&
    (key !== 'kind' || shapesOf(properties.kind).flatMap(valuesOf).includes(value.kind));
  return required.every((key: string) => key in value) && Object.keys(value).every(isAllowed);
}

function keyIn(value: any, { key, parent }: Step): string | number {
  if (key === ITEM) return Math.max(0, value.length - 1);
  if (key !== NAME) return key;
  return Object.keys(value)[0] ?? (valuesOf(shapesOf(parent.propertyNames ?? {})[0])[0] as string);
}

/** How far along these steps a file has values already. */
function depthIn(value: any, [step, ...rest]: Step[]): number {
  if (!step) return Number(value !== undefined);
  return fits(value, step.parent) ? 1 + depthIn(value[keyIn(value, step)], rest) : 0;
}

function withValue(given: any, steps: Step[], leaf: unknown, at = 0): unknown {
  const step = steps[at];
  if (!step) return leaf;
  const value: any = fits(given, step.parent) ? given : least(step.parent, steps.slice(0, at));
  const key = keyIn(value, step);
  const child = withValue(value[key], steps, leaf, at + 1);
  if (!Array.isArray(value)) return { ...value, [key]: child };
  return child === undefined ? value.slice(0, -1) : value.toSpliced(key as number, 1, child);
}

const SIDES = new Map<string, Side | string>();

function sideOrFault(text: string): Side | string {
  try {
    if (!SIDES.has(text)) SIDES.set(text, sideOf(render(JSON.parse(text))));
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    SIDES.set(text, error.message);
  }
  return SIDES.get(text)!;
}

/** Two valid files that differ in this setting, or else why none were found. */
export function editOf({ steps, shapes }: Setting): [Side, Side] | string {
  const values = hintsFor(steps) ?? shapes.flatMap(valuesOf);
  const fallback = steps.at(-1)!.parent.properties?.[steps.at(-1)!.key]?.default;
  // The settings of an operator that someone else installs do nothing.
  const score = (start: any) => depthIn(start, steps) - (start[steps[0]!.key]?.external ? 9 : 0);
  const starts = STARTS.toSorted((one, other) => score(other) - score(one));
  const faults: string[] = [];
  const tried = [...values, ...(values.includes(fallback) ? [] : [undefined])];
  // A key with one value, such as `kind`, changes only together with its neighbours.
  const others = values.length > 1 ? [] : STARTS;
  for (const start of starts.slice(0, 10)) {
    const files = [...tried.map((value) => withValue(start, steps, value)), start, ...others];
    const texts = files.map((file) => JSON.stringify(file));
    const isValid = (text: string) => {
      const side = sideOrFault(text);
      if (typeof side === 'string') faults.push(side);
      return typeof side !== 'string';
    };
    const one = texts.slice(0, values.length).find(isValid);
    const other = one && texts.find((text) => text !== one && isValid(text));
    if (other) return [sideOrFault(one) as Side, sideOrFault(other) as Side];
  }
  return faults[0] ?? 'it has no two values';
}
