import { etcdCommand } from '../../support/cluster/etcd/entry-points';
import { type Coord, COORD } from '../../support/cluster/etcd/fixtures';
import { valuesOf, writesIn } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { refusalOf, run } from '../../support/cluster/session';
import { recordIn } from './scenarios';

export const GOOD = ['good', 'good', 'good'];
export const BAD = ['bad', 'bad', 'bad'];

export const entryFor = (snapshot: string, id = 'undo') => ({ id, to: { snapshot } });
export const restoreTo = (snapshot: string, id?: string) =>
  etcdCommand(COORD, { entry: entryFor(snapshot, id) });

export const colourOn = (k8s: FakeCluster, name: string): string | undefined =>
  valuesOf(writesIn(k8s.etcd.logOf({ metadata: { name } }))).colour;

/** The key `colour` on each voting member. */
export const colours = (k8s: FakeCluster) =>
  k8s.etcd.votersOf(k8s.etcd.cluster()).map(({ metadata }) => colourOn(k8s, metadata.name));

/** Resolves to the message, having checked that the refusal touched nothing and holds no lock. */
export async function expectRefusal({ k8s, good }: Coord): Promise<string> {
  const message = await refusalOf(run(k8s, restoreTo(good)));
  expect(k8s.recorder.events).toEqual([]);
  expect(colours(k8s)).toEqual(BAD);
  expect(k8s.gitops.isHeld()).toBe(false);
  expect(recordIn(k8s)?.state).toBe('refused');
  return message;
}
