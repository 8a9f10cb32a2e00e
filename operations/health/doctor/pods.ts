// Why a patient's pods do not run.
import { lastComplaint } from '../../../upstream/cnpg/logs';
import type { Live } from '../../kubernetes/api';
import { condition, type ContainerStatus } from '../../kubernetes/live-objects';
import type { Pod } from '../../kubernetes/workloads';
import { secretsUsedBy } from '../../secrets/used-by';
import { distinct, type Finding } from './finding';
import { describeEvent, eventsOf } from './namespace-objects';
import { placementFault, placementOf } from './placement';
import { redact } from './redact';
import { unusableSecret } from './secrets';
import { claimFindings } from './storage';
import { about, type Patient, repairCommand } from './workload';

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

/** A pod that failed for good is history once its owner is well again. */
export function failedContainers({ pods, state }: Patient): [Live<Pod>, ContainerStatus][] {
  return pods
    .filter(({ status }) => state !== 'healthy' || status?.phase !== 'Failed')
    .flatMap((pod) =>
      containersOf(pod)
        .filter(exitOf)
        .map((container): [Live<Pod>, ContainerStatus] => [pod, container]),
    );
}

function imageFindings(patient: Patient, pod: Live<Pod>): Finding[] {
  const { name, namespace } = pod.metadata;
  const specs = [...(pod.spec.initContainers ?? []), ...pod.spec.containers];
  const imageOf = (container: ContainerStatus): string | undefined =>
    specs.find((item) => item.name === container.name)?.image;
  // The kubelet's own message soon gives way to one that only says "back-off".
  const refusal = eventsOf(patient.site, pod).findLast(({ message }) =>
    message?.startsWith('Failed to pull'),
  );
  return containersOf(pod)
    .filter(({ state }) => NOT_PULLED.test(state?.waiting?.reason ?? ''))
    .map((container) => ({
      code: 'ImageNotPulled',
      ...about(patient),
      cause: `the image ${imageOf(container)} cannot be pulled`,
      evidence: [`pod ${name}: ${refusal?.message ?? container.state?.waiting?.message}`],
      fix:
        `correct the image (see ${patient.path} and images.replace), push it, or name a pull ` +
        `Secret of namespace ${namespace} in images.pullSecrets; deleting the pod tries again`,
    }));
}

function podSecretFindings(patient: Patient, pod: Live<Pod>): Finding[] {
  const { name, namespace = '' } = pod.metadata;
  if (pod.status?.phase !== 'Pending') return [];
  const complaint = containersOf(pod)
    .map(({ state }) => state?.waiting)
    .find((waiting) => waiting?.reason === 'CreateContainerConfigError')?.message;
  const evidence = `pod ${name}: ${complaint ?? 'it cannot start without it'}`;
  const found = secretsUsedBy(pod.spec, namespace)
    .flatMap((use) => unusableSecret(patient, use, patient.site) ?? [])
    .map((finding) => ({ ...finding, evidence: [...finding.evidence, evidence] }));
  if (found.length > 0 || !complaint) return found;
  // The kubelet's word serves an account that may not read Secrets.
  const isSecret = !patient.site.secrets && /secret/i.test(complaint);
  return [
    {
      code: isSecret ? 'MissingSecret' : 'NotReady',
      ...about(patient),
      cause: 'a container cannot be set up',
      evidence: [evidence],
      fix: `provide what it asks for, or correct ${patient.path}`,
      mayPass: !isSecret,
    },
  ];
}

/** An unbound claim and an unplaced pod each wait for the other, so only the cause is named. */
function schedulingFindings(patient: Patient): Finding[] {
  const claims = claimFindings(patient);
  const unplaced = patient.pods.filter((pod) => condition(pod, 'PodScheduled')?.status === 'False');
  if (unplaced.length === 0) return claims;
  const certain = claims.filter(({ mayPass }) => !mayPass);
  const ofPods = unplaced.flatMap((pod): Finding[] => {
    const { site, wanted } = patient;
    const message = condition(pod, 'PodScheduled')?.message ?? '';
    const scaling = eventsOf(site, pod).filter(({ reason = '' }) => SCALING_UP.test(reason));
    const evidence = [
      `pod ${pod.metadata.name}: ${message}`,
      ...scaling.slice(-1).map(describeEvent),
    ];
    const mayPass = scaling.length > 0 || !site.events;
    // Too few nodes is no reason yet for a pod that still has one to go to.
    const count = /anti-affinity/.test(message) ? wanted : 1;
    const fault = placementFault(about(patient), placementOf(pod.spec), count, site.nodes);
    if (fault) return [{ ...fault, evidence: [...fault.evidence, ...evidence], mayPass }];
    if (certain.length > 0) return [];
    if (claims.length > 0 && /volume/i.test(message)) return claims;
    const cause = 'no node can take its pod';
    const fix = `free or add a node, or change the resources or placement of ${patient.path}`;
    return [{ code: 'Unschedulable', ...about(patient), cause, evidence, fix, mayPass }];
  });
  return [...certain, ...ofPods];
}

export function crashFindings(patient: Patient, logs: Logs): Finding[] {
  return failedContainers(patient)
    .slice(-1)
    .map(([pod, container]) => {
      const { name, namespace } = pod.metadata;
      const exit = exitOf(container) ?? '';
      const log = logs.get(logKey(pod, container.name));
      return {
        code: 'Crashing',
        ...about(patient),
        cause: `its container ${container.name} ${exit}`,
        evidence: [
          `pod ${name}, restarts: ${container.restartCount ?? 0}`,
          ...(log ? [`its log says "${lastComplaint(log)}"`] : []),
        ],
        fix: exit.includes('OOMKilled')
          ? `raise the memory in ${patient.path}.resources`
          : `read "kubectl -n ${namespace} logs ${name} -c ${container.name}"`,
        mayPass: true,
      };
    });
}

/** What keeps its pods from starting at all. */
export function startFindings(patient: Patient): Finding[] {
  const { pods, site, bootstrapping } = patient;
  const findings = distinct([
    ...pods.flatMap((pod) => imageFindings(patient, pod)),
    ...pods.flatMap((pod) => podSecretFindings(patient, pod)),
    ...schedulingFindings(patient),
  ]);
  // The first Job and its claim keep the settings that they were made with.
  const again = bootstrapping
    ? '. If you change the file, also run ' +
      repairCommand(patient, 'clear-bootstrap', bootstrapping)
    : '';
  return findings.map((finding) => ({
    ...finding,
    evidence: finding.evidence.map((line) => redact(line, site)),
    fix: finding.object === about(patient).object ? finding.fix + again : finding.fix,
  }));
}
