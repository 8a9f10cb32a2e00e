// What is added to a step's failure: the findings, and the pods, claims, events and logs.
import { isReady } from '../../health/common';
import { lastComplaint } from '../../upstream/cnpg/logs';
import type { Live } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { OutOfTime } from '../runtime/wait';
import { Failure } from '../session/failure';
import type { Session } from '../session/session';
import { everyFinding } from './assess';
import { distinct, formatFinding, oneLine } from './finding';
import { describeEvent, eventsOf } from './namespace-objects';
import { containersOf } from './pods';
import { redact } from './redact';
import { Sampler } from './samples';
import type { Workload } from './workload';

const MOST_EVENTS = 10;
const MOST_LOGGED_PODS = 3;
const LOG_LINES = 8;

async function logLines(sampler: Sampler, { pods, inNamespace }: Workload): Promise<string[]> {
  const lines: string[] = [];
  const unready = pods.filter((pod) => !isReady(pod) && pod.status?.phase !== 'Succeeded');
  for (const pod of (unready.length > 0 ? unready : pods).slice(-MOST_LOGGED_PODS)) {
    const started = containersOf(pod).filter(
      ({ state, restartCount }) => restartCount || state?.running || state?.terminated?.exitCode,
    );
    for (const { name } of started) {
      const log = (await sampler.readLog(pod, name, inNamespace)) ?? '(not read)';
      const words = log.trim().split('\n').slice(-LOG_LINES).map(lastComplaint).filter(Boolean);
      lines.push(...words.map((line) => `${pod.metadata.name}/${name}: ${line}`));
    }
  }
  return lines;
}

async function describeWorkload(sampler: Sampler, workload: Workload): Promise<string[]> {
  const { inNamespace, object, pods, claims } = workload;
  const section = (title: string, wasRead: unknown, lines: readonly string[]): string[] => {
    const shown = lines.length > 0 ? lines : [wasRead ? '(none)' : '(could not be read)'];
    const safe = shown.map((line) => `  ${oneLine(redact(line, inNamespace))}`);
    return [`${title} of ${object.metadata.name}:`, ...safe];
  };
  const podLines = pods.map(
    (pod) =>
      podTrouble(pod) ??
      `pod ${pod.metadata.name}: ${pod.status?.phase}, ${isReady(pod) ? 'ready' : 'not ready'}`,
  );
  const claimLines = claims.map(
    ({ metadata, spec, status }) =>
      `${metadata.name}: ${status?.phase}, ` +
      `${spec.resources?.requests?.storage} of class ${spec.storageClassName}`,
  );
  const events = eventsOf(inNamespace, object as Live, ...pods, ...claims).slice(-MOST_EVENTS);
  return [
    ...section('Pods', inNamespace.pods, podLines),
    ...section('Claims', inNamespace.claims, claimLines),
    ...section('Events', inNamespace.events, events.map(describeEvent)),
    ...section('Logs', inNamespace.pods, await logLines(sampler, workload)),
  ];
}

async function failureDetails(session: Session, workloads: readonly Workload[]): Promise<string[]> {
  const sampler = await new Sampler(session).sample(workloads);
  const findings = distinct(everyFinding(workloads, sampler));
  const lines = findings.filter(({ code }) => code !== 'NotReady').map(formatFinding);
  for (const workload of workloads) lines.push(...(await describeWorkload(sampler, workload)));
  return lines;
}

export async function withFailureDetails(
  session: Session,
  step: Promise<void>,
  read: () => Promise<Workload[]>,
): Promise<void> {
  try {
    await step;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!(error instanceof OutOfTime) && error.reason !== 'ClusterUnhealthy') throw error;
    // An error in reading the details must not hide the failure itself.
    const lines = await read()
      .then((workloads) => failureDetails(session, workloads))
      .catch(() => []);
    // The message, unlike the detail, may already say what clients see and what to run next.
    error.message = [error.message, ...lines].join('\n');
    throw error;
  }
}
