/* eslint-disable jest/no-export -- each engine's test file runs these, so that Jest can spread them. */
import type { FakeCluster } from '../cluster/fake-cluster';
import { everyKill, type Kill } from '../cluster/faults';
import { run } from '../cluster/session';
import { type Engine, type RestoreScenario, type Resumable, sweep } from './engine';

type Prepared<S> = { scenario: S; kills: Kill[] };

/** Kills each scenario at every call, and has it finished. `more` adds tests of the same kills. */
export function describeResumes<S extends { start: FakeCluster }>(
  { scenarios, kills: plan, brokenByFinish }: Resumable<S>,
  more?: (prepared: Prepared<S>) => void,
): void {
  describe.each(Object.entries(scenarios))('%s', (_name, prepare) => {
    const prepared = {} as Prepared<S>;
    beforeAll(async () => {
      const scenario = await prepare();
      const all = await everyKill(scenario.start, plan.of(scenario), plan.atSleeps);
      const kills = all.filter(
        ({ call, side }) => plan.afterReads || call.writes || side === 'before',
      );
      Object.assign(prepared, { scenario, kills });
    });

    test('killed before and after every call, it is finished by the next run', async () => {
      const { scenario, kills } = prepared;
      const problems = await sweep(kills, async (kill, position) => {
        const k8s = kill.k8s.snapshot();
        await run(k8s, plan.resume(scenario, { ...kill, k8s }, position));
        return brokenByFinish(scenario, k8s);
      });
      expect(problems).toEqual([]);
      expect(kills.length).toBeGreaterThan(plan.moreThan);
    });

    more?.(prepared);
  });
}

export function describeKills<S extends RestoreScenario>(engine: Engine<S>): void {
  const { stateOf, brokenByAbort, aborts } = engine;

  describeResumes(engine, (prepared) => {
    const isUnderWay = ({ k8s }: Kill) => stateOf(prepared.scenario, k8s) === 'running';
    async function abort(k8s: FakeCluster): Promise<string[]> {
      await run(k8s, prepared.scenario.abort);
      return brokenByAbort(prepared.scenario, k8s);
    }

    test('once finished, neither entry point writes anything again', async () => {
      const k8s = prepared.kills.at(-1)!.k8s.snapshot();
      await prepared.scenario.viaPulumi(k8s.session);
      await prepared.scenario.viaCommand(k8s.session);
      expect(k8s.writes).toEqual([]);
    });

    test('killed at any write, or while it waits, it can be aborted', async () => {
      const points = prepared.kills
        .filter(
          ({ call, side, index }) =>
            call.writes || (side === 'before' && index % aborts.everyNthRead === 0),
        )
        .filter(isUnderWay);
      const endings = new Set();
      const problems = await sweep(points, (kill) => {
        const k8s = kill.k8s.snapshot();
        return abort(k8s).finally(() => endings.add(stateOf(prepared.scenario, k8s)));
      });
      expect(problems).toEqual([]);
      expect(points.length).toBeGreaterThan(aborts.moreThan);
      const { neverStands } = prepared.scenario;
      expect(endings).toEqual(new Set(neverStands ? ['aborted'] : ['aborted', 'finished']));
    });

    if (!aborts.killedToo) return;
    test('an abort that is killed too is finished by another', async () => {
      // Journal writes only say what comes next, so what an abort has to undo changes with the
      // others.
      const changes = prepared.kills
        .filter(
          ({ call, side }) => side === 'after' && call.writes && !call.name.includes('ConfigMap'),
        )
        .filter(isUnderWay);
      const problems: string[] = [];
      let attempts = 0;
      for (const first of changes) {
        const points = (await everyKill(first.k8s, prepared.scenario.abort))
          .filter((kill) => kill.call.writes && isUnderWay(kill))
          .map(({ where, k8s }) => ({ where: `${first.where}, and the abort ${where}`, k8s }));
        attempts += points.length;
        problems.push(...(await sweep(points, ({ k8s }) => abort(k8s))));
      }
      expect(problems).toEqual([]);
      expect(attempts).toBeGreaterThan(10);
    });
  });
}
