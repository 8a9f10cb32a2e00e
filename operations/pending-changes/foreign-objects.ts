// Pulumi's preview does not show that an object exists already. To take it over would be worse,
// since "pulumi destroy" would then delete what someone else made.
import type { Rendering, Unit } from '../../charts/plans/rendering';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { groupBy } from '../../core/group-by';
import { describeObject, isKind, KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { formatPath } from '../../core/path';
import { UserError } from '../../core/problem';
import type { BundleReader } from '../../project/files/upstream-files';
import { ApiError, type Live } from '../kubernetes/api';
import { OPERATIONS_MANAGER } from '../kubernetes/kubernetes-api';
import { retrying } from '../runtime/wait';
import { namesOf } from '../session/plan';
import type { Session } from '../session/session';

const MANAGER_KEY = 'pulumi.com/patchFieldManager';
export const PULUMI_MANAGER = { [MANAGER_KEY]: 'keelson' };

const AT_ONCE = 20;
const MOST_NAMED = 3;
const OPERATORS = ['certManager', 'operator', 'plugin', 'etcdOperator', 'replicaOperator'];

interface Foreign {
  readonly object: Manifest;
  readonly owner: string;
  readonly fix: string;
}

/** The environment that Pulumi's bridge, or the user, has marked it with. */
function markOf({ metadata: { annotations = {} } }: Live): string | undefined {
  return annotations[ANNOTATIONS.appliedBy] ?? annotations[ANNOTATIONS.deployedBy];
}

/** Nothing if it may be this environment's. */
function otherOwner(live: Live, environment: string): string | undefined {
  const { annotations = {}, managedFields = [] } = live.metadata;
  const mark = markOf(live);
  if (mark) return mark === environment ? undefined : `the environment "${mark}"`;
  const manager = managedFields[0]?.manager;
  const isApplied = annotations[MANAGER_KEY] === PULUMI_MANAGER[MANAGER_KEY];
  return isApplied || manager === OPERATIONS_MANAGER ? undefined : (manager ?? 'something else');
}

function fixFor({ name, path }: Unit, object: Manifest, environment: string): string {
  const external = (...keys: string[]): string =>
    `To use it as it is, set ${formatPath(keys)} to { external: true }.`;
  if (OPERATORS.includes(path)) return external(path);
  if (name === UNIT_NAMES.namespaces) {
    const mark = `kubectl annotate namespace ${object.metadata.name} ${ANNOTATIONS.appliedBy}=${environment}`;
    const give = `If you made it for this environment, which may then delete it, run "${mark}" instead.`;
    return `${external('namespaces', object.metadata.name)} ${give}`;
  }
  if (name === UNIT_NAMES.volumes && isKind(object, KINDS.storageClass))
    return external('staticVolumes', object.metadata.name);
  return `Rename or remove what ${path} makes, or delete the object if nothing needs it.`;
}

function describe([fix, found]: [string, Foreign[]]): string {
  const named = found.slice(0, MOST_NAMED).map(({ object }) => describeObject(object));
  const more = found.length > MOST_NAMED ? ` and ${found.length - MOST_NAMED} more` : '';
  const exist = found.length > 1 ? 'exist' : 'exists';
  return `${named.join(', ')}${more} ${exist} already, made by ${found[0]?.owner}. ${fix}`;
}

export interface ExistingObjects {
  /** Whether it exists and bears this environment's mark, as after a lost state or a killed run. */
  readonly isMarked: (object: Manifest) => boolean;
  readonly warnings: readonly string[];
}

/**
 * Throws if Pulumi would create an object that is someone else's. A database's own objects are left
 * to its `Restore` step, since it can adopt them.
 */
export async function refuseForeign(
  session: Session,
  { environment, units, databases, etcd }: Rendering,
  readBundle: BundleReader,
  onlyWarn: boolean,
): Promise<ExistingObjects> {
  const adopting = new Set([...databases, ...etcd].map((plan) => namesOf(plan).unit));
  const foreign: Foreign[] = [];
  const unread = new Set<string>();
  const marked = new Set<Manifest>();
  const look = async (unit: Unit, object: Manifest): Promise<void> => {
    try {
      const live = await retrying(session, () => session.api.get(object));
      const owner = live && otherOwner(live, environment.name);
      if (live && markOf(live) === environment.name) marked.add(object);
      if (owner) foreign.push({ object, owner, fix: fixFor(unit, object, environment.name) });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 403) throw error;
      unread.add(object.kind);
    }
  };
  for (const unit of units.filter(({ name }) => !adopting.has(name))) {
    const objects = [...(await Promise.all(unit.bundles.map(readBundle))).flat(), ...unit.objects];
    for (let at = 0; at < objects.length; at += AT_ONCE)
      await Promise.all(objects.slice(at, at + AT_ONCE).map((object) => look(unit, object)));
  }
  const refusals = [...groupBy(foreign, ({ fix }) => fix)].map(describe);
  if (refusals.length > 0 && !onlyWarn)
    throw new UserError(`${refusals.join('\n')}\nNothing was changed.`);
  const unknown = `not checked for another owner, as they cannot be read: ${[...unread].join(', ')}`;
  const warnings = unread.size > 0 ? [...refusals, unknown] : refusals;
  return { isMarked: (object) => marked.has(object), warnings };
}
