import type { Rendering } from '../../charts/plans/rendering';
import { isKind, KINDS } from '../../core/manifest';
import type { Session } from '../session/session';
import { everyFinding } from './assess';
import { formatFinding, identityOf } from './finding';
import { type Part, POD_PARTS, readNamespaces } from './namespace-objects';
import { Sampler } from './samples';
import { unitStatesOf } from './unit-state';
import type { Workload } from './workload';

/**
 * Makes a function that looks at the environment's Deployments, and resolves to the faults that it
 * also saw the time before and has not told yet. While all are ready, that takes two API calls.
 */
export function watchDeployments(
  session: Pick<Session, 'api'>,
  rendering: Rendering,
): () => Promise<string[]> {
  const unready = async (more: readonly Part[]): Promise<Workload[]> => {
    const parts: Part[] = ['deployments', 'plugins', ...more];
    const byNamespace = await readNamespaces(session, rendering, parts);
    return unitStatesOf(rendering, byNamespace, () => true)
      .flatMap(({ workloads }) => workloads)
      .filter(({ object, state }) => isKind(object, KINDS.deployment) && state !== 'healthy');
  };
  let before: string[] = [];
  const told = new Set<string>();
  return async () => {
    const workloads = (await unready([])).length > 0 ? await unready(POD_PARTS) : [];
    const samples = await new Sampler(session).sample(workloads);
    const findings = everyFinding(workloads, samples).filter(({ code }) => code !== 'NotReady');
    const news = findings.filter(
      (finding) => before.includes(identityOf(finding)) && !told.has(identityOf(finding)),
    );
    before = findings.map(identityOf);
    for (const finding of news) told.add(identityOf(finding));
    return news.map(formatFinding);
  };
}
