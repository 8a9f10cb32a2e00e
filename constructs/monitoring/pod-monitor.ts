import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { LABEL_RULES, NAME_RULES } from '../base/common-rules';
import { emit } from '../base/emit';

/** Which pods to scrape, and which of their labels to keep. */
export interface PodMonitorProps extends Namespaced {
  /** @default none */
  readonly labels?: Labels;
  /** The pods to scrape, on their port named `metrics`. */
  readonly pods: Labels;
  /** Labels of the pod to copy onto its series. @default none */
  readonly targetLabels?: readonly string[];
}

/** What Prometheus calls a label that it copied from a pod. */
export function seriesLabel(podLabel: string): string {
  return podLabel.replace(/\W/g, '_');
}

const PROP_RULES: Shape<PodMonitorProps> = {
  ...NAME_RULES,
  labels: LABEL_RULES,
  pods: required(LABEL_RULES),
  targetLabels: [RULES.labelKey],
};

/** Has the Prometheus operator scrape pods of its namespace. */
export class PodMonitor extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PodMonitorProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, labels } = props;
    const spec = {
      selector: { matchLabels: props.pods },
      podTargetLabels: props.targetLabels,
      podMetricsEndpoints: [{ port: 'metrics' }],
    };
    this.resource = emit(this, KINDS.podMonitor, { name, namespace, labels }, { spec });
  }
}
