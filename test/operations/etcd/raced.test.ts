import { COORD, snapshotFile } from '../../support/cluster/etcd/fixtures';
import {
  etcdBackup,
  etcdCommand,
  etcdFile,
  etcdJournal,
} from '../../support/cluster/etcd/entry-points';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import {
  afterHeadStart,
  inBursts,
  race,
  type Schedule,
  seeded,
} from '../../support/cluster/faults';
import type { Call } from '../../support/cluster/session';
import { faultsAt } from '../restore/scenarios';
import {
  callsOf,
  faultsUnderApiErrors,
  seeds,
  stalled,
  surprises,
} from '../../support/sweeps/races';
import {
  brokenByAbort,
  brokenByFinish,
  brokenForOldData,
  EVERY_SCENARIO,
  inPlace,
  recordIn,
  type Scenario,
} from './scenarios';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  let calls: Call[];
  beforeAll(async () => {
    scenario = await prepare();
    calls = await callsOf(scenario);
  });

  /** A stall and interleavings at the writes that matter, and interleavings from seeded points. */
  function schedules(count: number): [string, Schedule][] {
    const mixed = (call: number, seed: number): [string, Schedule] => [
      `seed ${seed}, from call ${call}`,
      afterHeadStart(call, inBursts(seeded(seed))),
    ];
    return [
      ...calls.flatMap(({ name, writes }, index): [string, Schedule][] => {
        if (!writes || name.startsWith('patch ConfigMap')) return [];
        const stall = afterHeadStart(index, stalled);
        const where = `stalled at call ${index} (${name})`;
        if (!/^(create|delete) EtcdCluster \w+$/.test(name)) return [[where, stall]];
        return [
          [where, stall],
          [`stalled after call ${index} (${name})`, afterHeadStart(index + 1, stalled)],
          ...seeds(count).map((seed) => mixed(index, seed)),
        ];
      }),
      ...seeds(count).map((seed) => mixed(Math.floor(((seed - 1) / count) * calls.length), seed)),
    ];
  }

  test('run by two processes at once, it is finished by one and the other stops', async () => {
    const faults = [];
    for (const [where, schedule] of schedules(2)) {
      const k8s = scenario.start.snapshot();
      const results = await race(k8s, schedule, scenario.viaCommand, scenario.viaPulumi);
      const check = async () => [
        ...surprises(results, 'TakenOver'),
        ...brokenByFinish(scenario, k8s),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
  });

  test('raced against an abort, it ends either undone or standing', async () => {
    const faults = [];
    const endings = new Set();
    for (const [where, schedule] of schedules(6)) {
      const k8s = scenario.start.snapshot();
      const results = await race(k8s, schedule, scenario.viaCommand, scenario.abort);
      const judge = results[1]!.status === 'rejected' ? brokenByFinish : brokenByAbort;
      endings.add(recordIn(k8s, scenario.name)?.state);
      const check = async () => [
        ...surprises(results, 'TakenOver', 'NothingToDo'),
        ...judge(scenario, k8s),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });

  test('API errors, before a call takes effect or after, change nothing of the outcome', async () => {
    const broken = (k8s: FakeCluster) => brokenByFinish(scenario, k8s);
    expect(await faultsUnderApiErrors(scenario, 4, broken)).toEqual([]);
  });
});

test('of two different restores, one runs and the other is refused, naming it', async () => {
  const scenario = await inPlace();
  const rival = etcdCommand(COORD, { entry: { id: 'rival', to: { snapshot: scenario.good } } });
  const winners = new Set();
  for (const seed of seeds(10)) {
    const k8s = scenario.start.snapshot();
    const results = await race(k8s, inBursts(seeded(seed)), scenario.viaCommand, rival);
    const [record, ...others] = etcdJournal(k8s).restores;
    winners.add(record!.id);
    expect([...others, ...brokenByFinish(scenario, k8s)]).toEqual([]);
    expect(surprises(results)).toEqual([
      expect.stringContaining(`ConcurrentRestore: restore "${record!.id}" of coord began`),
    ]);
  }
  expect(winners).toEqual(new Set(['undo', 'rival']));
});

test('raced against a scheduled snapshot with retention, a restore finishes or purges nothing', async () => {
  const scenario = await inPlace();
  const scheduled = etcdBackup(etcdFile({ backup: { strategy: 'nightly', keep: 1 } }));
  const endings = new Set();
  for (const seed of seeds(30)) {
    const k8s = scenario.start.snapshot();
    const schedule = afterHeadStart(seed - 1, inBursts(seeded(seed)));
    const results = await race(k8s, schedule, scheduled, scenario.viaCommand);
    const finished = recordIn(k8s)?.state === 'finished';
    endings.add(finished);
    expect({
      seed,
      surprises: surprises(results, 'ConcurrentRestore', 'BadSnapshot', 'RecoveryFailed'),
      broken: (finished ? brokenByFinish : brokenForOldData)(scenario, k8s),
      purges: k8s.recorder.events.length,
      sourceKept: !finished || snapshotFile(k8s, scenario.good) !== undefined,
    }).toEqual({ seed, surprises: [], broken: [], purges: Number(finished), sourceKept: true });
  }
  expect(endings).toEqual(new Set([true, false]));
});
