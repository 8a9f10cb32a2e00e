// What the pods have in common whose whole spec is ours.
import type { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type ObjectMeta } from '../../core/manifest';
import type { ImagePull, WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import {
  literal,
  podFields,
  pullPolicy,
  RESTRICTED_CONTAINER,
  restrictedPod,
} from '../../upstream/kubernetes/pod-spec';
import { emit } from './emit';
import { S3_KEYS } from './generated-secret';

export function baseContainer(name: string, image: string, pull?: ImagePull): Fields {
  return { name, image, imagePullPolicy: pullPolicy(pull), securityContext: RESTRICTED_CONTAINER };
}

export function basePod(settings: WorkloadSettings, user: number, account?: string): Fields {
  return {
    ...podFields(settings),
    serviceAccountName: account,
    securityContext: restrictedPod(user),
  };
}

export function literalVariables(values: Readonly<Record<string, string | undefined>>): Fields[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [{ name, value: literal(value) }],
  );
}

export function s3KeyVariables(secret: string): Fields[] {
  return Object.values(S3_KEYS).map((key) => ({
    name: key,
    valueFrom: { secretKeyRef: { name: secret, key } },
  }));
}

/** A Deployment that never runs two pods at once. Its labels are also its pod's, and its selector. */
export function emitSinglePod(
  scope: Construct,
  metadata: ObjectMeta & { readonly labels: Labels },
  pod: Fields,
  podAnnotations?: Labels,
): void {
  const { labels } = metadata;
  const spec = {
    replicas: 1,
    strategy: { type: 'Recreate' },
    selector: { matchLabels: labels },
    template: { metadata: { labels, annotations: podAnnotations }, spec: pod },
  };
  emit(scope, KINDS.deployment, metadata, { spec });
}
