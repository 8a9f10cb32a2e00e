// Keys and passwords that were copied for something which no longer uses them.
import type { Unit } from '../../charts/plans/rendering';
import { KINDS, type ObjectType } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { Live } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';

/** The names of the Secrets that an environment asks for, in each of its namespaces. */
export type WantedSecrets = Readonly<Record<string, readonly string[]>>;

export function wantedSecrets(units: readonly Unit[]): WantedSecrets {
  const wanted = new Map<string, string[]>();
  for (const { objects, secrets } of units) {
    for (const { kind, metadata } of objects) {
      const namespace = kind === KINDS.namespace.kind ? metadata.name : metadata.namespace;
      if (namespace) wanted.set(namespace, wanted.get(namespace) ?? []);
    }
    for (const { namespace, name } of secrets)
      wanted.set(namespace, [...(wanted.get(namespace) ?? []), name]);
  }
  return Object.fromEntries(wanted);
}

/**
 * The kinds that could still use it: the tree may be older than the file, or share its namespace.
 */
function possibleUsers({ metadata: { name, labels } }: Live): ObjectType[] {
  // A connection's users are someone else's, and may be of any kind.
  if (labels?.[LABELS.connection]) return [];
  if (labels?.[LABELS.etcd]) return [KINDS.cronJob, KINDS.etcdCluster];
  if (name.endsWith('-store-keys')) return [KINDS.objectStore];
  return /-database(-ca)?$/.test(name) ? [KINDS.deployment, KINDS.pod] : [];
}

async function isUnused({ api }: Session, secret: Live): Promise<boolean> {
  const { name, namespace } = secret.metadata;
  const types = possibleUsers(secret);
  const users = await Promise.all(types.map((type) => api.list(type, { namespace })));
  return (
    types.length > 0 && !JSON.stringify(users.flat().map(({ spec }) => spec)).includes(`"${name}"`)
  );
}

export function leftovers(session: Session, wanted: WantedSecrets): Promise<Live[]> {
  const labels = { [LABELS.generated]: 'copy' };
  const within = async ([namespace, names]: [string, readonly string[]]): Promise<Live[]> => {
    const found: Live[] = [];
    for (const secret of await session.api.list(KINDS.secret, { namespace, labels })) {
      if (!names.includes(secret.metadata.name) && (await isUnused(session, secret)))
        found.push(secret);
    }
    return found;
  };
  return retrying(session, async () =>
    (await Promise.all(Object.entries(wanted).map(within))).flat(),
  );
}

export async function removeLeftovers(session: Session, wanted: WantedSecrets): Promise<void> {
  for (const secret of await leftovers(session, wanted)) {
    const { namespace, name } = secret.metadata;
    await retrying(session, () => session.api.delete(secret));
    session.progress(`removed Secret ${namespace}/${name}, a copy that nothing uses`);
  }
}
