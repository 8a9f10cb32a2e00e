// Worlds to start an etcd test from, and things that happen to them.
import type { Stored } from '../api-server';
import { etcdBackup, type EtcdFile, etcdFile, etcdStep } from './entry-points';
import { FILE, logIn } from './store';
import { EtcdWorld } from './etcd';
import { manageWith, type Tool } from '../gitops';
import { putSecret, run } from '../postgres/fixtures';

export const COORD = etcdFile();

export function emptyEtcdWorld(): EtcdWorld {
  const world = new EtcdWorld();
  world.api.create({ kind: 'Namespace', metadata: { name: 'infra' } });
  putSecret(world, 'keys', { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' }, 'infra');
  return world;
}

/** The whole of `pulumi up`. */
export async function etcdUp(world: EtcdWorld, file: EtcdFile): Promise<void> {
  await run(world, etcdStep(file));
  await run(world, etcdStep(file, 'EtcdSnapshot'));
  for (const object of file.plan.objects) {
    if (world.api.find(object)) world.api.patch(object, object);
    else world.api.create(object);
  }
  await run(world, etcdStep(file, 'EtcdReady'));
}

export interface Coord {
  readonly world: EtcdWorld;
  /** The snapshot in which `colour` is `good`, and the log that it holds. */
  readonly good: string;
  readonly goodLog: string;
}

async function open(): Promise<Coord> {
  const world = emptyEtcdWorld();
  await etcdUp(world, COORD);
  world.put('colour', 'good');
  const { name: good } = await run(world, etcdBackup(COORD));
  world.put('colour', 'bad');
  world.put('stray', 'yes');
  world.wait(4);
  return { world, good, goodLog: logIn(snapshotFile(world, good).bytes) };
}

let opened: Promise<Coord> | undefined;

/** Three members with two snapshots, whose keys were spoilt after the second. */
export async function coordWorld(tool?: Tool): Promise<Coord> {
  const start = await (opened ??= open());
  const world = start.world.snapshot();
  if (tool) manageWith(world, tool, COORD.plan.objects);
  return { ...start, world };
}

export function snapshotFile({ api }: EtcdWorld, name?: string, ending = 'db'): Stored | undefined {
  return api.list(FILE.kind).find(({ metadata }) => metadata.name.endsWith(`/${name}.${ending}`));
}

export function loseQuorum(world: EtcdWorld): void {
  for (const pod of world.votersOf(world.etcd()).slice(1))
    world.api.patch(pod, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
  world.wait(2);
}

/** A new Kubernetes cluster beside the same store. */
export function afterTotalLoss(lost: EtcdWorld): EtcdWorld {
  const world = emptyEtcdWorld();
  world.now = lost.now;
  for (const file of lost.api.list(FILE.kind)) world.api.create(file);
  return world;
}
