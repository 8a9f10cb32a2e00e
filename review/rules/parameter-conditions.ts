// What the rules for parameters ask about a change.
import type { Manifest } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import type { ServerParameters } from '../../upstream/cnpg/parameters';
import { isStandby } from '../../upstream/cnpg/state';
import { replicasOf } from './synchronous';

export interface Transition {
  /** For a new Cluster, the defaults. */
  readonly was: ServerParameters;
  readonly is: ServerParameters;
  readonly before?: Manifest;
  readonly after: Manifest;
  readonly title: string;
}

export type Condition = (name: string, transition: Transition) => unknown;

export const becomes =
  (...values: (string | number)[]): Condition =>
  (name, { is }) =>
    values.includes(is.value(name) ?? NaN);

export const falls: Condition = (name, { was, is }) => is.amount(name) < was.amount(name);

/** For a limit that is off at `none`: it gets stricter, and ends below `bound`. */
export const tightens =
  (none: number, bound = Infinity): Condition =>
  (name, { was, is }) => {
    const [old, next] = [was.amount(name), is.amount(name)];
    return next !== none && next < bound && (old === none || next < old);
  };

export const hasStandbys = ({ after }: Transition): boolean =>
  replicasOf(after) > 0 || isStandby(after);

export function isSynchronous(cluster?: Manifest): boolean {
  const olderForm = Number(textAt(cluster, 'spec.maxSyncReplicas')) > 0;
  return olderForm || valueAt(cluster, 'spec.postgresql.synchronous') !== undefined;
}

const COMMIT_LEVELS = ['off', 'local', 'remote_write', 'on', 'remote_apply'];
export const commitLevel = (parameters: ServerParameters): number =>
  COMMIT_LEVELS.indexOf(String(parameters.value('synchronous_commit')));

export const weakensTo =
  (level: string): Condition =>
  (name, { was, is, after }) =>
    is.value(name) === level && commitLevel(is) < commitLevel(was) && isSynchronous(after);

export const tlsVersion = (parameters: ServerParameters): string =>
  String(parameters.value('ssl_min_protocol_version'));

const AUDIT_CLASSES = ['read', 'write', 'function', 'role', 'ddl', 'misc', 'misc_set'];

/** The classes that a value of `pgaudit.log` leaves on. With one that it lacks, it takes none. */
export function audited(text = ''): string[] {
  let classes: string[] = [];
  for (const item of text.toLowerCase().split(',')) {
    const name = item.trim().replace(/^-/, '');
    const named = AUDIT_CLASSES.filter((one) => name === 'all' || one === name);
    if (named.length === 0 && name !== 'none') return [];
    const others = classes.filter((one) => !named.includes(one));
    classes = item.trim().startsWith('-') ? others : [...others, ...named];
  }
  return classes;
}
