import { APPLICATION, SKIP_RECONCILE } from '../../constructs/gitops/argo-application';
import { describeObject, type Fields, type Manifest, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { listAt } from '../../core/path';
import { APP_INSTANCE } from '../../upstream/cnpg/names';
import { ApiError, type ClusterApi, type Live, ref } from '../kubernetes/api';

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
    readonly syncPolicy?: {
      readonly automated?: { readonly prune?: boolean; readonly enabled?: boolean };
      readonly syncOptions?: readonly string[];
      readonly retry?: Fields;
    };
  };
  readonly operation?: Fields;
  readonly status?: { readonly operationState?: { readonly phase?: string } };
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
  /** What owns the reconciler and would write over a hold, and the fix. */
  undoesHold?(api: ClusterApi, reconciler: Live, hasDoneSo: boolean): Promise<string | undefined>;
  /** What else it needs, once the restore is merged, in order to apply that. */
  catchingUp?(reconciler: Reconciler): Fields;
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

const APPLICATION_SET = { ...APPLICATION, kind: 'ApplicationSet' };

/** An ApplicationSet writes over every annotation of its Applications that it is not told to keep. */
async function ownerUndoesHold(
  api: ClusterApi,
  { metadata }: Live,
  hasDoneSo: boolean,
): Promise<string | undefined> {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === APPLICATION_SET.kind);
  if (!owner?.name) return undefined;
  const at = ref(APPLICATION_SET, owner.name, metadata.namespace);
  const set = await api.get(at).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    // Unread, it is judged by whether the hold lasts.
    return hasDoneSo ? (at as Manifest) : undefined;
  });
  if (!set || listAt(set, 'spec.preservedFields.annotations').includes(SKIP_RECONCILE))
    return undefined;
  const fix = `add "${SKIP_RECONCILE}" to its spec.preservedFields.annotations`;
  if (hasDoneSo) return `${describeObject(set)} has resumed it; ${fix}`;
  if (set.metadata.annotations?.[ANNOTATIONS.preservesHold] === 'true') return undefined;
  return (
    `${describeObject(set)} would resume it at once; ${fix}. If Argo CD preserves that ` +
    `annotation globally, run "kubectl -n ${metadata.namespace} annotate applicationset ` +
    `${set.metadata.name} ${ANNOTATIONS.preservesHold}=true"`
  );
}

/** Once its retries are spent, Argo CD never syncs the same commit again by itself. */
function syncAgain({ spec, status, operation }: Reconciler): Fields {
  const { automated, syncOptions, retry } = spec?.syncPolicy ?? {};
  const hasFailed = ['Failed', 'Error'].includes(status?.operationState?.phase ?? '');
  if (!hasFailed || operation || !automated || automated.enabled === false) return {};
  const sync = { prune: automated.prune, syncOptions };
  return { operation: { initiatedBy: { username: 'keelson' }, sync, retry } };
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
  undoesHold: ownerUndoesHold,
  catchingUp: syncAgain,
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
