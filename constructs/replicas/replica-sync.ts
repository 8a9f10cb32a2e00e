import { Construct } from 'constructs';
import { apiGroup, KINDS, type Namespaced } from '../../core/manifest';
import { LABELS, replicaNames, stableNames } from '../../core/names';
import { type AgentSchedule, emitAgentCronJob } from '../base/agent-cron-job';
import { emit } from '../base/emit';
import { grant, only, rule } from '../base/rbac';

const CNPG = apiGroup(KINDS.cluster);

export interface ReplicaSyncProps extends AgentSchedule {
  readonly account: Namespaced;
  readonly job: object;
  /** For the URLs that get reports. */
  readonly secrets: { readonly namespace: string; readonly names: readonly string[] };
  /** Where the databases are whose Backups tell of news. */
  readonly writerNamespaces: readonly string[];
  /** Those of the databases in its own namespace. */
  readonly expiresSnapshots?: boolean;
  readonly deadlineSeconds: number;
}

export const expiryRole = (account: string): string => `${account}-expiry`;

/** What the CronJob may do beside one replica. Copies, dumps and pods have no names known in advance. */
export function grantSync(
  scope: Construct,
  { name, namespace }: Namespaced,
  to: Namespaced,
  { drilled, hasSnapshots }: { readonly drilled?: string; readonly hasSnapshots?: boolean } = {},
): void {
  const drills = drilled
    ? [stableNames.lastDrill(drilled), stableNames.objectiveMissed(drilled)]
    : [];
  const reports = (['success', 'failure'] as const).map((outcome) =>
    replicaNames.lastReport(name, outcome),
  );
  const secrets = [replicaNames.secret(name), stableNames.caSecret(name)];
  const labels = { [LABELS.replica]: name };
  grant(scope, { name: replicaNames.syncRole(name), namespace, labels }, to, [
    rule(CNPG, ['clusters'], ['list', 'create', 'patch', 'delete']),
    rule('', ['pods'], ['get', 'list', 'create', 'delete']),
    rule('', ['persistentvolumeclaims'], ['get', 'list', 'create', 'patch', 'delete']),
    ...(hasSnapshots ? [rule(apiGroup(KINDS.volumeSnapshot), ['volumesnapshots'], ['list'])] : []),
    rule('', ['pods/exec'], ['create', 'get']),
    rule('', ['pods/log'], ['get']),
    rule('', ['configmaps'], ['create']),
    ...only([replicaNames.plan(name)], rule('', ['configmaps'], ['get'])),
    ...only([replicaNames.state(name)], rule('', ['configmaps'], ['get', 'patch'])),
    ...only(reports, rule('', ['configmaps'], ['get', 'delete'])),
    ...only(drills, rule('', ['configmaps'], ['get', 'patch', 'delete'])),
    ...only(secrets, rule('', ['secrets'], ['get'])),
    ...only([name], rule('', ['serviceaccounts'], ['get'])),
  ]);
}

/** Advances replicas unattended. It reaches each through `grantSync`, and has no ClusterRole. */
export class ReplicaSync extends Construct {
  constructor(scope: Construct, id: string, props: ReplicaSyncProps) {
    super(scope, id);
    const { account, secrets } = props;
    const labels = { 'app.kubernetes.io/name': account.name };
    const metadata = { ...account, labels };
    emit(this, KINDS.serviceAccount, metadata);
    const rules = only(secrets.names, rule('', ['secrets'], ['get']));
    const isBeside = secrets.namespace === account.namespace;
    const name = isBeside ? account.name : `${account.name}-${account.namespace}`;
    if (rules.length > 0)
      grant(this, { name, namespace: secrets.namespace, labels }, account, rules);
    for (const namespace of props.writerNamespaces) {
      const role = { name: `${account.name}-backups`, namespace, labels };
      grant(this, role, account, [rule(CNPG, ['backups'], ['list'])]);
    }
    if (props.expiresSnapshots) {
      // A snapshot goes with its Backup, so it may delete none that is not a Backup's.
      grant(this, { ...metadata, name: expiryRole(account.name) }, account, [
        rule(CNPG, ['backups'], ['list', 'delete']),
        rule('', ['configmaps', 'persistentvolumeclaims'], ['list']),
      ]);
    }
    // The next run takes up what this one left, and each replica has a backoff of its own.
    emitAgentCronJob(this, metadata, { ...props, task: 'sync', retries: 0 });
  }
}
