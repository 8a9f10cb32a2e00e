import type { Construct } from 'constructs';
import { RULES } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { checkProps, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, WORKLOAD_RULES } from '../base/common-rules';
import {
  deploymentPatch,
  keepPatches,
  type KeptBundleProps,
  UpstreamBundle,
} from '../base/upstream-bundle';

export const OPERATOR_VERSION = '1.30.2';
export const OPERATOR_NAMESPACE = 'cnpg-system';
const OPERATOR_DEPLOYMENT = 'cnpg-controller-manager';

export function operatorImage(version: string): string {
  return `ghcr.io/cloudnative-pg/cloudnative-pg:${version}`;
}

/** The release to install, and what to change in its Deployment. */
export interface CloudNativePgOperatorProps extends WorkloadSettings, KeptBundleProps {
  /** @default '1.30.2' */
  readonly version?: string;
}

const PROP_RULES: Shape<CloudNativePgOperatorProps> = {
  ...WORKLOAD_RULES,
  keepAnnotations: ANNOTATION_RULES,
  version: RULES.release,
};

/** Upstream's install bundle, which lives in `cnpg-system`. */
export class CloudNativePgOperator extends UpstreamBundle {
  readonly namespace = OPERATOR_NAMESPACE;

  constructor(scope: Construct, id: string, props: CloudNativePgOperatorProps = {}) {
    checkProps(scope, id, props, PROP_RULES);
    const version = props.version ?? OPERATOR_VERSION;
    const image = props.image ?? operatorImage(version);
    const file = `cnpg-${version}.yaml`;
    const repository = 'https://raw.githubusercontent.com/cloudnative-pg/cloudnative-pg';
    // Instances copy their manager out of the image that this variable names.
    const env = [{ name: 'OPERATOR_IMAGE_NAME', value: image }];
    super(scope, id, {
      url: `${repository}/v${version}/releases/${file}`,
      mirrorPath: `cloudnative-pg/${version}/${file}`,
      patches: [
        deploymentPatch(OPERATOR_DEPLOYMENT, { name: 'manager', image, env }, props),
        ...keepPatches(props),
      ],
    });
  }
}
