import { Construct } from 'constructs';
import { apiGroup, type Namespaced } from '../../core/manifest';
import { emit } from '../base/emit';

export const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
/** How a restore holds an Application. */
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';

export interface ArgoApplicationProps extends Namespaced {
  readonly project: string;
  readonly repoURL: string;
  readonly targetRevision: string;
  /** From the root of the repository. */
  readonly path: string;
  /** Leaves all that it applied when it is itself deleted. */
  readonly orphans: boolean;
  /** Its place among its parent's Applications. @default it is the parent */
  readonly wave?: number;
}

const HOLDS = {
  group: apiGroup(APPLICATION),
  kind: APPLICATION.kind,
  jsonPointers: [`/metadata/annotations/${SKIP_RECONCILE.replace('/', '~1')}`],
};

export class ArgoApplication extends Construct {
  constructor(scope: Construct, id: string, props: ArgoApplicationProps) {
    super(scope, id);
    const { name, namespace, project, repoURL, targetRevision, path, wave } = props;
    const isParent = wave === undefined;
    const metadata = {
      name,
      namespace,
      annotations: {
        // Left to compare locally, it knows no defaults, and may never call an object synced.
        'argocd.argoproj.io/compare-options': 'ServerSideDiff=true',
        ...(!isParent && { 'argocd.argoproj.io/sync-wave': String(wave) }),
      },
      finalizers: props.orphans ? undefined : ['resources-finalizer.argocd.argoproj.io'],
    };
    const spec = {
      project,
      source: { repoURL, targetRevision, path },
      destination: { server: 'https://kubernetes.default.svc' },
      ignoreDifferences: isParent ? [HOLDS] : undefined,
      syncPolicy: {
        automated: { prune: true, selfHeal: true },
        syncOptions: [
          // CloudNativePG's CRDs do not fit the annotation that client-side apply keeps.
          'ServerSideApply=true',
          // A tree that is refused must not first take away the serving Cluster's poolers.
          isParent ? 'RespectIgnoreDifferences=true' : 'PruneLast=true',
        ],
        // A webhook lags behind its Deployment, and Argo CD does not retry a failed commit later.
        retry: { limit: 10, backoff: { duration: '10s', factor: 2, maxDuration: '3m' } },
      },
    };
    emit(this, APPLICATION, metadata, { spec });
  }
}
