// What will keep a rendered object from running, told before it is applied.
import { isDeepStrictEqual } from 'node:util';
import { describeObject, isKind, KINDS, type Manifest } from '../../core/manifest';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import { isHibernated } from '../../upstream/cnpg/state';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import type { Claim, Deployment } from '../../upstream/kubernetes/objects';
import { HOSTNAME_LABEL } from '../../upstream/kubernetes/pod-spec';
import { named } from '../kubernetes/select';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';
import { type Placement, placementFault, placementOf } from './placement';
import { classFault, driverFault } from './storage';

interface Demands {
  /** Where the live objects of its kind are. */
  readonly part: 'clusters' | 'etcd' | 'deployments' | 'claims';
  readonly placement: Placement;
  readonly wanted: number;
  /** Undefined stands for the default class. */
  readonly classes: readonly (string | undefined)[];
}

function ofCluster({ metadata, spec }: ClusterManifest): Demands | undefined {
  if (isHibernated({ metadata })) return undefined;
  const affinity: NonNullable<typeof spec.affinity> & {
    readonly enablePodAntiAffinity?: boolean;
    readonly topologyKey?: string;
  } = spec.affinity ?? {};
  const { nodeSelector, nodeAffinity, topologyKey = HOSTNAME_LABEL } = affinity;
  const apart =
    affinity.podAntiAffinityType === 'required' && affinity.enablePodAntiAffinity !== false;
  return {
    part: 'clusters',
    placement: {
      ...placementOf({ nodeSelector, affinity: { nodeAffinity } }),
      apartBy: apart ? topologyKey : undefined,
    },
    wanted: spec.instances,
    classes: [spec.storage, spec.walStorage].flatMap((storage) =>
      storage ? [storage.storageClass ?? storage.pvcTemplate?.storageClassName] : [],
    ),
  };
}

function demandsOf(object: Manifest): Demands | undefined {
  if (isKind(object, KINDS.cluster)) return ofCluster(object as ClusterManifest);
  if (isKind(object, KINDS.etcdCluster)) {
    const { affinity, replicas: wanted, storage } = (object as EtcdClusterManifest).spec;
    const classes = storage?.medium === 'Memory' ? [] : [storage?.storageClassName];
    return { part: 'etcd', placement: placementOf({ affinity }), wanted, classes };
  }
  if (isKind(object, KINDS.deployment)) {
    const { replicas: wanted = 1, template } = (object as Deployment).spec;
    // Its anti-affinity may be towards other pods than its own.
    const placement = { ...placementOf(template.spec), apartBy: undefined };
    return { part: 'deployments', placement, wanted, classes: [] };
  }
  if (!isKind(object, KINDS.claim)) return undefined;
  const { storageClassName } = (object as Claim).spec;
  return { part: 'claims', placement: {}, wanted: 0, classes: [storageClassName] };
}

/**
 * Only what the run itself brings about is certain. A fault that is there already may pass, since
 * the run leaves it no worse. `inNamespace` must include the run's new classes and volumes.
 */
export function predict(
  path: string,
  object: Manifest,
  inNamespace: NamespaceObjects,
  nodesMayCome: boolean,
): Finding[] {
  const demands = demandsOf(object);
  if (!demands) return [];
  const where = { path, object: describeObject(object) };
  const others: readonly Manifest[] | undefined = inNamespace[demands.part];
  const live = named(others, object.metadata.name);
  const before = live && demandsOf(live);
  const faultOf = ({ placement, wanted }: Demands): Finding | undefined =>
    placementFault(where, placement, wanted, inNamespace.nodes);
  const nodes = faultOf(demands);
  const wasSo =
    before &&
    isDeepStrictEqual(before.placement, demands.placement) &&
    faultOf(before) !== undefined;
  // Volumes that exist need their class no more.
  const classes = demands.classes
    .filter((name) => !before || (name !== undefined && !before.classes.includes(name)))
    .flatMap(
      (name) => classFault(where, name, inNamespace) ?? driverFault(where, name, inNamespace) ?? [],
    );
  return [
    ...(nodes ? [{ ...nodes, mayPass: nodesMayCome || wasSo === true || !others }] : []),
    ...classes.map((finding) => ({ ...finding, mayPass: !others || live !== undefined })),
  ];
}
