// What a run reads from the cluster before it registers anything.
import * as pulumi from '@pulumi/pulumi';
import type { Rendering } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { openSession } from '../../operations/connect/open-session';
import { preflight } from '../../operations/doctor/preflight';
import { watchDeployments } from '../../operations/doctor/watch-deployments';
import {
  type ExistingObjects,
  refuseForeign,
} from '../../operations/pending-changes/foreign-objects';
import {
  type PendingChanges,
  pendingChanges,
} from '../../operations/pending-changes/pending-changes';
import { checkWorklist } from '../../operations/replicas/worklist-namespaces';
import { retrying } from '../../operations/runtime/wait';
import type { Session } from '../../operations/session/session';
import type { BundleReader } from '../../project/files/upstream-files';
import { reviewDeployed } from './review';

export type LiveFindings = PendingChanges & Partial<Pick<ExistingObjects, 'isMarked'>>;

export interface LiveCheckOptions {
  readonly readBundle: BundleReader;
  readonly kubeconfig?: string;
  /** The settings that are unknown in this preview. */
  readonly unknown: readonly string[];
  /** Other resources come first, and in a preview they have yet to do their part. */
  readonly hasDependencies: boolean;
}

const WATCH_MILLISECONDS = 30_000;

/** Nothing can cut short Pulumi's ten minutes of waiting for a Deployment, but we can say why. */
function warnOfStuckDeployments(session: Session, rendering: Rendering): void {
  const look = watchDeployments(session, rendering);
  const warn = async (): Promise<void> => {
    for (const warning of await look()) await pulumi.log.warn(warning);
  };
  // Commentary must neither keep the program alive nor fail it.
  setInterval(() => void warn().catch(() => undefined), WATCH_MILLISECONDS).unref();
}

/** With no cluster to ask, each Cluster that the settings keep is taken to exist. */
export function withoutCluster({ databases }: Rendering): LiveFindings {
  const kept = databases.flatMap(({ namespace, kept: names }) =>
    names.map((name) => ({ ...KINDS.cluster, metadata: { name, namespace } })),
  );
  return { notices: [], kept };
}

/** Throws, before anything has changed, if applying would lose data or cannot work. */
export async function checkLive(
  rendering: Rendering,
  { readBundle, kubeconfig, unknown, hasDependencies }: LiveCheckOptions,
): Promise<LiveFindings> {
  const { environment, databases, etcd } = rendering;
  const unchecked =
    `not known yet: ${unknown.join(', ')}. So this preview has not compared the settings with ` +
    'the cluster. "pulumi up" will, before it changes anything in this environment';
  if (unknown.includes('kubeconfig') || unknown.includes('target.context'))
    return { ...withoutCluster(rendering), notices: [unchecked] };

  const session = await openSession(environment.target.context, console.error, kubeconfig);
  const found = await pendingChanges(session, databases, etcd);
  if (unknown.length > 0) return { ...found, notices: [...found.notices, unchecked] };

  const isPreview = pulumi.runtime.isDryRun();
  const chosen = new pulumi.Config('keelson').get('preflight', { allowedValues: ['stop', 'warn'] });
  const { notices } = await retrying(session, () => checkWorklist(session, rendering));
  const reviewed = await reviewDeployed(session, rendering);
  const foreign = await refuseForeign(session, rendering, readBundle, chosen === 'warn');
  const warnings = await preflight(session, rendering, {
    readBundle,
    restoring: found.restoring,
    onlyWarn: chosen === 'warn' || (isPreview && hasDependencies),
  });
  if (!isPreview) warnOfStuckDeployments(session, rendering);
  return {
    ...found,
    isMarked: foreign.isMarked,
    notices: [...found.notices, ...notices, ...reviewed, ...foreign.warnings, ...warnings],
  };
}
