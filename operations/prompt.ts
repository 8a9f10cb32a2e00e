import type { DatabasePlan } from '../charts/rendering';
import { KINDS } from '../constructs/kinds';
import { LABELS } from '../constructs/names';
import { ref } from './cluster/api';
import { attach, type Streams } from './cluster/exec';
import type { ClusterObject, LiveCluster } from './cluster/live-objects';
import { Failure } from './failure';
import { isHibernated, primaryOf } from './health';
import type { LiveSession } from './open-session';
import { POSTGRES_CONTAINER } from './postgres/postgres';
import { servingCluster } from './serving';

export interface PromptOptions {
  /** @default the one in service */
  readonly cluster?: string;
  readonly superuser?: boolean;
  readonly psqlArguments: readonly string[];
}

async function namedCluster(
  { api }: LiveSession,
  plan: DatabasePlan,
  name: string,
): Promise<LiveCluster> {
  const cluster = await api.get<ClusterObject>(ref(KINDS.cluster, name, plan.namespace));
  if (cluster?.metadata.labels?.[LABELS.database] === plan.name) return cluster;
  throw new Failure('NothingToDo', `${plan.name} has no Cluster named ${name}; check --cluster`);
}

/** Runs psql on the primary. Resolves to whether it succeeded. */
export async function openPrompt(
  session: LiveSession,
  plan: DatabasePlan,
  options: PromptOptions,
  streams: Streams,
): Promise<boolean> {
  const cluster = options.cluster
    ? await namedCluster(session, plan, options.cluster)
    : await servingCluster(session, plan);
  if (isHibernated(cluster) || !cluster.status?.currentPrimary) {
    throw new Failure(
      'ClusterUnhealthy',
      `${cluster.metadata.name} has no running primary to connect to`,
    );
  }
  // As the owner, so that what is created here can be used by the application.
  const role = options.superuser ? '' : `-c role=${plan.owner.username.replace(/[\\ ]/g, '\\$&')}`;
  const variables = [`PGDATABASE=${plan.database}`, `PGOPTIONS=${role}`, 'PSQL_HISTORY=/dev/null'];
  const command = ['env', ...variables, 'psql', ...options.psqlArguments];
  return attach(session.connection, primaryOf(cluster), POSTGRES_CONTAINER, command, streams);
}
