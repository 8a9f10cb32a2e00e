// What the raced sweeps of PostgreSQL and of etcd share.
import { ApiError } from '../../../operations/cluster/api';
import { Failure } from '../../../operations/failure';
import type { FakeCluster } from '../cluster/fake-cluster';
import { flaky, type Schedule, seeded } from '../cluster/faults';
import { faultsAt } from '../../operations/restore/scenarios';
import { type Call, type Process, run, sessionOn } from '../cluster/session';

interface Swept<W extends FakeCluster> {
  readonly start: W;
  readonly viaCommand: Process;
  readonly viaPulumi: Process;
}

export const seeds = (count: number): number[] =>
  Array.from({ length: count }, (_, seed) => seed + 1);

/** The first process is stuck with a call in flight until the other has ended. */
export const stalled: Schedule = (waiting) => waiting.at(-1)!;

/** The errors that the processes ended in, other than those with the given reasons. */
export function surprises(
  results: PromiseSettledResult<unknown>[],
  ...reasons: string[]
): string[] {
  return results.flatMap((result) => {
    if (result.status === 'fulfilled') return [];
    const expected = result.reason instanceof Failure && reasons.includes(result.reason.reason);
    return expected ? [] : [String(result.reason)];
  });
}

/** Those of a run that nothing disturbs. */
export async function callsOf({ start, viaCommand }: Swept<FakeCluster>): Promise<Call[]> {
  const calls: Call[] = [];
  await viaCommand(
    sessionOn(start.snapshot(), async (call, effect) => (calls.push(call), effect())),
  );
  return calls;
}

export async function faultsUnderApiErrors<W extends FakeCluster>(
  scenario: Swept<W>,
  runs: number,
  broken: (k8s: W) => string[] | Promise<string[]>,
): Promise<string[]> {
  const faults = [];
  for (const seed of seeds(runs)) {
    const k8s = scenario.start.snapshot() as W;
    const session = sessionOn(k8s, flaky(seeded(seed), seed % 2 ? 0.02 : 0.08));
    // An error may end a process, as long as it leaves the restore to the next one.
    const finish = async () => {
      await scenario.viaPulumi(session).catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        return run(k8s, scenario.viaCommand);
      });
      return broken(k8s);
    };
    faults.push(...(await faultsAt(`seed ${seed}`, finish)));
  }
  return faults;
}
