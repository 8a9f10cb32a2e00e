import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { checkProps, NAME_RULES } from '../base/check-props';
import { emit } from '../base/emit';

export interface PodMonitorProps extends Namespaced {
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

export class PodMonitor extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PodMonitorProps) {
    super(scope, id);
    checkProps(this, props, NAME_RULES);
    const { name, namespace, labels } = props;
    const spec = {
      selector: { matchLabels: props.pods },
      podTargetLabels: props.targetLabels,
      podMetricsEndpoints: [{ port: 'metrics' }],
    };
    this.resource = emit(this, KINDS.podMonitor, { name, namespace, labels }, { spec });
  }
}
