import { afterHeadStart, inBursts, race, seeded } from '../../../support/cluster/faults';
import { command, journalOf } from '../../../support/cluster/postgres/entry-points';
import {
  GOOD_TIME,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import type { Process } from '../../../support/cluster/session';
import { describeRaces, seeds, unexpectedErrors } from '../../../support/sweeps/races';
import { ENGINE } from './scenarios';

jest.mock('../../../../project/files/stored-file', () =>
  jest.requireActual('../../../support/sweeps/parse-once'),
);

describeRaces(ENGINE);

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
    expect(unexpectedErrors(results)).toEqual([
      expect.stringContaining(`ConcurrentRestore: restore "${record!.id}" of orders began`),
    ]);
    expect(k8s.pg.rows()).toEqual(rows);
    expect(k8s.recorder.violations).toEqual([]);
  }
  expect(winners).toEqual(new Set(['rewind', 'move']));
});
