import { ApiError } from '../../../operations/cluster/api';
import { Failure } from '../../../operations/failure';
import { COORD, snapshotFile } from '../../support/simulator/etcd-coord';
import { etcdBackup, etcdCommand, etcdFile, etcdJournal } from '../../support/simulator/etcd-doors';
import {
  afterHeadStart,
  flaky,
  inBursts,
  race,
  type Schedule,
  seeded,
} from '../../support/simulator/mishaps';
import { type Call, sessionOn } from '../../support/simulator/session';
import { run } from '../../support/simulator/shop';
import {
  brokenByAbort,
  brokenByFinish,
  brokenForOldData,
  EVERY_SCENARIO,
  faultsAt,
  inPlace,
  recordIn,
  type Scenario,
} from './scenarios';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../restore/parse-once'),
);

const seeds = (count: number): number[] => Array.from({ length: count }, (_, seed) => seed + 1);

/** The first process is stuck with a call in flight until the other has ended. */
const stalled: Schedule = (waiting) => waiting.at(-1)!;

/** The errors that the processes ended in, other than those with the given reasons. */
function surprises(results: PromiseSettledResult<unknown>[], ...reasons: string[]): string[] {
  return results.flatMap((result) => {
    if (result.status === 'fulfilled') return [];
    const expected = result.reason instanceof Failure && reasons.includes(result.reason.reason);
    return expected ? [] : [String(result.reason)];
  });
}

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  const calls: Call[] = [];
  beforeAll(async () => {
    scenario = await prepare();
    await scenario.viaCommand(
      sessionOn(scenario.start.snapshot(), async (call, effect) => (calls.push(call), effect())),
    );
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
      const world = scenario.start.snapshot();
      const results = await race(world, schedule, scenario.viaCommand, scenario.viaPulumi);
      const check = async () => [
        ...surprises(results, 'TakenOver'),
        ...brokenByFinish(scenario, world),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
  });

  test('raced against an abort, it ends either undone or standing', async () => {
    const faults = [];
    const endings = new Set();
    for (const [where, schedule] of schedules(6)) {
      const world = scenario.start.snapshot();
      const results = await race(world, schedule, scenario.viaCommand, scenario.abort);
      const judge = results[1]!.status === 'rejected' ? brokenByFinish : brokenByAbort;
      endings.add(recordIn(world, scenario.name)?.state);
      const check = async () => [
        ...surprises(results, 'TakenOver', 'NothingToDo'),
        ...judge(scenario, world),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });

  test('API errors, before a call takes effect or after, change nothing of the outcome', async () => {
    const faults = [];
    for (const seed of seeds(4)) {
      const world = scenario.start.snapshot();
      const session = sessionOn(world, flaky(seeded(seed), seed % 2 ? 0.02 : 0.08));
      // An error may end a process, as long as it leaves the restore to the next one.
      const finish = async () => {
        await scenario.viaPulumi(session).catch((error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
          return run(world, scenario.viaCommand);
        });
        return brokenByFinish(scenario, world);
      };
      faults.push(...(await faultsAt(`seed ${seed}`, finish)));
    }
    expect(faults).toEqual([]);
  });
});

test('of two different restores, one runs and the other is refused, naming it', async () => {
  const scenario = await inPlace();
  const rival = etcdCommand(COORD, { entry: { id: 'rival', to: { snapshot: scenario.good } } });
  const winners = new Set();
  for (const seed of seeds(10)) {
    const world = scenario.start.snapshot();
    const results = await race(world, inBursts(seeded(seed)), scenario.viaCommand, rival);
    const [record, ...others] = etcdJournal(world).restores;
    winners.add(record!.id);
    expect([...others, ...brokenByFinish(scenario, world)]).toEqual([]);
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
    const world = scenario.start.snapshot();
    const schedule = afterHeadStart(seed - 1, inBursts(seeded(seed)));
    const results = await race(world, schedule, scheduled, scenario.viaCommand);
    const finished = recordIn(world)?.state === 'finished';
    endings.add(finished);
    expect({
      seed,
      surprises: surprises(results, 'ConcurrentRestore', 'BadSnapshot', 'RecoveryFailed'),
      broken: (finished ? brokenByFinish : brokenForOldData)(scenario, world),
      purges: world.purges.length,
      sourceKept: !finished || snapshotFile(world, scenario.good) !== undefined,
    }).toEqual({ seed, surprises: [], broken: [], purges: Number(finished), sourceKept: true });
  }
  expect(endings).toEqual(new Set([true, false]));
});
