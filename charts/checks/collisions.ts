import { apiGroup, describeObject, isKind, KINDS } from '../../core/kinds';
import type { Manifest, ObjectType } from '../../core/manifest';
import { replicaNames, stableNames } from '../../core/names';
import type { Problem } from '../../core/problem';
import { runsOnPgro } from '../plans/declared-replica';
import type { Rendering } from '../plans/rendering';

/** An object whose name is taken, and the settings that take it. */
type Claim = readonly [path: string, object: Manifest];

function named(type: ObjectType, name: string, namespace?: string): Manifest {
  return { ...type, metadata: { name, namespace } };
}

/** What the operator creates for an object, which takes a name just as ours do. */
function implied(object: Manifest): Manifest[] {
  const { name, namespace } = object.metadata;
  const service = (suffix = ''): Manifest => named(KINDS.service, `${name}${suffix}`, namespace);
  if (isKind(object, KINDS.cluster)) return [service('-rw'), service('-ro'), service('-r')];
  if (isKind(object, KINDS.etcdCluster)) return [service(), service('-client')];
  return isKind(object, KINDS.pooler) ? [service(), named(KINDS.deployment, name, namespace)] : [];
}

function claim(path: string, object: Manifest): Claim[] {
  return [object, ...implied(object)].map((taken) => [path, taken]);
}

function claims({ units, databases, etcd, replicas }: Rendering): Claim[] {
  const rendered = units.flatMap(({ path, objects, secrets }) => {
    const generated = secrets
      .filter(({ recipe }) => recipe.kind !== 'external')
      .map(({ name, namespace }) => named(KINDS.secret, name, namespace));
    return [...objects, ...generated].flatMap((object) => claim(path, object));
  });
  const hibernated = databases.flatMap(({ name, namespace, kept }) =>
    kept.flatMap((cluster) => claim(`databases.${name}`, named(KINDS.cluster, cluster, namespace))),
  );
  const journals = [
    ...databases.flatMap(({ name, namespace }) =>
      claim(`databases.${name}`, named(KINDS.configMap, stableNames.journal(name), namespace)),
    ),
    ...etcd.flatMap(({ name, namespace }) =>
      claim(`etcd.${name}`, named(KINDS.configMap, stableNames.etcdJournal(name), namespace)),
    ),
    ...replicas
      .filter((replica) => !runsOnPgro(replica))
      .flatMap(({ name, namespace, path }) =>
        [
          replicaNames.state(name),
          replicaNames.lastReport(name, 'success'),
          replicaNames.lastReport(name, 'failure'),
        ].flatMap((record) => claim(path, named(KINDS.configMap, record, namespace))),
      ),
  ];
  return [...rendered, ...hibernated, ...journals];
}

export function checkCollisions(rendering: Rendering): Problem[] {
  const owners = new Map<string, string>();
  // A replica with a database's name collides in many objects. Report that once.
  const replicas = new Set(rendering.replicas.map(({ path }) => path));
  const said = new Set<string>();
  return claims(rendering).flatMap(([path, object]) => {
    const identity = `${apiGroup(object)} ${describeObject(object)}`;
    const owner = owners.get(identity);
    if (owner === undefined) {
      owners.set(identity, path);
      return [];
    }
    if (replicas.has(path) && said.has(`${path} ${owner}`)) return [];
    said.add(`${path} ${owner}`);
    const other = owner === path ? 'twice' : `and so does ${owner}`;
    return [{ path, message: `needs ${describeObject(object)} ${other}; rename one of them` }];
  });
}
