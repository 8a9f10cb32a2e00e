// The settings that only Pulumi or an operation reads. A review would otherwise not see them change.
import { shortHash } from '../../core/names';
import { formatPath, type Path, valueAt } from '../../core/path';
import type { Environment } from '../schema/environment';

/** By the entry that holds them, in which `*` is any name or place in a list. */
const UNRENDERED: Readonly<Record<string, string>> = {
  '': 'canopy replicaOperator.mayDropSchemas',
  worklist: 'advertise file owner secret source url',
  target: 'cluster location privateCluster snapshotController',
  'stores.*': 'external location',
  'databases.*':
    'adopted.archive.earlier adopted.clientsMoved objectives ownerPassword.config superuser.config',
  'databases.*.backup.snapshots': 'keep standbysAbove',
  'databases.*.roles.*': 'password.config',
  'databases.*.connections.*': 'caFile restart',
  'databases.*.copyOf': 'acceptArchiveEnd keepCredentials physicalChecks snapshots',
  'databases.*.restores.*': 'acceptArchiveEnd acceptLoss pause physicalChecks rehearse snapshots',
  'etcd.*': 'auth.rootPassword.config objectives',
  'etcd.*.copyOf': 'from',
  'etcd.*.restores.*': 'from',
  'apps.*': 'wait',
};

function entriesAt(value: unknown, pattern: readonly string[], path: Path): [Path, unknown][] {
  if (typeof value !== 'object' || value === null) return [];
  const [step, ...rest] = pattern;
  if (step === undefined) return [[path, value]];
  const keys =
    step !== '*' ? [step] : Array.isArray(value) ? [...value.keys()] : Object.keys(value);
  return keys.flatMap((key) => entriesAt(valueAt(value, [key]), rest, [...path, key]));
}

/** A digest of each, by entry and then by setting. */
export function unrenderedSettings(
  environment: Environment,
): Record<string, Record<string, string>> {
  const entries = Object.entries(UNRENDERED).flatMap(([pattern, settings]) =>
    entriesAt(environment, pattern.split('.').filter(Boolean), []).map(([path, entry]) => {
      const digests = settings.split(' ').flatMap((setting) => {
        const value = valueAt(entry, setting);
        return value === undefined ? [] : [[setting, shortHash(JSON.stringify(value))] as const];
      });
      return [formatPath(path), Object.fromEntries(digests)] as const;
    }),
  );
  return Object.fromEntries(entries);
}
