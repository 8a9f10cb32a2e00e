import { type Problem, show } from '../../core/problem';
import { withoutRepeats } from '../checks/problems';
import { repeated } from '../checks/rendered';
import { copiesItself } from '../plans/copy-cycle';
import type { EtcdChange } from '../plans/etcd-plan';
import type { Environment } from '../schema/environment';
import type { Etcd } from '../schema/etcd';
import { entryOf } from '../schema/references';
import {
  type Destination,
  folderIdentity,
  locateSnapshots,
  type SnapshotPlace,
  strategyProblems,
} from './snapshot-folder';

/** An etcd cluster with every template filled in. */
export interface ResolvedEtcd {
  readonly name: string;
  readonly settings: Etcd;
  readonly backup?: SnapshotPlace;
  readonly history: readonly EtcdChange[];
  /** What it reads and writes now: where backups go, and where the last change read. */
  readonly places: readonly SnapshotPlace[];
  /** Its snapshots that any restore or copy of the environment names. */
  readonly pinned: readonly string[];
}

type Unpinned = Omit<ResolvedEtcd, 'pinned'>;

function resolve(environment: Environment, name: string): Unpinned | Problem[] {
  const settings = entryOf(environment.etcd, name);
  const { copyOf, restores } = settings;
  const problems: Problem[] = [];
  const refuse = (at: string, message: string): void =>
    void problems.push({ path: `etcd.${name}.${at}`, message });
  const locate = (owner: string, use: Destination): SnapshotPlace | undefined => {
    const found = locateSnapshots(environment, { owner, reader: name }, use);
    if (!Array.isArray(found)) return found;
    problems.push(...found);
    return undefined;
  };
  if (copiesItself(name, (copy) => entryOf(environment.etcd, copy).copyOf?.etcd)) {
    refuse('copyOf.etcd', `makes ${name} a copy of itself; use "restores" to go back in place`);
    return problems;
  }

  const backup = settings.backup ? locate(name, settings.backup) : undefined;
  const entries = [
    ...(copyOf ? [{ ...copyOf, mode: 'copy' as const, at: 'copyOf', owner: copyOf.etcd }] : []),
    ...restores.map((entry, index) => ({ ...entry, at: `restores[${index}]`, owner: name })),
  ];
  for (const id of repeated(entries.map((entry) => entry.id))) {
    const at = entries.findLast((entry) => entry.id === id)?.at;
    refuse(`${at}.id`, `${show(id)} is used twice; give each entry an id of its own`);
  }
  const changes = entries.flatMap(({ id, mode, to, from, timeoutMinutes, at, owner }) => {
    const use = from ?? entryOf(environment.etcd, owner).backup;
    if (!use) refuse(at, `has no snapshots to read, since ${owner} has backup: false; give "from"`);
    const place = use && locate(owner, use);
    if (!place) return [];
    return [{ place, change: { id, mode, ...to, source: place.folder, timeoutMinutes } }];
  });
  if (changes.at(-1)?.place.lacksReadOnly) {
    const fault = "would get keys that can erase another namespace's snapshots";
    const fix = 'give the store, or "s3" in the strategy, a "readOnlySecret"';
    refuse('copyOf', `${fault}; ${fix} that only lists and reads`);
  }
  if (problems.length > 0) return problems;
  const places = [backup, changes.at(-1)?.place].filter((place) => place !== undefined);
  return { name, settings, backup, history: changes.map(({ change }) => change), places };
}

/** Leaves out, and reports, the clusters that cannot be rendered. */
export function resolveEtcd(
  environment: Environment,
  report: (problem: Problem) => void,
): ResolvedEtcd[] {
  const problems = Object.keys(environment.etcdStrategies).flatMap((name) =>
    strategyProblems(environment, name),
  );
  const resolved: Unpinned[] = [];
  for (const name of Object.keys(environment.etcd).sort()) {
    const result = resolve(environment, name);
    if (Array.isArray(result)) problems.push(...result);
    else resolved.push(result);
  }
  for (const found of withoutRepeats(problems)) report(found);
  return resolved.map((own) => ({ ...own, pinned: pinnedSnapshots(own, resolved) }));
}

function pinnedSnapshots(own: Unpinned, all: readonly Unpinned[]): string[] {
  const folder = own.backup && folderIdentity(own.backup.folder);
  const named = all.flatMap(({ name, settings, history }) =>
    history.filter(
      ({ mode, source }) =>
        (mode === 'copy' ? settings.copyOf?.etcd : name) === own.name ||
        folderIdentity(source) === folder,
    ),
  );
  return [...new Set(named.map(({ snapshot }) => snapshot))].sort();
}
