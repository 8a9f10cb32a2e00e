// The fields of a pod that follow from its settings.
import type { Fields, Labels } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import type { ImagePull, Placement, PullPolicy, WorkloadSettings } from './pod-settings';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/** With `restrictedPod`, what the restricted pod security standard asks for. */
export const RESTRICTED_CONTAINER = {
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  readOnlyRootFilesystem: true,
} as const;

export function restrictedPod(user: number): Fields {
  return {
    runAsNonRoot: true,
    runAsUser: user,
    runAsGroup: user,
    fsGroup: user,
    seccompProfile: { type: 'RuntimeDefault' },
  };
}

export function onNodes(nodes: readonly string[]): Fields {
  const matchExpressions = [{ key: HOSTNAME_LABEL, operator: 'In', values: nodes }];
  return { nodeSelectorTerms: [{ matchExpressions }] };
}

export function nodeAffinity({ nodes }: Placement = {}): Fields | undefined {
  return nodes && { requiredDuringSchedulingIgnoredDuringExecution: onNodes(nodes) };
}

/** For a kind without `nodeSelector`. Expressions of one term must all hold, as its labels must. */
export function selectorAsAffinity({ nodeSelector = {}, nodes }: Placement = {}):
  Fields | undefined {
  const matchExpressions = [
    ...Object.entries(nodeSelector).map(([key, value]) => ({ key, values: [value] })),
    ...(nodes ? [{ key: HOSTNAME_LABEL, values: nodes }] : []),
  ].map((expression) => ({ ...expression, operator: 'In' }));
  if (matchExpressions.length === 0) return undefined;
  return {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
  };
}

/** The `topologySpreadConstraints` that balance these pods over zones. */
export function overZones(matchLabels: Labels, isRequired: boolean): Fields[] {
  const topologyKey = 'topology.kubernetes.io/zone';
  const whenUnsatisfiable = isRequired ? 'DoNotSchedule' : 'ScheduleAnyway';
  return [{ maxSkew: 1, topologyKey, whenUnsatisfiable, labelSelector: { matchLabels } }];
}

export function pullPolicy(pull?: ImagePull): PullPolicy {
  return pull?.policy ?? 'IfNotPresent';
}

export function pullSecrets(pull?: ImagePull): Fields[] | undefined {
  return unlessEmpty(pull?.secrets?.map((name) => ({ name })));
}

/** The pod-level fields that follow from placement and pull settings. */
export function podFields({ placement, imagePull }: WorkloadSettings): Fields {
  return {
    nodeSelector: placement?.nodeSelector,
    tolerations: placement?.tolerations,
    priorityClassName: placement?.priorityClassName,
    affinity: unlessEmpty({ nodeAffinity: nodeAffinity(placement) }),
    imagePullSecrets: pullSecrets(imagePull),
  };
}

/** Keeps the kubelet from expanding `$(NAME)`, or collapsing `$$`, in a value or an argument. */
export function literal(text: string): string {
  return /\$[($]/.test(text) ? text.replaceAll('$', () => '$$') : text;
}
