import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import type { BundlePatch, BundleReference } from '../../constructs/base/upstream-bundle';
import { ARGO_HEALTH_CHECKS } from '../../constructs/gitops/argo-health';
import { KINDS } from '../../core/manifest';
import { isFields, unlessEmpty } from '../../core/merge';
import type { Rendering, Unit } from '../plans/rendering';
import { FACTS_FILE, sideOf } from './side';

/** By path, with forward slashes, below the environment's folder. */
export type Files = Map<string, string>;

/** A patch for `argocd-cm`, which is not ours to apply. */
const ARGO_HEALTH_FILE = 'argocd-cm.patch.yaml';

const KUSTOMIZATION = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization' };
const HEADER = '# Written by keelson synth. Edit the environment file instead.\n';

// js-yaml quotes the text that a type of its schema would claim. Its own types miss some of
// YAML 1.1, which Kubernetes reads: `1_000`, `0X1F` and `2026-1-2` among them.
const LOOKALIKE = /^[-+_]*(0_*[box][\da-f_]*|[\d_.:]*(e[-+_\d]*)?)$|^\d{4}-\d\d?-\d\d?($|[t\s])/i;
const schema = DEFAULT_SCHEMA.extend({
  implicit: [
    new Type('!lookalike', { kind: 'scalar', resolve: (text: string) => LOOKALIKE.test(text) }),
  ],
});

function yaml(value: unknown): string {
  return dump(value, { schema, sortKeys: true, lineWidth: -1, noRefs: true, skipInvalid: true });
}

/** With sorted keys, since patches keep the order of the environment file's. */
function stableJson(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isFields(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  return `${JSON.stringify(value, sorted, 2)}\n`;
}

function kustomizePatch(patch: BundlePatch): unknown {
  // The target decides what is patched, but a patch must bear some name.
  const { kind, name = 'any' } = patch.target;
  // Kustomize merges lists by name only when it knows the type, hence the true version.
  const apiVersion = kind === KINDS.deployment.kind ? KINDS.deployment.apiVersion : 'v1';
  const metadata = 'merge' in patch && isFields(patch.merge.metadata) ? patch.merge.metadata : {};
  const body =
    'merge' in patch
      ? { apiVersion, kind, ...patch.merge, metadata: { ...metadata, name } }
      : Object.entries(patch.set).map(([path, value]) => ({ op: 'add', path, value }));
  return { target: patch.target, patch: yaml(body) };
}

function unitFiles(unit: Unit, mirrored?: (bundle: BundleReference) => string): Files {
  const files: Files = new Map();
  const resources = unit.bundles.map((bundle) => {
    if (!mirrored) return bundle.url;
    // Kustomize reads no file outside its folder, so a mirrored one is copied in as it is.
    const copy = `upstream/${bundle.mirrorPath.split('/').at(-1)}`;
    files.set(copy, mirrored(bundle));
    return copy;
  });
  if (unit.objects.length > 0) {
    files.set('objects.yaml', HEADER + unit.objects.map(yaml).join('---\n'));
    resources.push('objects.yaml');
  }
  const patches = unlessEmpty(unit.bundles.flatMap((bundle) => bundle.patches.map(kustomizePatch)));
  return files.set('kustomization.yaml', HEADER + yaml({ ...KUSTOMIZATION, resources, patches }));
}

/** One folder per unit, and a kustomization that lists them in the order to apply them in. */
export function gitopsTree(
  rendering: Rendering,
  mirrored?: (bundle: BundleReference) => string,
): Files {
  const { environment, units, reconcilers } = rendering;
  const files: Files = new Map([[FACTS_FILE, stableJson(sideOf(rendering).facts)]]);
  for (const unit of [...units, ...reconcilers]) {
    for (const [path, text] of unitFiles(unit, mirrored)) files.set(`${unit.name}/${path}`, text);
  }
  if (environment.gitops?.kind === 'argocd') {
    files.set(ARGO_HEALTH_FILE, HEADER + yaml({ data: ARGO_HEALTH_CHECKS }));
  }
  const resources = units.map(({ name }) => name);
  return files.set('kustomization.yaml', HEADER + yaml({ ...KUSTOMIZATION, resources }));
}
