import type { Namespaced } from '../../core/manifest';
import { replicaNames } from '../../core/names';
import type { Alert } from './alerts';

export interface ReplicaAlertSettings extends Namespaced {
  readonly overdueSeconds: number;
  /** Only one success is expected, as for a replica of one fixed backup. @default false */
  readonly once?: boolean;
}

/** They need no exporter but kube-state-metrics: each report recreates its ConfigMap. */
export function replicaAlerts(settings: ReplicaAlertSettings): Alert[] {
  const { name, namespace, overdueSeconds } = settings;
  const created = (configMap: string): string =>
    `max(kube_configmap_created{namespace="${namespace}",configmap="${configMap}"})`;
  const success = created(replicaNames.lastReport(name, 'success'));
  const failure = created(replicaNames.lastReport(name, 'failure'));
  const declared = created(replicaNames.plan(name));
  const since = `${declared} unless ${success}`;
  const hours = Number((overdueSeconds / 3600).toFixed(2));
  return [
    {
      name: 'ReplicaRestoreFailed',
      severity: 'warning',
      minutes: 1,
      summary:
        `The last restore for ${namespace}/${name} failed; ` +
        `the ConfigMap ${replicaNames.lastReport(name, 'failure')} has the reason`,
      expr: `${failure} unless (${success} >= ${failure})`,
    },
    {
      name: 'ReplicaOverdue',
      severity: 'warning',
      minutes: 5,
      summary: `No backup was restored and verified for ${namespace}/${name} in ${hours} h`,
      expr: `time() - (${settings.once ? since : `${success} or ${declared}`}) > ${overdueSeconds}`,
    },
  ];
}
