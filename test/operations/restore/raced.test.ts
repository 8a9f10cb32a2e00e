import { ApiError } from '../../../operations/cluster/api';
import { Failure } from '../../../operations/failure';
import { abort, command, journalOf } from '../../support/simulator/doors';
import {
  afterHeadStart,
  flaky,
  inBursts,
  type Process,
  race,
  type Schedule,
  seeded,
} from '../../support/simulator/mishaps';
import { type Call, sessionOn } from '../../support/simulator/session';
import { GOOD_TIME, PLAIN, promised, rewoundTo, run, shop } from '../../support/simulator/shop';
import type { World } from '../../support/simulator/world';
import {
  brokenByAbort,
  brokenByFinish,
  EVERY_SCENARIO,
  faultsAt,
  type Scenario,
} from './scenarios';

jest.mock('../../../operations/files/stored-file', () => jest.requireActual('./parse-once'));

const seeds = (count: number): number[] => Array.from({ length: count }, (_, seed) => seed + 1);

const LEADS_TO_A_DELETE = /^list (Pooler|ScheduledBackup|Database)$/;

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

  function stateIn(world: World): string | undefined {
    const { name, namespace } = scenario.after.plan;
    return journalOf(world, name, namespace).restores.at(-1)?.state;
  }

  /** A stall at every write but the journal's, and seeded interleavings from seeded points. */
  function schedules(count: number): [string, Schedule][] {
    const stalls = calls.flatMap(({ name, writes }, index): [string, Schedule][] =>
      (writes && !name.startsWith('patch ConfigMap')) || LEADS_TO_A_DELETE.test(name)
        ? [[`stalled at call ${index} (${name})`, afterHeadStart(index, stalled)]]
        : [],
    );
    const mixes = seeds(count).map((seed): [string, Schedule] => {
      const random = seeded(seed);
      const headStart = Math.floor(((seed - random()) / count) * calls.length);
      return [`seed ${seed}, from call ${headStart}`, afterHeadStart(headStart, inBursts(random))];
    });
    return [...stalls, ...mixes];
  }

  test('run by two processes at once, it is finished by one and the other stops', async () => {
    const faults = [];
    for (const [where, schedule] of schedules(6)) {
      const world = scenario.start.snapshot();
      const results = await race(world, schedule, scenario.viaCommand, scenario.viaPulumi);
      world.wait(3);
      const check = async () => [
        ...surprises(results, 'TakenOver'),
        ...(await brokenByFinish(scenario, world)),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
  });

  test('raced against an abort, it ends either undone or standing', async () => {
    const faults = [];
    const endings = new Set();
    for (const [where, schedule] of schedules(20)) {
      const world = scenario.start.snapshot();
      const results = await race(world, schedule, scenario.viaCommand, abort(scenario.before));
      const tooEarlyOrLate = results[1]!.status === 'rejected';
      endings.add(stateIn(world));
      const check = async () => [
        ...surprises(results, 'TakenOver', 'NothingToDo'),
        ...(tooEarlyOrLate
          ? await brokenByFinish(scenario, world)
          : brokenByAbort(scenario, world)),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });

  test('API errors, before a call takes effect or after, change nothing of the outcome', async () => {
    const faults = [];
    for (const seed of seeds(8)) {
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
  const entries = [
    { id: 'rewind', mode: 'in-place', to: { time: GOOD_TIME } },
    { id: 'move', mode: 'switch', to: 'latest' },
  ];
  const processes: Process[] = entries.map((entry) => command(PLAIN, { entry }));
  const winners = new Set();
  for (const seed of seeds(30)) {
    const world = await shop('flux');
    const random = seeded(seed);
    const headStart = seed % 3 ? 0 : Math.floor(random() * 100);
    const results = await race(world, afterHeadStart(headStart, inBursts(random)), ...processes);

    const [record, ...others] = journalOf(world).restores;
    const rows = record!.id === 'move' ? promised(world) : rewoundTo(world, GOOD_TIME);
    winners.add(record!.id);
    expect({ seed, state: record!.state, others }).toEqual({ seed, state: 'finished', others: [] });
    expect(surprises(results)).toEqual([
      expect.stringContaining(`ConcurrentRestore: restore "${record!.id}" of orders began`),
    ]);
    expect(world.rows()).toEqual(rows);
    expect(world.violations).toEqual([]);
  }
  expect(winners).toEqual(new Set(['rewind', 'move']));
});
