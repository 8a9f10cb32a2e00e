// Whether applying a unit would leave it exactly as it is, and so cannot fix it.
import { diff, type Difference, isOfList, isSame } from '../../core/diff';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import type { Step } from '../../core/path';
import { ApiError } from '../kubernetes/api';
import type { Session } from '../session/session';

/** The API server fills in no default for these, so one that is only live is being removed. */
const REMOVABLE = new Set<Step | undefined>([
  'affinity',
  'args',
  'command',
  'env',
  'imagePullSecrets',
  'limits',
  'livenessProbe',
  'nodeSelector',
  'priorityClassName',
  'readinessProbe',
  'requests',
  'startupProbe',
  'tolerations',
]);

/** Nor does it add a key to these maps. */
const EXACT = new Set<Step | undefined>(['limits', 'nodeSelector', 'requests']);

/** Whether an apply would leave this difference between a live and a planned object as it is. */
function survivesApply(difference: Difference): boolean {
  const { path, before: live, after: planned } = difference;
  if (isOfList(difference)) return false;
  if (planned === undefined) return !REMOVABLE.has(path.at(-1)) && !EXACT.has(path.at(-2));
  return (
    planned === null || ((live ?? null) === null && (isSame(planned, {}) || isSame(planned, [])))
  );
}

/** False if the live objects cannot be read. */
export async function isUnchanged(
  { api }: Pick<Session, 'api'>,
  objects: readonly Manifest[],
  namespace: string,
): Promise<boolean> {
  try {
    const same = await Promise.all(
      objects.map(async (planned) => {
        const live = await api.get(planned);
        // A CRD changes only with the version, and then so does the image.
        return (
          live !== undefined &&
          (isKind(planned, KINDS.crd) || diff(live, planned).every(survivesApply))
        );
      }),
    );
    const policies = await api.list(KINDS.networkPolicy, { namespace });
    const planned = objects.filter((object) => isKind(object, KINDS.networkPolicy));
    return same.every(Boolean) && policies.length <= planned.length;
  } catch (error) {
    if (error instanceof ApiError) return false;
    throw error;
  }
}
