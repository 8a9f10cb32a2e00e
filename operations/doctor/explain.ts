// Makes a step's waits report what blocks them. A wait that nothing blocks costs no API call.
import type { AwaitedDeployment } from '../runtime/available';
import type { Pending, Waiter } from '../runtime/wait';
import { Failure } from '../session/failure';
import { isEtcd, type Plan } from '../session/plan';
import type { Session } from '../session/session';
import { everyFinding, NO_SAMPLES } from './assess';
import { withFailureDetails } from './failure-details';
import { type Code, type Finding, formatFinding, identityOf } from './finding';
import { POD_PARTS, readNamespace } from './namespace-objects';
import { databaseWorkloads } from './unit-state';
import { deploymentWorkload, etcdWorkloads, type Origin, type Workload } from './workload';

const CHECK_SECONDS = 15;
/** Enough for the kubelet to pull three times, and for an autoscaler to post an event. */
const GRACE_SECONDS = 60;
/** These can pass once another pod has stopped, or the operator has tried again. */
const LONGER_GRACE: Partial<Record<Code, number>> = {
  Unschedulable: 240,
  UnboundClaim: 240,
  ClusterBlocked: 240,
  MissingPlugin: 240,
};

async function readWorkloads(session: Session, plan: Plan): Promise<Workload[]> {
  const { environment, name, namespace } = plan;
  if (isEtcd(plan)) {
    const inNamespace = await readNamespace(session, namespace, ['etcd', ...POD_PARTS]);
    return etcdWorkloads({ environment, path: `etcd.${name}` }, plan, inNamespace);
  }
  const inNamespace = await readNamespace(session, namespace, ['clusters', 'stores', ...POD_PARTS]);
  return databaseWorkloads({ environment, path: `databases.${name}` }, plan, inNamespace);
}

type InNamespace = Origin & { readonly namespace: string };

async function readDeployments(
  session: Session,
  { environment, path, namespace }: InNamespace,
): Promise<Workload[]> {
  const inNamespace = await readNamespace(session, namespace, ['deployments', ...POD_PARTS]);
  const { deployments = [] } = inNamespace;
  return deployments.map((live) => deploymentWorkload({ environment, path }, live, inNamespace));
}

function overseer(
  session: Session,
  name: string,
  read: () => Promise<Workload[]>,
  whenStuck: 'fail' | 'tell',
): Waiter['oversee'] {
  let nextCheck: number | undefined;
  let firstSeen = new Map<string, number>();
  const told = new Set<string>();
  return async ({ hindered, advice }: Pending) => {
    const now = session.clock.now().getTime() / 1000;
    if (!hindered) {
      nextCheck = undefined;
      firstSeen.clear();
      return;
    }
    // Most pods wait a moment for their volume.
    nextCheck ??= now + CHECK_SECONDS;
    if (now < nextCheck) return;
    nextCheck = now + CHECK_SECONDS;
    const findings = everyFinding(await read(), NO_SAMPLES).filter(({ mayPass }) => !mayPass);
    const since = (finding: Finding): number => firstSeen.get(identityOf(finding)) ?? now;
    firstSeen = new Map(findings.map((finding) => [identityOf(finding), since(finding)]));
    const lasting = findings.filter(
      (finding) => now - since(finding) >= (LONGER_GRACE[finding.code] ?? GRACE_SECONDS),
    );
    if (whenStuck === 'fail' && lasting.length > 0) {
      const lines = [
        `${name} will not become ready by itself; ${advice}`,
        ...lasting.map(formatFinding),
      ];
      throw new Failure('Stuck', lines.join('\n'));
    }
    for (const finding of lasting.filter((item) => !told.has(identityOf(item)))) {
      told.add(identityOf(finding));
      session.progress(formatFinding(finding));
    }
  };
}

/** Runs a step of a database or an etcd cluster, and adds to its failure what the doctor sees. */
export function explaining(
  session: Session,
  plan: Plan,
  whenStuck: 'fail' | 'tell',
  step: (session: Session) => Promise<void>,
): Promise<void> {
  const read = (): Promise<Workload[]> => readWorkloads(session, plan);
  const overseen = { ...session, oversee: overseer(session, plan.name, read, whenStuck) };
  return withFailureDetails(session, step(overseen), read);
}

/** The same for the wait for an application. */
export function explainingDeployment(
  session: Session,
  awaited: AwaitedDeployment,
  step: (session: Session) => Promise<void>,
): Promise<void> {
  const { name } = awaited;
  const read = async (): Promise<Workload[]> =>
    (await readDeployments(session, awaited)).filter(({ object }) => object.metadata.name === name);
  const overseen = { ...session, oversee: overseer(session, name, read, 'fail') };
  return withFailureDetails(session, step(overseen), read);
}

/** The same for a step that waits for an operator: it shows the Deployments of its namespace. */
export function explainingOperator(
  session: Session,
  operator: InNamespace,
  step: Promise<void>,
): Promise<void> {
  return withFailureDetails(session, step, () => readDeployments(session, operator));
}
