import type { Manifest } from '../../../core/manifest';

/** A Deployment or a ReplicaSet. */
export interface Workload extends Manifest {
  readonly spec: { readonly replicas?: number; readonly paused?: boolean };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly replicas?: number;
    readonly readyReplicas?: number;
  };
}
