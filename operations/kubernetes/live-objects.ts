// The fields of live objects that operations read.
import type { Labels, Manifest } from '../../core/manifest';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type { Live } from './api';

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export interface ClusterObject extends ClusterManifest {
  readonly status?: {
    readonly phase?: string;
    readonly phaseReason?: string;
    readonly readyInstances?: number;
    readonly currentPrimary?: string;
    readonly targetPrimary?: string;
    readonly tablespacesStatus?: readonly {
      readonly name: string;
      readonly state: string;
      readonly error?: string;
    }[];
    readonly certificates?: {
      readonly serverCASecret?: string;
      readonly replicationTLSSecret?: string;
    };
    readonly conditions?: readonly Condition[];
  };
}

export type LiveCluster = Live<ClusterObject>;

interface Termination {
  readonly exitCode: number;
  readonly reason?: string;
}

export interface ContainerStatus {
  readonly restartCount?: number;
  readonly name: string;
  readonly state?: {
    readonly running?: object;
    readonly waiting?: { readonly reason?: string; readonly message?: string };
    readonly terminated?: Termination;
  };
  readonly lastState?: { readonly terminated?: Termination };
  readonly ready?: boolean;
}

export interface PodObject extends Manifest {
  readonly spec: {
    readonly containers: readonly { readonly name: string; readonly image: string }[];
  };
  readonly status?: {
    readonly phase?: string;
    readonly podIP?: string;
    readonly conditions?: readonly Condition[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
    readonly containerStatuses?: readonly ContainerStatus[];
  };
}

export interface BackupObject extends Manifest {
  readonly spec: { readonly cluster: { readonly name: string } };
  readonly status?: {
    readonly phase?: string;
    readonly error?: string;
    readonly backupId?: string;
  };
}

export interface SecretObject extends Manifest {
  readonly type?: string;
  readonly data?: Labels;
}

export function condition(
  object: { readonly status?: { readonly conditions?: readonly Condition[] } },
  type: string,
): Condition | undefined {
  return object.status?.conditions?.find((item) => item.type === type);
}

export function secretValues(secret: SecretObject): Record<string, string> {
  const entries = Object.entries(secret.data ?? {});
  return Object.fromEntries(
    entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
  );
}

/** Why a pod is not running, if Kubernetes says. */
export function podTrouble(pod: PodObject): string | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const waiting = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting)
    .find((state) => state?.message);
  const scheduled = condition(pod, 'PodScheduled');
  const trouble =
    waiting?.message ?? (scheduled?.status === 'False' ? scheduled.message : undefined);
  return trouble && `pod ${pod.metadata.name}: ${trouble}`;
}

/** Whether a line of progress quotes `podTrouble`. */
export function quotesPodTrouble(status: string): boolean {
  return /: pod [-.\w]+: /.test(status);
}

export interface ClaimObject extends Manifest {
  readonly spec: { readonly volumeName?: string };
}

export interface VolumeObject extends Manifest {
  readonly spec: {
    readonly persistentVolumeReclaimPolicy: string;
    readonly storageClassName?: string;
    readonly capacity?: { readonly storage: string };
  };
  readonly status?: { readonly phase?: string };
}
