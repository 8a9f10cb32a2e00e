import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { oneOf, RULES } from '../../core/value-rules';
import { checkProps, mapOf, required, type Shape } from '../base/check-props';
import { LABEL_RULES, NAME_RULES } from '../base/common-rules';
import { emit } from '../base/emit';

export const ALERT_NAMES = [
  'PostgresDown',
  'PostgresInstanceDown',
  'PostgresArchivingFailing',
  'PostgresArchivingBehind',
  'PostgresBackupMissing',
  'PostgresBackupOld',
  'PostgresBackupFailed',
  'PostgresObjectiveMissed',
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

/** The alerts that Keelson defines. */
export type AlertName = (typeof ALERT_NAMES)[number];

/** One alerting rule of Prometheus. */
export interface Alert {
  readonly name: AlertName;
  readonly severity: 'warning' | 'critical';
  readonly expr: string;
  /** How long the expression must hold. */
  readonly minutes: number;
  readonly summary: string;
}

/** The rules of a PrometheusRule, and its labels. */
export interface AlertsProps extends Namespaced {
  /** @default none */
  readonly labels?: Labels;
  readonly alerts: readonly Alert[];
  /** On every alert, beside `severity` and `namespace`. @default none */
  readonly alertLabels?: Labels;
}

const PROP_RULES: Shape<AlertsProps> = {
  ...NAME_RULES,
  labels: LABEL_RULES,
  alerts: required([
    {
      name: required(oneOf(...ALERT_NAMES)),
      severity: required(oneOf('warning', 'critical')),
      expr: required(RULES.text),
      minutes: required(RULES.zeroOrMore),
      summary: required(RULES.text),
    },
  ]),
  alertLabels: mapOf(RULES.alertLabel, RULES.line),
};

/** A PrometheusRule with one group, named `<namespace>/<name>`. */
export class Alerts extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: AlertsProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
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
