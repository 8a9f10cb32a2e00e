/* eslint-disable jest/no-export -- each engine's test file runs these, so that Jest can spread them. */
import { ApiError } from '../../../operations/kubernetes/api';
import { Failure } from '../../../operations/session/failure';
import { afterHeadStart, flaky, inBursts, race, type Schedule, seeded } from '../cluster/faults';
import { type Call, run, sessionOn } from '../cluster/session';
import { type Engine, type RestoreScenario, sweep } from './engine';

export const seeds = (count: number): number[] =>
  Array.from({ length: count }, (_, seed) => seed + 1);

/** The first process is stuck with a call in flight until the other has ended. */
const stalled: Schedule = (waiting) => waiting.at(-1)!;

/** The errors that the processes ended in, other than those with the given reasons. */
export function unexpectedErrors(
  results: PromiseSettledResult<unknown>[],
  ...reasons: string[]
): string[] {
  return results.flatMap((result) => {
    if (result.status === 'fulfilled') return [];
    const expected = result.reason instanceof Failure && reasons.includes(result.reason.reason);
    return expected ? [] : [String(result.reason)];
  });
}

/** A stall at every write but the journal's, and seeded interleavings from all over the run. */
function schedules(races: Engine<RestoreScenario>['races'], calls: Call[], count: number) {
  const stall = (where: string, call: number) => ({
    where,
    schedule: afterHeadStart(call, stalled),
  });
  const mix = (seed: number, call: number, random = seeded(seed)) => ({
    where: `seed ${seed}, from call ${call}`,
    schedule: afterHeadStart(call, inBursts(random)),
  });
  const atCalls = calls.flatMap(({ name, writes }, index) => {
    if (writes ? name.startsWith('patch ConfigMap') : !races.stalledReads?.test(name)) return [];
    const at = stall(`stalled at call ${index} (${name})`, index);
    if (!races.criticalWrites?.test(name)) return [at];
    const after = stall(`stalled after call ${index} (${name})`, index + 1);
    return [at, after, ...seeds(count).map((seed) => mix(seed, index))];
  });
  const spread = seeds(count).map((seed) => {
    const random = seeded(seed);
    const share = (seed - (races.randomStarts ? random() : 1)) / count;
    return mix(seed, Math.floor(share * calls.length), random);
  });
  return [...atCalls, ...spread];
}

export function describeRaces<S extends RestoreScenario>(engine: Engine<S>): void {
  const { races, stateOf, brokenByFinish, brokenByAbort } = engine;

  describe.each(Object.entries(engine.scenarios))('%s', (_name, prepare) => {
    let scenario: S;
    /** Those of a run that nothing disturbs. */
    let calls: Call[];
    beforeAll(async () => {
      scenario = await prepare();
      const { session } = scenario.start.snapshot();
      await scenario.viaCommand(session);
      ({ calls } = session);
    });

    test('run by two processes at once, it is finished by one and the other stops', async () => {
      const problems = await sweep(
        schedules(races, calls, races.seeds.twoRuns),
        async ({ schedule }) => {
          const k8s = scenario.start.snapshot();
          const results = await race(k8s, schedule, scenario.viaCommand, scenario.viaPulumi);
          k8s.wait(races.settleSeconds ?? 0);
          return [
            ...unexpectedErrors(results, 'TakenOver'),
            ...(await brokenByFinish(scenario, k8s)),
          ];
        },
      );
      expect(problems).toEqual([]);
    });

    test('raced against an abort, it ends either undone or standing', async () => {
      const endings = new Set();
      const problems = await sweep(
        schedules(races, calls, races.seeds.abort),
        async ({ schedule }) => {
          const k8s = scenario.start.snapshot();
          const results = await race(k8s, schedule, scenario.viaCommand, scenario.abort);
          endings.add(stateOf(scenario, k8s));
          // An abort that comes too early or too late is refused.
          const check = results[1]!.status === 'rejected' ? brokenByFinish : brokenByAbort;
          return [
            ...unexpectedErrors(results, 'TakenOver', 'NothingToDo'),
            ...(await check(scenario, k8s)),
          ];
        },
      );
      expect(problems).toEqual([]);
      expect(endings).toEqual(new Set(['aborted', 'finished']));
    });

    test('API errors, before a call takes effect or after, change nothing of the outcome', async () => {
      const runs = seeds(races.seeds.apiErrors).map((seed) => ({ where: `seed ${seed}`, seed }));
      const problems = await sweep(runs, async ({ seed }) => {
        const k8s = scenario.start.snapshot();
        const session = sessionOn(k8s, flaky(seeded(seed), seed % 2 ? 0.02 : 0.08));
        // An error may end a process, as long as it leaves the restore to the next one.
        await scenario.viaPulumi(session).catch((error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
          return run(k8s, scenario.viaCommand);
        });
        return brokenByFinish(scenario, k8s);
      });
      expect(problems).toEqual([]);
    });
  });
}
