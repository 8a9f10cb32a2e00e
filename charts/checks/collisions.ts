import { apiGroup, describeObject, isKind, KINDS } from '../../core/kinds';
import type { Manifest } from '../../core/manifest';
import { replicaNames, stableNames } from '../../core/names';
import type { Problem } from '../../core/problem';
import { runsOnPgro } from '../plans/declared-replica';
import type { Rendering } from '../plans/rendering';

const service = (name: string, namespace?: string): Manifest => ({
  ...KINDS.service,
  metadata: { name, namespace },
});

/** What the operator creates for an object, which takes a name just as ours do. */
function implied(object: Manifest): Manifest[] {
  const { name, namespace } = object.metadata;
  if (isKind(object, KINDS.cluster)) {
    return ['rw', 'ro', 'r'].map((suffix) => service(`${name}-${suffix}`, namespace));
  }
  if (isKind(object, KINDS.etcdCluster)) {
    return [service(name, namespace), service(`${name}-client`, namespace)];
  }
  if (!isKind(object, KINDS.pooler)) return [];
  return [service(name, namespace), { ...KINDS.deployment, metadata: { name, namespace } }];
}

function claims({
  units,
  databases,
  etcd,
  replicas,
}: Rendering): (readonly [path: string, object: Manifest])[] {
  const rendered = units.flatMap(({ path, objects, secrets }) => {
    const generated = secrets
      .filter(({ recipe }) => recipe.kind !== 'external')
      .map(({ name, namespace }) => ({ ...KINDS.secret, metadata: { name, namespace } }));
    return [...objects, ...generated].map((object) => [path, object] as const);
  });
  const hibernated = databases.flatMap(({ name, namespace, kept }) =>
    kept.map(
      (cluster) =>
        [
          `databases.${name}`,
          { ...KINDS.cluster, metadata: { name: cluster, namespace } },
        ] as const,
    ),
  );
  const journal = (name: string, namespace: string): Manifest => ({
    ...KINDS.configMap,
    metadata: { name, namespace },
  });
  const journals = [
    ...databases.map(
      ({ name, namespace }) =>
        [`databases.${name}`, journal(stableNames.journal(name), namespace)] as const,
    ),
    ...etcd.map(
      ({ name, namespace }) =>
        [`etcd.${name}`, journal(stableNames.etcdJournal(name), namespace)] as const,
    ),
    ...replicas
      .filter((replica) => !runsOnPgro(replica))
      .flatMap(({ name, namespace, path }) =>
        [
          replicaNames.state(name),
          replicaNames.lastReport(name, 'success'),
          replicaNames.lastReport(name, 'failure'),
        ].map((record) => [path, journal(record, namespace)] as const),
      ),
  ];
  return [...rendered, ...hibernated, ...journals].flatMap(([path, object]) =>
    [object, ...implied(object)].map((claimed) => [path, claimed] as const),
  );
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
