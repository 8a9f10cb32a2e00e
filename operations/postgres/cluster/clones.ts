// A clone that has not ended. The operator looks after no pod for as long as its Job is left.
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import type { Claim } from '../../../upstream/kubernetes/objects';
import type { LockedRun } from '../../journal/journalled-run';
import type { Live, LiveCluster } from '../../kubernetes/api';
import type { Session } from '../../session/session';
import { instancesOf } from './pods';
import { claimsOf, instanceOf } from './volume-sizes';

/** The claims of an instance that has never run. */
export async function unfinishedClaims(
  session: Session,
  live: LiveCluster,
): Promise<Live<Claim>[]> {
  const claims = await claimsOf(session, live);
  const running = (await instancesOf(session, live)).map(({ name }) => name);
  const isFilling = (claim: Claim): boolean =>
    claim.metadata.annotations?.['cnpg.io/pvcStatus'] === 'initializing';
  return claims.filter(
    (claim) =>
      !running.includes(instanceOf(claim)) &&
      claims.filter((other) => instanceOf(other) === instanceOf(claim)).every(isFilling),
  );
}

/** The names of the instances that have their data, whether or not they have a pod. */
export async function wholeInstances(session: Session, live: LiveCluster): Promise<Set<string>> {
  const unfinished = (await unfinishedClaims(session, live)).map(instanceOf);
  const all = (await claimsOf(session, live)).map(instanceOf);
  return new Set(all.filter((name) => !unfinished.includes(name)));
}

export async function discardClone(
  run: Pick<LockedRun, 'session' | 'confirmLock'>,
  live: LiveCluster,
): Promise<void> {
  const { session } = run;
  const { name, namespace } = live.metadata;
  const claims = await unfinishedClaims(session, live);
  const jobs = await session.api.list(KINDS.job, { namespace, labels: { [LABELS.cluster]: name } });
  const kept = await wholeInstances(session, live);
  await run.confirmLock();
  for (const claim of claims) await session.api.delete(claim, { unchanged: true });
  for (const job of jobs) {
    const instance = job.metadata.labels?.[LABELS.instance];
    if (instance && !kept.has(instance)) await session.api.delete(job);
  }
}
