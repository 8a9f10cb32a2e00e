import type { Construct } from 'constructs';
import { RULES } from '../../core/value-rules';
import type {
  ImagePull,
  Placement,
  ProbeTiming,
  Resources,
} from '../../upstream/kubernetes/pod-settings';
import { checkProps, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, POD_RULES, PROBE_RULES } from '../base/common-rules';
import {
  type BundlePatch,
  deploymentPatch,
  keepPatches,
  type KeptBundleProps,
  UpstreamBundle,
} from '../base/upstream-bundle';

export const CERT_MANAGER_VERSION = '1.21.1';
export const CERT_MANAGER_NAMESPACE = 'cert-manager';

/** The programs of cert-manager, each with an image of its own. */
export type CertManagerPart = 'controller' | 'cainjector' | 'webhook' | 'acmesolver';

export function certManagerImage(part: CertManagerPart, version: string): string {
  return `quay.io/jetstack/cert-manager-${part}:v${version}`;
}

/** The release to install, and what to change in its Deployments. */
export interface CertManagerProps extends KeptBundleProps {
  /** @default '1.21.1' */
  readonly version?: string;
  /** @default upstream's images of that version */
  readonly images?: Partial<Record<CertManagerPart, string>>;
  /** @default if not present, with no Secrets */
  readonly imagePull?: ImagePull;
  /** For each of the three Deployments. @default none, as upstream */
  readonly resources?: Resources;
  /** @default upstream's */
  readonly placement?: Placement;
  /** Applied where upstream has that probe. @default upstream's */
  readonly probes?: {
    /** @default upstream's */
    readonly readiness?: ProbeTiming;
    /** @default upstream's */
    readonly liveness?: ProbeTiming;
  };
}

function addArgument(deployment: string, argument: string): BundlePatch {
  return {
    target: { kind: 'Deployment', name: deployment },
    set: { '/spec/template/spec/containers/0/args/-': argument },
  };
}

// GKE Autopilot denies the lock in kube-system, and the webhook then never gets its CA.
// Of two equal flags the later one wins.
function electLeaderAtHome(deployment: string): BundlePatch[] {
  return [
    addArgument(deployment, `--leader-election-namespace=${CERT_MANAGER_NAMESPACE}`),
    ...['Role', 'RoleBinding'].map((kind) => ({
      target: { kind, name: `${deployment}:leaderelection` },
      set: { '/metadata/namespace': CERT_MANAGER_NAMESPACE },
    })),
  ];
}

// AKS would add to the webhook's selector, and then own a field that every apply sets back.
const KEEP_SELECTOR: BundlePatch = {
  target: { kind: 'ValidatingWebhookConfiguration', name: 'cert-manager-webhook' },
  merge: { metadata: { annotations: { 'admissions.enforcer/disabled': 'true' } } },
};

const PROP_RULES: Shape<CertManagerProps> = {
  ...POD_RULES,
  keepAnnotations: ANNOTATION_RULES,
  version: RULES.release,
  images: {
    controller: RULES.image,
    cainjector: RULES.image,
    webhook: RULES.image,
    acmesolver: RULES.image,
  },
  probes: { readiness: PROBE_RULES, liveness: PROBE_RULES },
};

/** Upstream's install bundle, which lives in `cert-manager`. */
export class CertManager extends UpstreamBundle {
  readonly namespace = CERT_MANAGER_NAMESPACE;

  constructor(scope: Construct, id: string, props: CertManagerProps = {}) {
    checkProps(scope, id, props, PROP_RULES);
    const version = props.version ?? CERT_MANAGER_VERSION;
    const image = (part: CertManagerPart): string =>
      props.images?.[part] ?? certManagerImage(part, version);
    const adjust = (name: string, part: CertManagerPart, probes = {}): BundlePatch =>
      deploymentPatch(
        name,
        { name: `cert-manager-${part}`, image: image(part) },
        { ...props, probes },
      );
    const releases = 'https://github.com/cert-manager/cert-manager/releases/download';
    super(scope, id, {
      url: `${releases}/v${version}/cert-manager.yaml`,
      mirrorPath: `cert-manager/${version}/cert-manager.yaml`,
      patches: [
        adjust('cert-manager', 'controller', { liveness: props.probes?.liveness }),
        adjust('cert-manager-cainjector', 'cainjector'),
        adjust('cert-manager-webhook', 'webhook', props.probes),
        addArgument('cert-manager', `--acme-http01-solver-image=${image('acmesolver')}`),
        ...electLeaderAtHome('cert-manager'),
        ...electLeaderAtHome('cert-manager-cainjector'),
        KEEP_SELECTOR,
        ...keepPatches(props),
      ],
    });
  }
}
