// Whether applying a unit would leave it exactly as it is, and so could not be its cure.
import { isKind, KINDS } from '../../../core/kinds';
import type { Fields, Manifest } from '../../../core/manifest';
import { ApiError } from '../../kubernetes/api';
import type { Session } from '../../session/session';

/** The API server fills in no default for these, so one that is only live is being removed. */
const REMOVABLE = new Set([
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

const isMap = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

function holds(live: unknown, planned: unknown, exactly = false): boolean {
  if (planned === undefined || planned === null) return true;
  if (!isMap(planned)) return live === planned;
  if (!isMap(live)) return Object.keys(planned).length === 0;
  if (Array.isArray(planned) && planned.length !== live.length) return false;
  const removed = Object.keys(live).some(
    (key) => (exactly || REMOVABLE.has(key)) && planned[key] === undefined,
  );
  return (
    !removed &&
    Object.entries(planned).every(([key, value]) =>
      holds(live[key], value, ['nodeSelector', 'limits', 'requests'].includes(key)),
    )
  );
}

/** False whenever it cannot be told. */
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
        return live !== undefined && (isKind(planned, KINDS.crd) || holds(live, planned));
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
