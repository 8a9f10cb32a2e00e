// Flux and Argo CD: unless held, they bring back whatever their tree has and the cluster lacks.
import { merge } from '../../../core/merge';
import { ApiError } from '../../../operations/kubernetes/api';
import type { Stored } from './api-server';
import { Controller } from './controller';

export type Tool = 'flux' | 'helm' | 'argo';

const SKIP = 'argocd.argoproj.io/skip-reconcile';

const SET = { name: 'fleet', namespace: 'argocd' };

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

export class GitOps extends Controller {
  private tool?: Tool;
  private tree: readonly Stored[] = [];

  /** Puts the objects under the tool, as if it had applied them. */
  manage(tool: Tool, objects: readonly Stored[]): void {
    const { api } = this.k8s;
    const { reconciler, stamp } = TOOLS[tool];
    if (!api.find(reconciler)) api.create(reconciler);
    for (const object of objects) if (api.find(object)) api.patch(object, { metadata: stamp });
    this.tool = tool;
    this.tree = objects.map((object) => merge(object, { metadata: stamp }));
  }

  /** Gives the Application to an ApplicationSet, which strips the annotations that it is not told to keep. */
  generateFrom(fields: Stored): void {
    const { api } = this.k8s;
    const set = { apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', metadata: SET };
    const { uid } = api.create(merge(set, fields)).metadata;
    const ownerReferences = [{ kind: set.kind, name: SET.name, uid }];
    api.patch(TOOLS.argo.reconciler, { metadata: { ownerReferences } });
  }

  suspendAsOwner(): void {
    const { reconciler, suspension } = TOOLS[this.tool!];
    this.k8s.api.patch(reconciler, suspension);
  }

  /** Nothing when no tool applies the database. */
  isHeld(): boolean | undefined {
    const live = this.tool && this.k8s.api.find(TOOLS[this.tool].reconciler);
    return live && (live.spec.suspend === true || live.metadata.annotations?.[SKIP] === 'true');
  }

  override reconcile(): void {
    const { api } = this.k8s;
    const set = api.get('ApplicationSet', SET.name, SET.namespace);
    if (set && this.isHeld() && !set.spec?.preservedFields?.annotations?.includes(SKIP))
      api.patch(TOOLS.argo.reconciler, { metadata: { annotations: { [SKIP]: null } } });
    if (this.isHeld() !== false) return;
    try {
      for (const object of this.tree) if (!api.find(object)) api.create(object);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
}
