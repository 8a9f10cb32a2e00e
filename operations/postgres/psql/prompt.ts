import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS, type Labels } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { isHibernated } from '../../../upstream/cnpg/state';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { type LiveCluster, ref } from '../../kubernetes/api';
import { attach, type Streams } from '../../kubernetes/exec';
import { Failure } from '../../session/failure';
import type { LiveSession } from '../../session/live-session';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import { primaryOf } from '../cluster/pods';
import { isServing, servingCluster } from '../cluster/serving';
import { dataMajor } from '../cluster/upgrade-need';
import { withLocalFiles } from './local-files';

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
  const cluster = await api.get<Cluster>(ref(KINDS.cluster, name, plan.namespace));
  if (cluster?.metadata.labels?.[LABELS.database] === plan.name) return cluster;
  throw new Failure('NothingToDo', `${plan.name} has no Cluster named ${name}; check --cluster`);
}

/** The first major with the role `pg_read_all_data`. */
const HAS_READER = 14;

export function sessionSettings(
  plan: DatabasePlan,
  cluster: LiveCluster,
  superuser = false,
): Labels {
  // As the owner, so that what is created here can be used by the application.
  const usual = superuser ? 'postgres' : plan.owner.username;
  if (isServing(cluster)) return superuser ? {} : { role: usual };
  // What is written here would go into service with it. One SET lifts the default, so the role has
  // no right to write either. Without `row_security`, a policy is an error and hides no row.
  return {
    role: dataMajor(cluster) < HAS_READER ? usual : 'pg_read_all_data',
    default_transaction_read_only: 'on',
    row_security: 'off',
  };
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
  const settings = sessionSettings(plan, cluster, options.superuser);
  if (!isServing(cluster)) {
    session.progress(
      `${cluster.metadata.name} is not in service, so this session is read-only, as role ` +
        `${settings.role}. To read as another role, use SET ROLE.`,
    );
  }
  const flags = Object.entries(settings).map(
    ([name, value]) => `-c ${name}=${value.replace(/[\\ ]/g, '\\$&')}`,
  );
  const variables = [
    `PGDATABASE=${plan.database}`,
    `PGOPTIONS=${flags.join(' ')}`,
    'PSQL_HISTORY=/dev/null',
  ];
  const run = (command: readonly string[], on: Streams): Promise<boolean> =>
    attach(session.connection, primaryOf(cluster), POSTGRES_CONTAINER, command, on);
  const psql = await withLocalFiles(options.psqlArguments, (command, input) =>
    run(command, { ...streams, input, terminal: false }),
  );
  return run(['env', ...variables, ...psql], streams);
}
