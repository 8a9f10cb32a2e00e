// Why a workload's pods do not run.
import { LABELS } from '../../core/names';
import { lastComplaint } from '../../upstream/cnpg/logs';
import { condition } from '../../upstream/kubernetes/conditions';
import type { ContainerStatus, Pod } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { secretsUsedBy } from '../secrets/used-by';
import { distinct, type Finding } from './finding';
import { describeEvent, eventsOf } from './namespace-objects';
import { placementFault, placementOf } from './placement';
import { redact } from './redact';
import { unusableSecret } from './secrets';
import { claimFindings } from './storage';
import { about, repairCommand, type Workload } from './workload';

const NOT_PULLED = /^(ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName)$/;
/** What Cluster Autoscaler and Karpenter say when a node is on its way. */
const SCALING_UP = /^(TriggeredScaleUp|Nominated)$/;

/** By `logKey`, with Secrets taken out. */
export type Logs = ReadonlyMap<string, string>;

export function logKey({ metadata }: Pod, container: string): string {
  return `${metadata.namespace}/${metadata.name}/${container}`;
}

export function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

function exitOf({ ready, state, lastState }: ContainerStatus): string | undefined {
  const { exitCode, reason = 'Error' } = state?.terminated ?? lastState?.terminated ?? {};
  return exitCode && !ready ? `exited with ${exitCode} (${reason})` : undefined;
}

/** A pod in phase Failed is ignored once its workload is healthy again. */
export function failedContainers({ pods, state }: Workload): [Live<Pod>, ContainerStatus][] {
  return pods
    .filter(({ status }) => state !== 'healthy' || status?.phase !== 'Failed')
    .flatMap((pod) =>
      containersOf(pod)
        .filter(exitOf)
        .map((container): [Live<Pod>, ContainerStatus] => [pod, container]),
    );
}

function imageFindings(workload: Workload, pod: Live<Pod>): Finding[] {
  const { name, namespace } = pod.metadata;
  const specs = [...(pod.spec.initContainers ?? []), ...pod.spec.containers];
  const imageOf = (container: ContainerStatus): string | undefined =>
    specs.find((item) => item.name === container.name)?.image;
  // The kubelet's own message soon gives way to one that only says "back-off".
  const refusal = eventsOf(workload.inNamespace, pod).findLast(({ message }) =>
    message?.startsWith('Failed to pull'),
  );
  return containersOf(pod)
    .filter(({ state }) => NOT_PULLED.test(state?.waiting?.reason ?? ''))
    .map((container) => ({
      code: 'ImageNotPulled',
      ...about(workload),
      cause: `the image ${imageOf(container)} cannot be pulled`,
      evidence: [`pod ${name}: ${refusal?.message ?? container.state?.waiting?.message}`],
      fix:
        `correct the image (see ${workload.path} and images.replace), push it, or name a pull ` +
        `Secret of namespace ${namespace} in images.pullSecrets; deleting the pod tries again`,
    }));
}

function podSecretFindings(workload: Workload, pod: Live<Pod>): Finding[] {
  const { name, namespace = '' } = pod.metadata;
  if (pod.status?.phase !== 'Pending') return [];
  const complaint = containersOf(pod)
    .map(({ state }) => state?.waiting)
    .find((waiting) => waiting?.reason === 'CreateContainerConfigError')?.message;
  const evidence = `pod ${name}: ${complaint ?? 'it cannot start without it'}`;
  const found = secretsUsedBy(pod.spec, namespace)
    .flatMap((use) => unusableSecret(workload, use, workload.inNamespace) ?? [])
    .map((finding) => ({ ...finding, evidence: [...finding.evidence, evidence] }));
  if (found.length > 0 || !complaint) return found;
  // The kubelet's message is the fallback for a user who may not read Secrets.
  const isSecret = !workload.inNamespace.secrets && /secret/i.test(complaint);
  return [
    {
      code: isSecret ? 'MissingSecret' : 'NotReady',
      ...about(workload),
      cause: 'a container cannot be set up',
      evidence: [evidence],
      fix: `provide what it asks for, or correct ${workload.path}`,
      mayPass: !isSecret,
    },
  ];
}

/** An unbound claim and an unplaced pod each wait for the other, so only the cause is named. */
function schedulingFindings(workload: Workload): Finding[] {
  const claims = claimFindings(workload);
  const unplaced = workload.pods.filter(
    (pod) => condition(pod, 'PodScheduled')?.status === 'False',
  );
  if (unplaced.length === 0) return claims;
  const certain = claims.filter(({ mayPass }) => !mayPass);
  const ofPods = unplaced.flatMap((pod): Finding[] => {
    const { inNamespace, wanted } = workload;
    const message = condition(pod, 'PodScheduled')?.message ?? '';
    const scaling = eventsOf(inNamespace, pod).filter(({ reason = '' }) => SCALING_UP.test(reason));
    const evidence = [
      `pod ${pod.metadata.name}: ${message}`,
      ...scaling.slice(-1).map(describeEvent),
    ];
    const mayPass = scaling.length > 0 || !inNamespace.events;
    // Too few nodes does not explain a pod for which one is still free.
    const count = /anti-affinity/.test(message) ? wanted : 1;
    const fault = placementFault(about(workload), placementOf(pod.spec), count, inNamespace.nodes);
    if (fault) return [{ ...fault, evidence: [...fault.evidence, ...evidence], mayPass }];
    if (certain.length > 0) return [];
    if (claims.length > 0 && /volume/i.test(message)) return claims;
    const cause = 'no node can take its pod';
    const fix = `free or add a node, or change the resources or placement of ${workload.path}`;
    return [{ code: 'Unschedulable', ...about(workload), cause, evidence, fix, mayPass }];
  });
  return [...certain, ...ofPods];
}

export function crashFinding(workload: Workload, logs: Logs): Finding | undefined {
  const last = failedContainers(workload).at(-1);
  if (!last) return undefined;
  const [pod, container] = last;
  const { name, namespace } = pod.metadata;
  const exit = exitOf(container) ?? '';
  const log = logs.get(logKey(pod, container.name));
  return {
    code: 'Crashing',
    ...about(workload),
    cause: `its container ${container.name} ${exit}`,
    evidence: [
      `pod ${name}, restarts: ${container.restartCount ?? 0}`,
      ...(log ? [`its log says "${lastComplaint(log)}"`] : []),
    ],
    fix: exit.includes('OOMKilled')
      ? `raise the memory in ${workload.path}.resources`
      : `read "kubectl -n ${namespace} logs ${name} -c ${container.name}"`,
    mayPass: true,
  };
}

/** What keeps its pods from starting at all. */
export function startFindings(workload: Workload): Finding[] {
  const { pods, inNamespace, cluster } = workload;
  const findings = distinct([
    ...pods.flatMap((pod) => imageFindings(workload, pod)),
    ...pods.flatMap((pod) => podSecretFindings(workload, pod)),
    ...schedulingFindings(workload),
  ]);
  // The first Job and its claim keep the settings that they were made with.
  const bootstrapping =
    !cluster?.status?.currentPrimary && cluster?.metadata.labels?.[LABELS.database];
  const again = bootstrapping
    ? '. If you change the file, also run ' +
      repairCommand(workload, 'clear-bootstrap', bootstrapping)
    : '';
  return findings.map((finding) => ({
    ...finding,
    evidence: finding.evidence.map((line) => redact(line, inNamespace)),
    fix: finding.object === about(workload).object ? finding.fix + again : finding.fix,
  }));
}
