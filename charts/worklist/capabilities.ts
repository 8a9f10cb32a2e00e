import type { Environment } from '../schema/environment';
import { intentsOf } from '../schema/intents';
import { PARAMS, REDACTION } from './params';

/** canopy's `IntentDescriptor`. */
export interface Capability {
  readonly intent: string;
  readonly description: string;
  readonly semantics: readonly string[];
  /** Without defaults, so that the environment's file decides what an entry leaves unset. */
  readonly params: Readonly<Record<string, { readonly type: string }>>;
}

const SERVED_PARAMS = Object.fromEntries([
  ...[...PARAMS].map(([name, { type }]) => [name, { type }] as const),
  [REDACTION, { type: 'text' }] as const,
]);

/**
 * Every intent, since canopy drops the entries of one that is not advertised.
 *
 * `redact` is there although Keelson cannot redact: without it, canopy lists a declaration that
 * redacts like any other, and it would be served. `once` is not, since only a report that names
 * the kopia snapshot settles such an entry, and Keelson sends none.
 */
export function capabilitiesOf(environment: Environment): Capability[] {
  const { canopy, worklist } = environment;
  const reports = canopy?.report && worklist?.source && !('kopiaSecret' in worklist.source);
  return [...intentsOf(environment)].map(([intent, { ephemeral }]) => ({
    intent,
    description: ephemeral
      ? 'Keelson restores a backup, verifies it and removes the copy.'
      : 'Keelson serves a copy and refreshes it. It cannot redact: a replica that redacts is not served.',
    semantics: [...(reports ? ['check'] : []), ...(ephemeral ? [] : ['redact'])],
    params: ephemeral ? {} : SERVED_PARAMS,
  }));
}
