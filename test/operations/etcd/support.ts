import { type Coord, COORD } from '../../support/cluster/etcd/fixtures';
import { etcdCommand } from '../../support/cluster/etcd/entry-points';
import { valuesOf, writesIn } from '../../support/cluster/etcd/store';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { isHeld } from '../../support/cluster/gitops';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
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
