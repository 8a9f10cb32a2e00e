import { abort, journalOf } from '../../support/cluster/postgres/entry-points';
import { everyKill, type Kill } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { run } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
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

  function isUnderWay(world: World): boolean {
    const { name, namespace } = scenario.after.plan;
    return journalOf(world, name, namespace).restores.some(({ state }) => state === 'running');
  }

  test('killed before and after every call, it is finished through either door', async () => {
    const faults = [];
    for (const { where, side, world: left } of kills) {
      // After one call is before the next, so every gap between two calls is given both doors.
      const door = side === 'before' ? scenario.viaPulumi : scenario.viaCommand;
      const world = left.snapshot();
      const finish = () => run(world, door).then(() => brokenByFinish(scenario, world));
      faults.push(...(await faultsAt(where, finish)));
    }
    expect(faults).toEqual([]);
    expect(kills.length).toBeGreaterThan(100);
  });

  test('once finished, neither door writes anything again', async () => {
    const writes: string[] = [];
    const session = sessionOn(kills.at(-1)!.world.snapshot(), async (call, effect) => {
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
      ({ world, call, side }) => (call.writes || side === 'before') && isUnderWay(world),
    );
    for (const { where, world: left } of points) {
      const world = left.snapshot();
      const end = () =>
        run(world, abort(scenario.before)).then(() => brokenByAbort(scenario, world));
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
      ({ world, call, side }) =>
        side === 'after' && call.writes && !call.name.includes('ConfigMap') && isUnderWay(world),
    );
    let attempts = 0;
    for (const first of changes) {
      for (const { where, world, call } of await everyKill(first.world, aborting)) {
        if (!call.writes || !isUnderWay(world)) continue;
        attempts++;
        const end = () => run(world, aborting).then(() => brokenByAbort(scenario, world));
        faults.push(...(await faultsAt(`${first.where}, and the abort ${where}`, end)));
      }
    }
    expect(faults).toEqual([]);
    expect(attempts).toBeGreaterThan(10);
  });
});
