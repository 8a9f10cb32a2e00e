import { type Coord, COORD } from '../../support/simulator/etcd-coord';
import { etcdCommand } from '../../support/simulator/etcd-doors';
import { valuesOf, writesIn } from '../../support/simulator/etcd-store';
import type { EtcdWorld } from '../../support/simulator/etcd-world';
import { isHeld } from '../../support/simulator/gitops';
import { refusalOf, run } from '../../support/simulator/shop';
import { recordIn } from './scenarios';

export const GOOD = ['good', 'good', 'good'];
export const BAD = ['bad', 'bad', 'bad'];

export const entryFor = (snapshot: string, id = 'undo') => ({ id, to: { snapshot } });
export const restoreTo = (snapshot: string, id?: string) =>
  etcdCommand(COORD, { entry: entryFor(snapshot, id) });

export const colourOn = (world: EtcdWorld, name: string): string | undefined =>
  valuesOf(writesIn(world.logOf({ metadata: { name } }))).colour;

/** The key `colour` on each voting member. */
export const colours = (world: EtcdWorld) =>
  world.votersOf(world.etcd()).map(({ metadata }) => colourOn(world, metadata.name));

/** Resolves to the message, having checked that the refusal touched nothing and holds no lock. */
export async function expectRefusal({ world, good }: Coord): Promise<string> {
  const message = await refusalOf(run(world, restoreTo(good)));
  expect(world.purges).toEqual([]);
  expect(colours(world)).toEqual(BAD);
  expect(isHeld(world)).toBe(false);
  expect(recordIn(world)?.state).toBe('refused');
  return message;
}
