import type { Labels } from '../../core/manifest';

export type PullPolicy = 'Always' | 'IfNotPresent' | 'Never';

export interface ImagePull {
  /** @default 'IfNotPresent' */
  readonly policy?: PullPolicy;
  /** Names of pull Secrets in the pod's namespace. @default none */
  readonly secrets?: readonly string[];
}

export interface Quantities {
  readonly cpu?: string;
  readonly memory?: string;
  readonly 'ephemeral-storage'?: string;
}

export interface Resources {
  readonly requests?: Quantities;
  readonly limits?: Quantities;
}

export interface Toleration {
  readonly key?: string;
  readonly operator?: 'Exists' | 'Equal';
  readonly value?: string;
  readonly effect?: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
  readonly tolerationSeconds?: number;
}

export interface Placement {
  readonly nodeSelector?: Labels;
  /** Host names of the only nodes that may run the pods. @default any node */
  readonly nodes?: readonly string[];
  readonly tolerations?: readonly Toleration[];
  readonly priorityClassName?: string;
}

export interface ProbeTiming {
  readonly initialDelaySeconds?: number;
  readonly periodSeconds?: number;
  readonly timeoutSeconds?: number;
  readonly failureThreshold?: number;
}

export interface ProbeTimings {
  readonly startup?: ProbeTiming;
  readonly readiness?: ProbeTiming;
  readonly liveness?: ProbeTiming;
}

/** What can be set on any Deployment that we install. */
export interface WorkloadSettings {
  readonly image?: string;
  readonly imagePull?: ImagePull;
  readonly resources?: Resources;
  readonly placement?: Placement;
  readonly probes?: ProbeTimings;
}
