import { APPLICATION, SKIP_RECONCILE } from '../../constructs/gitops/argo-application';
import type { Fields, Manifest, ObjectType } from '../../core/manifest';
import { APP_INSTANCE } from '../../upstream/cnpg/names';
import { type ClusterApi, type Live, ref } from '../kubernetes/api';

export interface Reconciler extends Manifest {
  readonly spec?: {
    readonly suspend?: boolean;
    readonly path?: string;
    readonly sourceRef?: {
      readonly kind: string;
      readonly name: string;
      readonly namespace?: string;
    };
    readonly source?: { readonly path?: string; readonly targetRevision?: string };
  };
}

interface GitRepository extends Manifest {
  readonly status?: { readonly artifact?: { readonly revision?: string } };
}

/** What a reconciler would apply if it ran now: the first of these revisions that Git knows. */
export interface GitSource {
  readonly revisions: readonly string[];
  readonly path: string;
}

interface Controller {
  readonly type: ObjectType;
  /** The reconciler that applied an object, going by what it stamped on it. */
  find(api: ClusterApi, applied: Manifest): Promise<Live<Reconciler> | undefined>;
  isHeld(reconciler: Reconciler): boolean;
  holding(held: boolean): Fields;
  source(api: ClusterApi, reconciler: Reconciler): Promise<GitSource | undefined>;
}

function flux(group: string, version: string, kind: string): Controller {
  const type = { apiVersion: `${group}/${version}`, kind };
  return {
    type,
    async find(api, { metadata: { labels = {} } }) {
      const name = labels[`${group}/name`];
      return name ? api.get(ref(type, name, labels[`${group}/namespace`])) : undefined;
    },
    isHeld: ({ spec }) => spec?.suspend === true,
    holding: (held) => ({ spec: { suspend: held || null } }),
    async source(api, { metadata, spec: { sourceRef, path = '.' } = {} }) {
      if (sourceRef?.kind !== 'GitRepository') return undefined;
      const repositoryType = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: sourceRef.kind };
      const at = ref(repositoryType, sourceRef.name, sourceRef.namespace ?? metadata.namespace);
      const revision = (await api.get<GitRepository>(at))?.status?.artifact?.revision;
      const commit = /[0-9a-f]{40,64}$/.exec(revision ?? '')?.[0];
      return commit ? { revisions: [commit], path } : undefined;
    },
  };
}

/** By the marks that only Argo CD writes. */
export function trackingApplication({ metadata }: Manifest): string | undefined {
  return (
    metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0] ??
    metadata.labels?.['argocd.argoproj.io/instance']
  );
}

const argo: Controller = {
  type: APPLICATION,
  async find(api, applied) {
    const tracked = trackingApplication(applied) ?? applied.metadata.labels?.[APP_INSTANCE];
    if (!tracked) return undefined;
    const applications = await api.list<Reconciler>(APPLICATION);
    return applications.find(({ metadata: { name, namespace } }) =>
      [name, `${namespace}_${name}`].includes(tracked),
    );
  },
  isHeld: ({ metadata }) => metadata.annotations?.[SKIP_RECONCILE] === 'true',
  // Unlike a change to its sync policy, a parent Application does not heal this away.
  holding: (held) => ({ metadata: { annotations: { [SKIP_RECONCILE]: held ? 'true' : null } } }),
  // A held Application reports no revision, so the clone's view of the remote stands in.
  async source(_api, { spec }) {
    if (!spec?.source) return undefined;
    const wanted = spec.source.targetRevision || 'HEAD';
    const pinned = /^[0-9a-f]{40}$/.test(wanted) ? [wanted] : [];
    return {
      revisions: [`refs/remotes/origin/${wanted}`, `refs/tags/${wanted}`, ...pinned],
      path: spec.source.path ?? '.',
    };
  },
};

export const CONTROLLERS: readonly Controller[] = [
  flux('kustomize.toolkit.fluxcd.io', 'v1', 'Kustomization'),
  flux('helm.toolkit.fluxcd.io', 'v2', 'HelmRelease'),
  argo,
];

/** Whether a reconciler's source renders the Cluster that is in service. */
export type MergeTest = (source: GitSource | undefined) => Promise<boolean>;
