import type { Labels } from '../../core/manifest';

/** A container's `imagePullPolicy`. */
export type PullPolicy = 'Always' | 'IfNotPresent' | 'Never';

/** When the kubelet pulls an image, and with which credentials. */
export interface ImagePull {
  /** @default 'IfNotPresent' */
  readonly policy?: PullPolicy;
  /** Names of pull Secrets in the pod's namespace. @default none */
  readonly secrets?: readonly string[];
}

/** Amounts as Kubernetes writes them, such as `250m` and `512Mi`. */
export interface Quantities {
  /** @default not set */
  readonly cpu?: string;
  /** @default not set */
  readonly memory?: string;
  /** @default not set */
  readonly 'ephemeral-storage'?: string;
}

/** They replace a construct's default whole, and are not merged with it. */
export interface Resources {
  /** @default the limits, if there are any */
  readonly requests?: Quantities;
  /** @default none */
  readonly limits?: Quantities;
}

/** Lets pods run on nodes with a matching taint. */
export interface Toleration {
  /** @default every key, which needs `Exists` */
  readonly key?: string;
  /** @default 'Equal' */
  readonly operator?: 'Exists' | 'Equal';
  /** @default '' */
  readonly value?: string;
  /** @default every effect */
  readonly effect?: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
  /** How long a pod stays after a `NoExecute` taint. @default no limit */
  readonly tolerationSeconds?: number;
}

/** Which nodes may run the pods, and at what priority. */
export interface Placement {
  /** @default none */
  readonly nodeSelector?: Labels;
  /** Host names of the only nodes that may run the pods. @default any node */
  readonly nodes?: readonly string[];
  /** @default none */
  readonly tolerations?: readonly Toleration[];
  /** @default none */
  readonly priorityClassName?: string;
}

/** What is left out keeps the construct's value, or else Kubernetes'. */
export interface ProbeTiming {
  /** @default the construct's, or 0 */
  readonly initialDelaySeconds?: number;
  /** @default the construct's, or 10 */
  readonly periodSeconds?: number;
  /** @default the construct's, or 1 */
  readonly timeoutSeconds?: number;
  /** @default the construct's, or 3 */
  readonly failureThreshold?: number;
}

/** When each probe runs. What it tests cannot be changed. */
export interface ProbeTimings {
  /** @default the construct's, if it has that probe */
  readonly startup?: ProbeTiming;
  /** @default the construct's, if it has that probe */
  readonly readiness?: ProbeTiming;
  /** @default the construct's, if it has that probe */
  readonly liveness?: ProbeTiming;
}

/** What can be set on any Deployment that we install. */
export interface WorkloadSettings {
  /** @default upstream's, at the construct's version */
  readonly image?: string;
  /** @default if not present, with no Secrets */
  readonly imagePull?: ImagePull;
  /** @default small requests, or upstream's for a bundle */
  readonly resources?: Resources;
  /** @default any node */
  readonly placement?: Placement;
  /** @default the construct's own */
  readonly probes?: ProbeTimings;
}
