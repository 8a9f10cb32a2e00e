import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { everyKill, type Kill } from '../../support/cluster/faults';
import { run, sessionOn } from '../../support/cluster/session';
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

const leftBy = ({ k8s }: Kill) => k8s.snapshot() as FakeCluster;

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  let kills: Kill[];
  beforeAll(async () => {
    scenario = await prepare();
    const all = await everyKill(scenario.start, scenario.viaCommand);
    // A read leaves the cluster as it found it, so a kill after it is the kill before it.
    kills = all.filter(({ call, side }) => call.writes || side === 'before');
  });

  test('killed before and after every call, it is finished through either entry point', async () => {
    const faults = [];
    for (const [index, kill] of kills.entries()) {
      const entryPoint = index % 2 ? scenario.viaPulumi : scenario.viaCommand;
      const k8s = leftBy(kill);
      const finish = () => run(k8s, entryPoint).then(() => brokenByFinish(scenario, k8s));
      faults.push(...(await faultsAt(kill.where, finish)));
    }
    expect(faults).toEqual([]);
    expect(kills.length).toBeGreaterThan(80);
  });

  test('once finished, neither entry point writes anything again', async () => {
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
      const k8s = leftBy(kill);
      if (recordIn(k8s, scenario.name)?.state !== 'running') continue;
      const end = () => run(k8s, scenario.abort).then(() => brokenByAbort(scenario, k8s));
      faults.push(...(await faultsAt(kill.where, end)));
      endings.add(recordIn(k8s, scenario.name)?.state);
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });
});
