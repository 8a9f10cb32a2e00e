import {
  type File,
  journalOf,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { isHeld } from '../../support/cluster/gitops';
import {
  apply,
  GOOD_TIME,
  PLAIN,
  promised,
  refusalOf,
  run,
} from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';

export const SWITCH = { id: 'undo', to: { time: GOOD_TIME } };
export const IN_PLACE = { ...SWITCH, mode: 'in-place' };
export const SWITCH_LATEST = { id: 'undo', to: 'latest' };
export const IN_PLACE_LATEST = { ...SWITCH_LATEST, mode: 'in-place' };

/** The Restore step of `pulumi up`, for a file with these entries. */
export const restore = (...entries: object[]) => pulumiStep(restoring(...entries));

/** The whole of `pulumi up`. */
export async function up(world: World, file: File): Promise<void> {
  await run(world, pulumiStep(file));
  apply(world, file);
  await run(world, pulumiStep(file, 'Ready'));
}

export const lastRecord = (world: World) => journalOf(world).restores.at(-1)!;
export const timeIn = (world: World): string => new Date(world.now).toISOString();

export function annotate(world: World, cluster: string, annotations: object): void {
  world.api.patch(world.cluster(cluster), { metadata: { annotations } });
}

/** The first Cluster was never fenced or deleted, and serves every commit. */
export function expectOldIntact(world: World): void {
  expect(world.deeds.filter(({ what, name }) => what !== 'created' && name === 'orders')).toEqual(
    [],
  );
  expect(world.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
  expect(world.rows()).toEqual(promised(world));
}

/** Resolves to the message, having checked that the refusal touched nothing and holds no lock. */
export async function expectRefusal(world: World, entry: object, file = restoring(entry)) {
  const message = await refusalOf(run(world, pulumiStep(file)));
  expectOldIntact(world);
  expect(world.deeds).toEqual([]);
  expect(isHeld(world)).not.toBe(true);
  expect(lastRecord(world).state).toBe('refused');
  expect(message).toContain('nothing was changed');
  return message;
}

export const purges = (world: World) =>
  world.deeds.filter(({ what, name }) => what === 'deleted' && name === 'orders');

/** Someone else puts a Cluster named `orders` in the place of whichever is there. */
export function replaceCluster(world: World, annotations: object): string {
  const live = world.cluster('orders');
  if (live) world.api.delete(live);
  world.wait(5);
  const rendered: any = PLAIN.plan.objects.find(({ kind }) => kind === 'Cluster');
  const { uid } = world.api.create({
    ...rendered,
    metadata: { ...rendered.metadata, annotations },
  }).metadata;
  world.wait(5);
  return uid;
}
