import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { everyKill, type Kill } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { run } from '../../support/cluster/postgres/fixtures';
import { faultsAt } from '../restore/scenarios';
import {
  brokenByAbort,
  brokenByFinish,
  EVERY_SCENARIO,
  recordIn,
  type Scenario,
} from './scenarios';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

const leftBy = ({ world }: Kill) => world.snapshot() as EtcdWorld;

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  let kills: Kill[];
  beforeAll(async () => {
    scenario = await prepare();
    const all = await everyKill(scenario.start, scenario.viaCommand);
    // A read leaves the world as it found it, so a kill after it is the kill before it.
    kills = all.filter(({ call, side }) => call.writes || side === 'before');
  });

  test('killed before and after every call, it is finished through either door', async () => {
    const faults = [];
    for (const [index, kill] of kills.entries()) {
      const door = index % 2 ? scenario.viaPulumi : scenario.viaCommand;
      const world = leftBy(kill);
      const finish = () => run(world, door).then(() => brokenByFinish(scenario, world));
      faults.push(...(await faultsAt(kill.where, finish)));
    }
    expect(faults).toEqual([]);
    expect(kills.length).toBeGreaterThan(80);
  });

  test('once finished, neither door writes anything again', async () => {
    const writes: string[] = [];
    const session = sessionOn(leftBy(kills.at(-1)!), async (call, effect) => {
      if (call.writes) writes.push(call.name);
      return effect();
    });
    await scenario.viaPulumi(session);
    await scenario.viaCommand(session);
    expect(writes).toEqual([]);
  });

  test('killed at any write, or while it waits, it can be aborted', async () => {
    const faults = [];
    const endings = new Set();
    for (const kill of kills.filter(({ call, index }) => call.writes || index % 4 === 0)) {
      const world = leftBy(kill);
      if (recordIn(world, scenario.name)?.state !== 'running') continue;
      const end = () => run(world, scenario.abort).then(() => brokenByAbort(scenario, world));
      faults.push(...(await faultsAt(kill.where, end)));
      endings.add(recordIn(world, scenario.name)?.state);
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });
});
