import { JsonPatch } from 'cdk8s';
import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { podFields, pullPolicy } from '../../upstream/kubernetes/pod-spec';

/** The objects of a bundle that a patch changes. */
export interface PatchTarget {
  readonly kind: string;
  /** @default every object of the kind, of which there may be none */
  readonly name?: string;
}

/** Either fields to merge in, or values to set by JSON pointer (a final `-` appends to a list). */
export type BundlePatch =
  | { readonly target: PatchTarget; readonly merge: Fields }
  | { readonly target: PatchTarget; readonly set: Fields };

/** A file that upstream publishes, and the patches to apply to its objects. */
export interface BundleReference {
  readonly url: string;
  /** Where the same file lies inside a mirror folder. */
  readonly mirrorPath: string;
  readonly patches: readonly BundlePatch[];
}

/**
 * A file that upstream publishes, and our changes to it. It adds no object to the chart: hand
 * `reference` to kustomize, or download the file and pass its objects to `patchBundle`.
 */
export class UpstreamBundle extends Construct {
  constructor(
    scope: Construct,
    id: string,
    readonly reference: BundleReference,
  ) {
    super(scope, id);
  }
}

export function bundlesIn(scope: Construct): BundleReference[] {
  return scope.node
    .findAll()
    .filter((construct) => construct instanceof UpstreamBundle)
    .map((bundle) => bundle.reference);
}

function applyPatch(object: Manifest, patch: BundlePatch): Manifest {
  if ('merge' in patch) return merge(object, patch.merge, 'patch-first');
  const additions = Object.entries(patch.set).map(([path, value]) => JsonPatch.add(path, value));
  return JsonPatch.apply(structuredClone(object), ...additions) as Manifest;
}

export function patchBundle(bundle: BundleReference, objects: readonly Manifest[]): Manifest[] {
  let patched = [...objects];
  for (const patch of bundle.patches) {
    const { kind, name } = patch.target;
    if (name === undefined) {
      patched = patched.map((item) => (item.kind === kind ? applyPatch(item, patch) : item));
      continue;
    }
    const index = patched.findIndex((item) => item.kind === kind && item.metadata.name === name);
    const object = patched[index];
    if (!object) {
      throw new Error(
        `${bundle.url}: holds no ${kind} named ${name} to adjust; check the version and overrides`,
      );
    }
    patched[index] = applyPatch(object, patch);
  }
  return patched;
}

/** How to keep a GitOps tool from pruning what a bundle installs. */
export interface KeptBundleProps {
  /** For its CRDs and namespaces, whose deletion takes all that is in them. @default none */
  readonly keepAnnotations?: Labels;
}

export function keepPatches({ keepAnnotations: annotations }: KeptBundleProps): BundlePatch[] {
  if (!annotations) return [];
  return [KINDS.crd, KINDS.namespace].map(({ kind }) => ({
    target: { kind },
    merge: { metadata: { annotations } },
  }));
}

/** The patch that gives a Deployment of a bundle the typed settings. */
export function deploymentPatch(
  deployment: string,
  container: Fields & { readonly name: string },
  settings: WorkloadSettings,
): BundlePatch {
  const adjusted = {
    ...container,
    imagePullPolicy: pullPolicy(settings.imagePull),
    resources: settings.resources,
    startupProbe: settings.probes?.startup,
    readinessProbe: settings.probes?.readiness,
    livenessProbe: settings.probes?.liveness,
  };
  const spec = { ...podFields(settings), containers: [adjusted] };
  return {
    target: { kind: 'Deployment', name: deployment },
    // The round trip drops the settings that were not given.
    merge: JSON.parse(JSON.stringify({ spec: { template: { spec } } })) as Fields,
  };
}
