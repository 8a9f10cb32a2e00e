import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { PodSpec } from '../../upstream/kubernetes/objects';

interface Reference {
  readonly name?: string;
  readonly key?: string;
  readonly optional?: boolean;
}

function referencesIn(spec: PodSpec): Reference[] {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const volumes = spec.volumes ?? [];
  return [
    ...containers.flatMap(({ env = [] }) => env.map((item) => item.valueFrom?.secretKeyRef)),
    ...containers.flatMap(({ envFrom = [] }) => envFrom.map((item) => item.secretRef)),
    ...volumes.map(({ secret }) => secret && { ...secret, name: secret.secretName }),
    ...volumes.flatMap(({ projected }) => projected?.sources?.map(({ secret }) => secret)),
  ].filter((reference) => reference !== undefined);
}

export function secretNamesIn(spec: PodSpec): string[] {
  return referencesIn(spec).flatMap(({ name }) => name ?? []);
}

/** The Secrets and keys without which a pod does not start. */
export function secretsUsedBy(spec: PodSpec, namespace: string): SecretRequest[] {
  const keys = new Map<string, Set<string>>();
  for (const reference of referencesIn(spec)) {
    if (!reference.name || reference.optional) continue;
    const wanted = keys.get(reference.name) ?? new Set();
    if (reference.key !== undefined) wanted.add(reference.key);
    keys.set(reference.name, wanted);
  }
  return [...keys].map(([name, wanted]) => ({
    name,
    namespace,
    recipe: { kind: 'external', keys: [...wanted] },
  }));
}
