import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import {
  type File,
  journalOf,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import { GOOD_TIME, PLAIN, promised } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run } from '../../../support/cluster/session';

export const SWITCH = { id: 'undo', to: { time: GOOD_TIME } };
export const IN_PLACE = { ...SWITCH, mode: 'in-place' };
export const SWITCH_LATEST = { id: 'undo', to: 'latest' };
export const IN_PLACE_LATEST = { ...SWITCH_LATEST, mode: 'in-place' };

/** The Restore step of `pulumi up`, for a file with these entries. */
export const restore = (...entries: object[]) => pulumiStep(restoring(...entries));

/** The whole of `pulumi up`. */
export async function up(k8s: FakeCluster, file: File): Promise<void> {
  await run(k8s, pulumiStep(file));
  k8s.apply(...file.plan.objects);
  await run(k8s, pulumiStep(file, 'Ready'));
}

export const lastRecord = (k8s: FakeCluster) => journalOf(k8s).restores.at(-1)!;
export const timeIn = (k8s: FakeCluster): string => new Date(k8s.now).toISOString();

export function annotate(k8s: FakeCluster, cluster: string, annotations: object): void {
  k8s.api.patch(k8s.pg.cluster(cluster), { metadata: { annotations } });
}

/** The first Cluster was never fenced or deleted, and serves every commit. */
export function expectOldIntact(k8s: FakeCluster): void {
  expect(
    k8s.recorder.events.filter(({ what, name }) => what !== 'created' && name === 'orders'),
  ).toEqual([]);
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
}

/** Resolves to the message, having checked that the refusal touched nothing and holds no lock. */
export async function expectRefusal(k8s: FakeCluster, entry: object, file = restoring(entry)) {
  const message = await refusalOf(run(k8s, pulumiStep(file)));
  expectOldIntact(k8s);
  expect(k8s.recorder.events).toEqual([]);
  expect(k8s.gitops.isHeld()).not.toBe(true);
  expect(lastRecord(k8s).state).toBe('refused');
  expect(message).toContain('nothing was changed');
  return message;
}

export const purges = (k8s: FakeCluster) =>
  k8s.recorder.events.filter(({ what, name }) => what === 'deleted' && name === 'orders');

/** Someone else puts a Cluster named `orders` in the place of whichever is there. */
export function replaceCluster(k8s: FakeCluster, annotations: object): string {
  const live = k8s.pg.cluster('orders');
  if (live) k8s.api.delete(live);
  k8s.wait(5);
  const rendered: any = PLAIN.plan.objects.find(({ kind }) => kind === 'Cluster');
  const { uid } = k8s.api.create({
    ...rendered,
    metadata: { ...rendered.metadata, annotations },
  }).metadata;
  k8s.wait(5);
  return uid;
}
