import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { abort, journalOf } from '../../support/cluster/postgres/entry-points';
import { everyKill, type Kill } from '../../support/cluster/faults';
import { run, sessionOn } from '../../support/cluster/session';
import {
  brokenByAbort,
  brokenByFinish,
  EVERY_SCENARIO,
  faultsAt,
  type Scenario,
} from './scenarios';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  let kills: Kill[];
  beforeAll(async () => {
    scenario = await prepare();
    kills = await everyKill(scenario.start, scenario.viaCommand);
  });

  function isUnderWay(k8s: FakeCluster): boolean {
    const { name, namespace } = scenario.after.plan;
    return journalOf(k8s, name, namespace).restores.some(({ state }) => state === 'running');
  }

  test('killed before and after every call, it is finished through either entry point', async () => {
    const faults = [];
    for (const { where, side, k8s: left } of kills) {
      // After one call is before the next, so every gap between two calls is given both entry points.
      const entryPoint = side === 'before' ? scenario.viaPulumi : scenario.viaCommand;
      const k8s = left.snapshot();
      const finish = () => run(k8s, entryPoint).then(() => brokenByFinish(scenario, k8s));
      faults.push(...(await faultsAt(where, finish)));
    }
    expect(faults).toEqual([]);
    expect(kills.length).toBeGreaterThan(100);
  });

  test('once finished, neither entry point writes anything again', async () => {
    const writes: string[] = [];
    const session = sessionOn(kills.at(-1)!.k8s.snapshot(), async (call, effect) => {
      if (call.writes) writes.push(call.name);
      return effect();
    });
    await scenario.viaPulumi(session);
    await scenario.viaCommand(session);
    expect(writes).toEqual([]);
  });

  test('killed at any call, it can be aborted', async () => {
    const faults = [];
    const points = kills.filter(
      ({ k8s, call, side }) => (call.writes || side === 'before') && isUnderWay(k8s),
    );
    for (const { where, k8s: left } of points) {
      const k8s = left.snapshot();
      const end = () => run(k8s, abort(scenario.before)).then(() => brokenByAbort(scenario, k8s));
      faults.push(...(await faultsAt(where, end)));
    }
    expect(faults).toEqual([]);
    expect(points.length).toBeGreaterThan(50);
  });

  test('an abort that is killed too is finished by another', async () => {
    const faults = [];
    const aborting = abort(scenario.before);
    // Journal writes only say what comes next, so what an abort has to undo changes with the
    // others.
    const changes = kills.filter(
      ({ k8s, call, side }) =>
        side === 'after' && call.writes && !call.name.includes('ConfigMap') && isUnderWay(k8s),
    );
    let attempts = 0;
    for (const first of changes) {
      for (const { where, k8s, call } of await everyKill(first.k8s, aborting)) {
        if (!call.writes || !isUnderWay(k8s)) continue;
        attempts++;
        const end = () => run(k8s, aborting).then(() => brokenByAbort(scenario, k8s));
        faults.push(...(await faultsAt(`${first.where}, and the abort ${where}`, end)));
      }
    }
    expect(faults).toEqual([]);
    expect(attempts).toBeGreaterThan(10);
  });
});
