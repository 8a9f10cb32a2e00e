import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { checkProps, NAME_RULES } from '../base/check-props';
import { emit } from '../base/emit';

export const ALERT_NAMES = [
  'PostgresDown',
  'PostgresInstanceDown',
  'PostgresArchivingFailing',
  'PostgresArchivingBehind',
  'PostgresBackupMissing',
  'PostgresBackupOld',
  'PostgresBackupFailed',
  'PostgresNoReplica',
  'PostgresReplicaMissing',
  'PostgresReplicationLag',
  'PostgresStandbyDisconnected',
  'PostgresInstancesShareNode',
  'PostgresConnectionsHigh',
  'PostgresConnectionsExhausted',
  'PostgresVolumeFilling',
  'PostgresVolumeFull',
  'PostgresSlotLagging',
  'PostgresWraparoundNear',
  'PostgresPoolerDown',
  'PostgresPoolerClientsWaiting',
  'PostgresOperatorDown',
  'ReplicaRestoreFailed',
  'ReplicaOverdue',
] as const;

export type AlertName = (typeof ALERT_NAMES)[number];

export interface Alert {
  readonly name: AlertName;
  readonly severity: 'warning' | 'critical';
  readonly expr: string;
  /** How long the expression must hold. */
  readonly minutes: number;
  readonly summary: string;
}

export interface AlertsProps extends Namespaced {
  readonly labels?: Labels;
  readonly alerts: readonly Alert[];
  /** On every alert, beside `severity` and `namespace`. */
  readonly alertLabels?: Labels;
}

export class Alerts extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: AlertsProps) {
    super(scope, id);
    checkProps(this, props, NAME_RULES);
    const { name, namespace, labels } = props;
    const rules = props.alerts.map(({ name: alert, expr, minutes, severity, summary }) => ({
      alert,
      expr,
      for: `${minutes}m`,
      labels: { severity, namespace, ...props.alertLabels },
      annotations: { summary },
    }));
    const spec = { groups: [{ name: `${namespace}/${name}`, rules }] };
    this.resource = emit(this, KINDS.prometheusRule, { name, namespace, labels }, { spec });
  }
}
