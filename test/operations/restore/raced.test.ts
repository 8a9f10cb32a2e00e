import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { abort, command, journalOf } from '../../support/cluster/postgres/entry-points';
import {
  afterHeadStart,
  inBursts,
  race,
  type Schedule,
  seeded,
} from '../../support/cluster/faults';
import {
  GOOD_TIME,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../support/cluster/postgres/fixtures';
import type { Call, Process } from '../../support/cluster/session';
import {
  brokenByAbort,
  brokenByFinish,
  EVERY_SCENARIO,
  faultsAt,
  type Scenario,
} from './scenarios';
import {
  callsOf,
  faultsUnderApiErrors,
  seeds,
  stalled,
  surprises,
} from '../../support/sweeps/races';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

const LEADS_TO_A_DELETE = /^list (Pooler|ScheduledBackup|Database)$/;

describe.each(EVERY_SCENARIO)('%s', (_name, prepare) => {
  let scenario: Scenario;
  let calls: Call[];
  beforeAll(async () => {
    scenario = await prepare();
    calls = await callsOf(scenario);
  });

  function stateIn(k8s: FakeCluster): string | undefined {
    const { name, namespace } = scenario.after.plan;
    return journalOf(k8s, name, namespace).restores.at(-1)?.state;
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
      const k8s = scenario.start.snapshot();
      const results = await race(k8s, schedule, scenario.viaCommand, scenario.viaPulumi);
      k8s.wait(3);
      const check = async () => [
        ...surprises(results, 'TakenOver'),
        ...(await brokenByFinish(scenario, k8s)),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
  });

  test('raced against an abort, it ends either undone or standing', async () => {
    const faults = [];
    const endings = new Set();
    for (const [where, schedule] of schedules(20)) {
      const k8s = scenario.start.snapshot();
      const results = await race(k8s, schedule, scenario.viaCommand, abort(scenario.before));
      const tooEarlyOrLate = results[1]!.status === 'rejected';
      endings.add(stateIn(k8s));
      const check = async () => [
        ...surprises(results, 'TakenOver', 'NothingToDo'),
        ...(tooEarlyOrLate ? await brokenByFinish(scenario, k8s) : brokenByAbort(scenario, k8s)),
      ];
      faults.push(...(await faultsAt(where, check)));
    }
    expect(faults).toEqual([]);
    expect(endings).toEqual(new Set(['aborted', 'finished']));
  });

  test('API errors, before a call takes effect or after, change nothing of the outcome', async () => {
    const broken = (k8s: FakeCluster) => brokenByFinish(scenario, k8s);
    expect(await faultsUnderApiErrors(scenario, 8, broken)).toEqual([]);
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
    const k8s = await shop('flux');
    const random = seeded(seed);
    const headStart = seed % 3 ? 0 : Math.floor(random() * 100);
    const results = await race(k8s, afterHeadStart(headStart, inBursts(random)), ...processes);

    const [record, ...others] = journalOf(k8s).restores;
    const rows = record!.id === 'move' ? promised(k8s) : rewoundTo(k8s, GOOD_TIME);
    winners.add(record!.id);
    expect({ seed, state: record!.state, others }).toEqual({ seed, state: 'finished', others: [] });
    expect(surprises(results)).toEqual([
      expect.stringContaining(`ConcurrentRestore: restore "${record!.id}" of orders began`),
    ]);
    expect(k8s.pg.rows()).toEqual(rows);
    expect(k8s.recorder.violations).toEqual([]);
  }
  expect(winners).toEqual(new Set(['rewind', 'move']));
});
