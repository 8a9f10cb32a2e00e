// The rules of the props that several constructs have.
import type { Namespaced, SecretKey } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { show } from '../../core/problem';
import { requestsOverLimits } from '../../core/quantity';
import { CHOICES, RULES, tolerationFaults } from '../../core/value-rules';
import type {
  Placement,
  ProbeTiming,
  Resources,
  Toleration,
  WorkloadSettings,
} from '../../upstream/kubernetes/pod-settings';
import { type Check, mapOf, notAllowed, required, type Shape, together } from './check-props';

export const ANY_MAP: Check = (given, at) =>
  isFields(given) ? [] : notAllowed(at, given, 'use a map');

export const NAME_RULES: Shape<Namespaced> = {
  name: required(RULES.objectName),
  namespace: required(RULES.namespace),
};

export const LABEL_RULES = mapOf(RULES.labelKey, RULES.labelValue);
export const ANNOTATION_RULES = mapOf(RULES.labelKey, RULES.string);
export const PARAMETER_RULES = mapOf(RULES.parameterName, RULES.string);

export const SECRET_KEY_RULES: Shape<SecretKey> = {
  secret: required(RULES.objectName),
  key: required(RULES.keyName),
};

export const ISSUER_RULES = { name: required(RULES.objectName), kind: CHOICES.issuerKind };
export const VOLUME_RULES = { size: required(RULES.size), storageClass: RULES.objectName };

const QUANTITY_RULES = { cpu: RULES.cpu, memory: RULES.size, 'ephemeral-storage': RULES.size };

export const RESOURCE_RULES = together<Resources>(
  { requests: QUANTITY_RULES, limits: QUANTITY_RULES },
  ({ requests, limits }) =>
    requestsOverLimits({ requests: { ...requests }, limits: { ...limits } }).map(
      ({ resource, request, fault }) => `the ${resource} request of ${show(request)} ${fault}`,
    ),
);

const TOLERATION_RULES = together<Toleration>(
  {
    key: RULES.labelKey,
    operator: CHOICES.tolerationOperator,
    value: RULES.labelValue,
    effect: CHOICES.taintEffect,
    tolerationSeconds: RULES.tolerationSeconds,
  },
  tolerationFaults,
);

export const PLACEMENT_RULES: Shape<Placement> = {
  nodeSelector: LABEL_RULES,
  nodes: together<readonly string[]>([RULES.objectName], (nodes) =>
    nodes.length > 0 ? [] : ['an empty list allows no node; name one, or leave it out'],
  ),
  tolerations: [TOLERATION_RULES],
  priorityClassName: RULES.objectName,
};

export const SPREAD_RULES = { spread: CHOICES.spread, zones: RULES.flag };

export const PROBE_RULES: Shape<ProbeTiming> = {
  initialDelaySeconds: RULES.probeDelay,
  periodSeconds: RULES.probeSeconds,
  timeoutSeconds: RULES.probeSeconds,
  failureThreshold: RULES.probeFailures,
};

export const POD_RULES: Shape<Omit<WorkloadSettings, 'probes'>> = {
  image: RULES.image,
  imagePull: { policy: CHOICES.pullPolicy, secrets: [RULES.objectName] },
  resources: RESOURCE_RULES,
  placement: PLACEMENT_RULES,
};

export const WORKLOAD_RULES: Shape<WorkloadSettings> = {
  ...POD_RULES,
  probes: { startup: PROBE_RULES, readiness: PROBE_RULES, liveness: PROBE_RULES },
};
