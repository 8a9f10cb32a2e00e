import {
  apiGroup,
  describeObject,
  isKind,
  KINDS,
  type Manifest,
  type ObjectType,
} from '../../core/manifest';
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

function claims({ units, databases, etcd, replicas }: Rendering): Claim[] {
  const all: Claim[] = [];
  const claim = (path: string, object: Manifest): void => {
    for (const taken of [object, ...implied(object)]) all.push([path, taken]);
  };
  for (const { path, objects, secrets } of units) {
    for (const object of objects) claim(path, object);
    for (const { name, namespace, recipe } of secrets) {
      if (recipe.kind !== 'external') claim(path, named(KINDS.secret, name, namespace));
    }
  }
  for (const { name, namespace, kept } of databases) {
    for (const old of kept) claim(`databases.${name}`, named(KINDS.cluster, old, namespace));
  }
  for (const { name, namespace } of databases) {
    claim(`databases.${name}`, named(KINDS.configMap, stableNames.journal(name), namespace));
  }
  for (const { name, namespace } of etcd) {
    claim(`etcd.${name}`, named(KINDS.configMap, stableNames.etcdJournal(name), namespace));
  }
  for (const { name, namespace, path } of replicas.filter((replica) => !runsOnPgro(replica))) {
    claim(path, named(KINDS.configMap, replicaNames.state(name), namespace));
    claim(path, named(KINDS.configMap, replicaNames.lastReport(name, 'success'), namespace));
    claim(path, named(KINDS.configMap, replicaNames.lastReport(name, 'failure'), namespace));
  }
  return all;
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
