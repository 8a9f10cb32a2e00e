import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { PodSpec } from '../../upstream/kubernetes/objects';

/** The Secrets and keys without which a pod does not start. */
export function secretsUsedBy(spec: PodSpec, namespace: string): SecretRequest[] {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const references = [
    ...containers.flatMap(({ env = [] }) => env.map((item) => item.valueFrom?.secretKeyRef)),
    ...containers.flatMap(({ envFrom = [] }) => envFrom.map((item) => item.secretRef)),
    ...(spec.volumes ?? []).map(({ secret }) => secret && { ...secret, name: secret.secretName }),
  ];
  const keys = new Map<string, Set<string>>();
  for (const reference of references) {
    if (!reference?.name || reference.optional) continue;
    const wanted = keys.get(reference.name) ?? new Set();
    if ('key' in reference && typeof reference.key === 'string') wanted.add(reference.key);
    keys.set(reference.name, wanted);
  }
  return [...keys].map(([name, wanted]) => ({
    name,
    namespace,
    recipe: { kind: 'external', keys: [...wanted] },
  }));
}
