import type { StaticVolume } from '../../constructs/stores/static-volumes';
import { isKind, KINDS, type Labels, type Manifest } from '../../core/manifest';
import { plural, type Problem } from '../../core/problem';
import { quantity } from '../../core/quantity';
import {
  type ClusterManifest,
  type StorageSpec,
  volumeSize,
} from '../../upstream/cnpg/cluster-manifest';
import type { Rendering } from '../plans/rendering';

interface Volume extends StaticVolume {
  readonly storageClass: string;
}

interface Claim {
  readonly storageClass: string;
  readonly size: string;
  readonly selector: Labels;
}

/** Pods whose static volumes must all come from the one node that each runs on. */
interface Demand {
  readonly path: string;
  readonly instances: number;
  readonly claims: readonly Claim[];
  readonly nodes?: readonly string[];
  readonly onePerNode?: boolean;
  /** How many hibernated Clusters still hold a set. Absent for what is never restored. */
  readonly kept?: number;
}

const bytes = ({ size }: { size: string }): number => quantity(size) ?? 0;

function fits(volume: Volume, claim: Claim): boolean {
  return (
    volume.storageClass === claim.storageClass &&
    bytes(volume) >= bytes(claim) &&
    Object.entries(claim.selector).every(([key, value]) => volume.labels?.[key] === value)
  );
}

/** Like Kubernetes, gives each claim the smallest volume that fits. `free` is sorted by size. */
function volumesOn(node: string, free: ReadonlySet<Volume>, { claims }: Demand): Volume[] {
  const local = [...free].filter((volume) => volume.node === node);
  const taken: Volume[] = [];
  for (const claim of claims) {
    const found = local.find((volume) => !taken.includes(volume) && fits(volume, claim));
    if (!found) return [];
    taken.push(found);
  }
  return taken;
}

/** Takes volumes out of `free`, round the nodes, and says for how many instances it found them. */
function place(free: Set<Volume>, demand: Demand, instances = demand.instances): number {
  const nodes = new Set(demand.nodes ?? [...free].map(({ node }) => node));
  let placed = 0;
  while (placed < instances && nodes.size > 0) {
    for (const node of nodes) {
      const taken = placed < instances ? volumesOn(node, free, demand) : [];
      for (const volume of taken) free.delete(volume);
      if (taken.length > 0) placed += 1;
      if (taken.length === 0 || demand.onePerNode) nodes.delete(node);
    }
  }
  return placed;
}

function claimsOf(volumes: readonly Volume[], specs: (StorageSpec | undefined)[]): Claim[] {
  const claims = specs.map((spec) => ({
    storageClass: spec?.storageClass ?? spec?.pvcTemplate?.storageClassName ?? '',
    size: volumeSize(spec) ?? '0',
    selector: spec?.pvcTemplate?.selector?.matchLabels ?? {},
  }));
  return claims
    .filter((claim) => volumes.some(({ storageClass }) => storageClass === claim.storageClass))
    .sort((one, other) => choosiness(other) - choosiness(one) || bytes(other) - bytes(one));
}

function choosiness(...claims: Claim[]): number {
  return claims.flatMap(({ selector }) => Object.keys(selector)).length;
}

function demands({ environment, databases, units }: Rendering, volumes: Volume[]): Demand[] {
  const ofDatabases = databases.flatMap(({ name, objects, kept }) =>
    objects
      .filter((object): object is ClusterManifest => isKind(object, KINDS.cluster))
      .map(({ spec }) => ({
        path: `databases.${name}.storage`,
        // Overrides may have removed anything; other checks say so.
        instances: spec?.instances ?? 0,
        claims: claimsOf(volumes, [spec?.storage, spec?.walStorage]),
        nodes: environment.databases[name]?.placement?.nodes,
        onePerNode: spec?.affinity?.podAntiAffinityType === 'required',
        kept: kept.length,
      })),
  );
  const ofStores = Object.entries(environment.stores).flatMap(([name, store]) => {
    if (store.kind !== 'in-cluster') return [];
    const path = `stores.${name}`;
    const objects: readonly Manifest[] = units.find((unit) => unit.path === path)?.objects ?? [];
    const pvcTemplate = objects.find((object) => isKind(object, KINDS.claim))
      ?.spec as StorageSpec['pvcTemplate'];
    const claims = claimsOf(volumes, [{ pvcTemplate }]);
    return [{ path: `${path}.storage`, instances: 1, claims, nodes: store.placement?.nodes }];
  });
  // The most constrained pods go first, so that nothing is refused only for the order of the file.
  const size = ({ claims }: Demand): number => Math.max(...claims.map(bytes));
  const reach = ({ nodes }: Demand): number => nodes?.length ?? volumes.length;
  return [...ofDatabases, ...ofStores]
    .filter(({ claims }) => claims.length > 0)
    .sort(
      (one, other) =>
        choosiness(...other.claims) - choosiness(...one.claims) ||
        reach(one) - reach(other) ||
        size(other) - size(one),
    );
}

function needs({ claims, nodes, onePerNode }: Demand): string {
  const each = claims.map(({ storageClass, size, selector }) => {
    const labels = Object.entries(selector).map((pair) => pair.join('='));
    const labelled = labels.length > 0 ? ` labelled ${labels.join(',')}` : '';
    return `${size} or more of "${storageClass}"${labelled}`;
  });
  const where = onePerNode ? 'on a node of its own' : 'on one node';
  return `each needs ${each.join(' and ')}, ${where}${nodes ? ' of placement.nodes' : ''}`;
}

// A volume is retained when its claim goes, so even a restore in place cannot reuse the old set.
function restoreRoom(free: Set<Volume>, demand: Demand): Problem[] {
  const { path, instances, kept } = demand;
  const held = kept ? ` beside ${plural(kept, 'hibernated Cluster')}` : '';
  const spare = place(free, demand);
  const fault =
    spare < instances
      ? `no room for a restore${held}: spare static volumes fit ${spare} of ${plural(instances, 'instance')}`
      : place(free, demand, 1) === 0 &&
        `no room to rehearse a restore in place${held}: that takes static volumes for one more instance`;
  if (!fault) return [];
  return [{ path, warning: true, message: `${fault}; ${needs(demand)}` }];
}

/** Nothing provisions a static volume, so a pod that finds none would stay Pending for good. */
export function checkStaticVolumes(rendering: Rendering): Problem[] {
  const volumes = Object.entries(rendering.environment.staticVolumes)
    .flatMap(([storageClass, settings]) =>
      Object.values(settings.volumes).map((volume) => ({ ...volume, storageClass })),
    )
    .sort((one, other) => bytes(one) - bytes(other));
  if (volumes.length === 0) return [];

  const free = new Set(volumes);
  const all = demands(rendering, volumes);
  const errors = all.flatMap((demand) => {
    const placed = place(free, demand);
    if (placed >= demand.instances) return [];
    const fault = `the free static volumes fit ${placed} of ${plural(demand.instances, 'instance')}`;
    return [{ path: demand.path, message: `${fault}; ${needs(demand)}; add to staticVolumes` }];
  });
  if (errors.length > 0) return errors;

  // Only a guess, so never an error: a hibernated Cluster may have had other settings.
  for (const demand of all) for (let set = 0; set < (demand.kept ?? 0); set++) place(free, demand);
  // Databases can share the spare room, one restore at a time.
  return all
    .filter(({ kept }) => kept !== undefined)
    .flatMap((demand) => restoreRoom(new Set(free), demand));
}
