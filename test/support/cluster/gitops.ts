// Flux and Argo CD: unless held, they bring back whatever their tree has and the cluster lacks.
import { merge } from '../../../constructs/merge';
import { ApiError } from '../../../operations/cluster/api';
import type { Stored } from './api-server';
import type { World } from './postgres/cloudnative-pg';

export type Tool = 'flux' | 'helm' | 'argo';

const SKIP = 'argocd.argoproj.io/skip-reconcile';

function flux(group: string, version: string, kind: string) {
  return {
    reconciler: {
      apiVersion: `${group}/${version}`,
      kind,
      metadata: { name: 'orders', namespace: 'flux-system' },
      spec: { path: './prod/orders', sourceRef: { kind: 'GitRepository', name: 'fleet' } },
    },
    stamp: { labels: { [`${group}/name`]: 'orders', [`${group}/namespace`]: 'flux-system' } },
    suspension: { spec: { suspend: true } },
  };
}

const TOOLS = {
  flux: flux('kustomize.toolkit.fluxcd.io', 'v1', 'Kustomization'),
  helm: flux('helm.toolkit.fluxcd.io', 'v2', 'HelmRelease'),
  argo: {
    reconciler: {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: 'orders', namespace: 'argocd' },
      spec: { source: { path: 'prod/orders', targetRevision: 'main' } },
    },
    stamp: { annotations: { 'argocd.argoproj.io/tracking-id': 'orders:/Service:shop/orders' } },
    suspension: { metadata: { annotations: { [SKIP]: 'true' } } },
  },
};

export interface Gitops {
  readonly tool: Tool;
  readonly tree: readonly Stored[];
}

/** Puts the objects under the tool, as if it had applied them. */
export function manageWith(world: World, tool: Tool, objects: readonly Stored[]): void {
  const { reconciler, stamp } = TOOLS[tool];
  if (!world.api.find(reconciler)) world.api.create(reconciler);
  for (const object of objects.filter((item) => world.api.find(item)))
    world.api.patch(object, { metadata: stamp });
  world.gitops = { tool, tree: objects.map((object) => merge(object, { metadata: stamp })) };
}

export function suspendAsOwner({ api, gitops }: World): void {
  const { reconciler, suspension } = TOOLS[gitops!.tool];
  api.patch(reconciler, suspension);
}

/** Nothing when no tool applies the database. */
export function isHeld({ api, gitops }: World): boolean | undefined {
  const live = gitops && api.find(TOOLS[gitops.tool].reconciler);
  return live && (live.spec.suspend === true || live.metadata.annotations?.[SKIP] === 'true');
}

export function applyTree(world: World): void {
  if (isHeld(world) !== false) return;
  try {
    for (const object of world.gitops!.tree) if (!world.api.find(object)) world.api.create(object);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
}
