import { describeObject, type Manifest } from '../core/manifest';
import { isBelow, pathTo } from '../core/path';
import { words } from '../core/words';
import type { Change, FieldChange } from './change';
import { dataOwnerOf } from './data-owners';
import { diffFields } from './field-diff';

/** A change, before the environment's name and its consents are looked at. */
export type Finding = Omit<Change, 'environment'>;
export type Verdict = Omit<Finding, 'object' | 'action' | 'fields'>;

export function inSpec(keys: string): string[] {
  return words(keys).map((key) => `spec.${key}`);
}

export function annotationPath(key: string): string {
  return pathTo('metadata.annotations', key);
}

export function actionOf(before: unknown, after: unknown): Change['action'] {
  if (before === undefined) return 'add';
  return after === undefined ? 'remove' : 'change';
}

/** One object in base and head. A rule takes the fields it explains, so each is reported once. */
export class Edit {
  readonly findings: Finding[] = [];
  readonly action: Change['action'];
  /** Of the data owner that the object is a part of, such as `database shop/orders`, or empty. */
  readonly title: string;
  readonly isChanged: boolean;
  private left: FieldChange[];

  constructor(
    /** The newer of the two. */
    readonly object: Manifest,
    readonly before: Manifest | undefined,
    readonly after: Manifest | undefined,
  ) {
    this.action = actionOf(before, after);
    this.title = dataOwnerOf(object)?.title ?? '';
    this.left = diffFields(before, after);
    this.isChanged = this.left.length > 0;
  }

  get unexplained(): readonly FieldChange[] {
    return this.left;
  }

  takeIf(wanted: (field: FieldChange) => boolean): FieldChange[] {
    const taken = this.left.filter(wanted);
    this.left = this.left.filter((field) => !wanted(field));
    return taken;
  }

  take(...paths: readonly string[]): FieldChange[] {
    return this.takeIf(({ path }) => paths.some((ancestor) => isBelow(path, ancestor)));
  }

  takeRest(): FieldChange[] {
    return this.takeIf(() => true);
  }

  report(verdict: Verdict, fields: readonly FieldChange[] = []): void {
    const object = describeObject(this.object);
    this.findings.push({ ...verdict, object, action: this.action, fields });
  }

  /** Reports with every field that is left, so that no later rule sees any. */
  reportWhole(verdict: Verdict): void {
    this.report(verdict, this.takeRest());
  }

  /** Reports only if something below these paths has changed. */
  explain(paths: readonly string[], verdict: (fields: FieldChange[]) => Verdict): void {
    const fields = this.take(...paths);
    if (fields.length > 0) this.report(verdict(fields), fields);
  }
}

const LIST = new Intl.ListFormat('en-GB');

export function inWords(items: readonly string[]): string {
  return LIST.format(items);
}

const MOST_NAMED = 3;

export function pathsInWords(fields: readonly FieldChange[]): string {
  const paths = fields.slice(0, MOST_NAMED).map(({ path }) => path);
  const more = fields.length - paths.length;
  return inWords(more > 0 ? [...paths, `${more} more`] : paths);
}
