// The fields that a diagnosis reads, beyond those that operations do.
import type { Labels, Manifest } from '../../core/manifest';
import type { ClaimObject, Condition, PodObject, VolumeObject } from './live-objects';
import type { Selector } from './select';

export interface NodeTerms {
  readonly nodeSelectorTerms: readonly Pick<Selector, 'matchExpressions'>[];
}

export interface Affinity {
  readonly nodeAffinity?: { readonly requiredDuringSchedulingIgnoredDuringExecution?: NodeTerms };
  readonly podAntiAffinity?: {
    readonly requiredDuringSchedulingIgnoredDuringExecution?: readonly {
      readonly topologyKey: string;
    }[];
  };
}

interface SecretRef {
  readonly name: string;
  readonly key?: string;
  readonly optional?: boolean;
}

interface Container {
  readonly name: string;
  readonly image: string;
  readonly env?: readonly { readonly valueFrom?: { readonly secretKeyRef?: SecretRef } }[];
  readonly envFrom?: readonly { readonly secretRef?: SecretRef }[];
  readonly volumeMounts?: readonly { readonly name: string; readonly mountPath: string }[];
}

export interface PodSpec {
  readonly containers: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly nodeSelector?: Labels;
  readonly affinity?: Affinity;
  readonly volumes?: readonly {
    readonly name: string;
    readonly persistentVolumeClaim?: { readonly claimName: string };
    readonly secret?: { readonly secretName: string; readonly optional?: boolean };
    readonly projected?: {
      readonly sources: readonly { readonly secret?: { readonly name: string } }[];
    };
  }[];
}

export interface Pod extends PodObject {
  readonly spec: PodSpec;
}

export interface Deployment extends Manifest {
  readonly spec: {
    readonly replicas?: number;
    readonly selector: Selector;
    readonly template: { readonly metadata?: { readonly labels?: Labels }; readonly spec: PodSpec };
  };
  readonly status?: {
    readonly replicas?: number;
    readonly updatedReplicas?: number;
    readonly observedGeneration?: number;
    readonly availableReplicas?: number;
    readonly conditions?: readonly (Condition & { readonly lastUpdateTime?: string })[];
  };
}

export interface Claim extends ClaimObject {
  readonly spec: ClaimObject['spec'] & {
    readonly storageClassName?: string;
    readonly selector?: Selector;
    readonly resources?: { readonly requests?: { readonly storage?: string } };
  };
  readonly status?: { readonly phase?: string; readonly capacity?: { readonly storage?: string } };
}

export interface Volume extends VolumeObject {
  readonly spec: VolumeObject['spec'] & {
    readonly claimRef?: { readonly name: string; readonly namespace: string };
    readonly nodeAffinity?: { readonly required?: NodeTerms };
  };
}

export interface StorageClass extends Manifest {
  readonly provisioner: string;
  readonly allowVolumeExpansion?: boolean;
}

export interface Node extends Manifest {
  readonly spec?: { readonly providerID?: string };
}

export interface Event extends Manifest {
  readonly type?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTimestamp?: string;
  readonly involvedObject: { readonly kind: string; readonly name: string; readonly uid?: string };
}

export interface Service extends Manifest {
  readonly spec: { readonly selector?: Labels };
}

export interface Certificate extends Manifest {
  readonly spec: { readonly secretName: string };
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export interface Webhook {
  readonly name: string;
  readonly clientConfig: {
    readonly caBundle?: string;
    readonly service?: { readonly name: string; readonly namespace: string };
  };
  readonly namespaceSelector?: Selector;
  readonly rules?: readonly { readonly apiGroups?: readonly string[] }[];
}

export interface WebhookConfiguration extends Manifest {
  readonly webhooks?: readonly Webhook[];
}
