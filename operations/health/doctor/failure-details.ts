// What is added to a step's failure: the findings, and the pods, claims, events and logs.
import { lastComplaint } from '../../../upstream/cnpg/logs';
import { isReady } from '../../../upstream/kubernetes/health';
import type { Live } from '../../kubernetes/api';
import { podTrouble } from '../../kubernetes/live-objects';
import { OutOfTime } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { assess, everyFinding } from './assess';
import { distinct, formatFinding, printable } from './finding';
import { describeEvent, eventsOf } from './namespace-objects';
import { containersOf } from './pods';
import { redact } from './redact';
import { Sampler } from './samples';
import type { Patient } from './workload';

const MOST_EVENTS = 10;
const MOST_LOGGED_PODS = 3;
const LOG_LINES = 8;

async function logLines(sampler: Sampler, { pods, site }: Patient): Promise<string[]> {
  const lines: string[] = [];
  const unwell = pods.filter((pod) => !isReady(pod) && pod.status?.phase !== 'Succeeded');
  for (const pod of (unwell.length > 0 ? unwell : pods).slice(-MOST_LOGGED_PODS)) {
    const started = containersOf(pod).filter(
      ({ state, restartCount }) => restartCount || state?.running || state?.terminated?.exitCode,
    );
    for (const { name } of started) {
      const log = (await sampler.readLog(pod, name, site))?.trim().split('\n') ?? ['(not read)'];
      const words = log.slice(-LOG_LINES).map(lastComplaint).filter(Boolean);
      lines.push(...words.map((line) => `${pod.metadata.name}/${name}: ${line}`));
    }
  }
  return lines;
}

async function scene(sampler: Sampler, patient: Patient): Promise<string[]> {
  const { site, object, pods, claims } = patient;
  const section = (title: string, wasRead: unknown, lines: readonly string[]): string[] => {
    const shown = lines.length > 0 ? lines : [wasRead ? '(none)' : '(could not be read)'];
    const safe = shown.map((line) => `  ${printable(redact(line, site))}`);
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
  const events = eventsOf(site, object as Live, ...pods, ...claims).slice(-MOST_EVENTS);
  return [
    ...section('Pods', site.pods, podLines),
    ...section('Claims', site.claims, claimLines),
    ...section('Events', site.events, events.map(describeEvent)),
    ...section('Logs', site.pods, await logLines(sampler, patient)),
  ];
}

async function account(session: Session, patients: readonly Patient[]): Promise<string[]> {
  const sampler = await new Sampler(session).sample(patients);
  const findings = distinct(patients.flatMap((patient) => everyFinding(assess(patient, sampler))));
  const lines = findings.filter(({ code }) => code !== 'NotReady').map(formatFinding);
  for (const patient of patients) lines.push(...(await scene(sampler, patient)));
  return lines;
}

export async function withAccount(
  session: Session,
  step: Promise<void>,
  read: () => Promise<Patient[]>,
): Promise<void> {
  try {
    await step;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!(error instanceof OutOfTime) && error.reason !== 'ClusterUnhealthy') throw error;
    // Whatever goes wrong in looking, the failure itself must get out.
    const lines = await read()
      .then((patients) => account(session, patients))
      .catch(() => []);
    // The message, unlike the detail, may already say what clients see and what to run next.
    error.message = [error.message, ...lines].join('\n');
    throw error;
  }
}
