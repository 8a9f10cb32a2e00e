import {
  etcdBackup,
  etcdCommand,
  etcdFile,
  etcdJournal,
} from '../../support/cluster/etcd/entry-points';
import { COORD, snapshotFile } from '../../support/cluster/etcd/fixtures';
import { afterHeadStart, inBursts, race, seeded } from '../../support/cluster/faults';
import { describeRaces, seeds, unexpectedErrors } from '../../support/sweeps/races';
import { brokenByFinish, brokenForOldData, ENGINE, inPlace, recordIn } from './scenarios';

jest.mock('../../../project/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

describeRaces(ENGINE);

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
    expect(unexpectedErrors(results)).toEqual([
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
      errors: unexpectedErrors(results, 'ConcurrentRestore', 'BadSnapshot', 'RecoveryFailed'),
      broken: (finished ? brokenByFinish : brokenForOldData)(scenario, k8s),
      purges: k8s.recorder.events.length,
      sourceKept: !finished || snapshotFile(k8s, scenario.good) !== undefined,
    }).toEqual({ seed, errors: [], broken: [], purges: Number(finished), sourceKept: true });
  }
  expect(endings).toEqual(new Set([true, false]));
});
