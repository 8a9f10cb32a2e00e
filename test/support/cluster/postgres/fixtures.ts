// Worlds to start a test from, and things that happen to them.
import { provideSecrets } from '../../../../operations/secrets/secrets';
import type { Process } from '../faults';
import { type File, fileWith, pulumiStep } from './entry-points';
import { manageWith, type Tool } from '../gitops';
import { insertPosition, openTimeline, rowsOf } from './server';
import { sessionOn } from './session';
import { type Acknowledged, World } from './cloudnative-pg';

export const PLAIN = fileWith();
export const FOLDER = 's3://backups/prod/shop/orders';

export const run = <T>(world: World, process: Process<T>): Promise<T> => process(sessionOn(world));

/** Resolves to the message of the error that a run must end in. */
export function refusalOf(attempt: Promise<unknown>): Promise<string> {
  return attempt.then(
    () => Promise.reject(new Error('it was not refused')),
    (error: Error) => error.message,
  );
}

export function putSecret(
  { api }: World,
  name: string,
  values: Record<string, string>,
  namespace = 'shop',
): void {
  const encoded = Object.entries(values).map(([key, value]) => [key, btoa(value)]);
  const secret = { kind: 'Secret', metadata: { name, namespace } };
  const data = Object.fromEntries(encoded);
  if (api.find(secret)) api.patch(secret, { data });
  else api.create({ ...secret, data });
}

/**
 * What is there before Keelson: the namespaces, the keys to the store, and CAs, which are slow to
 * make.
 */
function prepare(world: World): void {
  for (const name of ['shop', 'staging']) {
    world.api.create({ kind: 'Namespace', metadata: { name } });
    putSecret(world, 's3-keys', { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' }, name);
  }
  putSecret(world, 's3-reader', { AWS_ACCESS_KEY_ID: 'reader', AWS_SECRET_ACCESS_KEY: 'reads' });
  const ca = { 'ca.crt': 'certificate', 'ca.key': 'key' };
  putSecret(world, 'orders-ca', ca);
  putSecret(world, 'staging-ca', ca, 'staging');
}

export function emptyWorld(): World {
  const world = new World();
  prepare(world);
  return world;
}

/** Applies the rendered objects, as Pulumi does once the Restore step has let it. */
export function apply({ api }: World, { plan }: File): void {
  for (const object of plan.objects) {
    if (api.find(object)) api.patch(object, object);
    else api.create(object);
  }
}

/** Moments in the shop's past, in whole seconds. */
export const BEFORE_BACKUP = '2026-03-01T11:00:00Z';
export const GOOD_TIME = '2026-03-01T12:01:00Z';
const JUST_DROPPED = '2026-03-01T12:01:10Z';

function waitFor(world: World, time: string): void {
  while (world.now < Date.parse(time)) world.pass(Math.min(250, Date.parse(time) - world.now));
}

async function openShop(): Promise<World> {
  const world = emptyWorld();
  for (const { secret, username } of PLAIN.plan.logins)
    putSecret(world, secret, { username, password: `${username}-password` });
  const session = sessionOn(world);
  await provideSecrets(session, PLAIN.plan.secrets);
  await pulumiStep(PLAIN)(session);
  apply(world, PLAIN);
  await pulumiStep(PLAIN, 'Ready')(session);
  waitFor(world, GOOD_TIME);
  waitFor(world, JUST_DROPPED);
  world.write({ drop: true });
  waitFor(world, '2026-03-01T12:01:40Z');
  return world;
}

let opened: Promise<World> | undefined;

/** A backed-up database under a busy writer, whose table was dropped a little after `GOOD_TIME`. */
export async function shop(tool?: Tool): Promise<World> {
  const world = (await (opened ??= openShop())).snapshot();
  if (tool) manageWith(world, tool, PLAIN.plan.objects);
  return world;
}

/** The rows that the application was promised, going by the commits that `keeps` picks. */
export function promised(
  world: World,
  keeps: (commit: Acknowledged) => boolean = () => true,
): number[] {
  return rowsOf(world.acknowledged.filter(keeps));
}

/** What was acknowledged up to a time, and by the Cluster that now serves. */
export function rewoundTo(world: World, time: string): number[] {
  const until = Date.parse(time);
  const uid = world.serving()[0]?.metadata.uid;
  return promised(world, (commit) => commit.time <= until || commit.by === uid);
}

export function lastWal(world: World, archive = 'orders'): string {
  return world.archive(`${FOLDER}/${archive}`).wal.at(-1)!.name;
}

/** Removes a segment from the store, counting from the end if negative, and returns its name. */
export function loseSegment(world: World, index: number): string {
  const archive = world.archive(`${FOLDER}/orders`);
  const lost = archive.wal.at(index)!;
  world.store.set(`${FOLDER}/orders`, { ...archive, wal: archive.wal.filter((s) => s !== lost) });
  return lost.name;
}

export function crash(world: World, cluster = 'orders'): void {
  world.serverOf(world.cluster(cluster))!.process = 'crashed';
  world.wait(2);
}

export function failOver(world: World): void {
  const server = world.serverOf(world.cluster('orders'))!;
  openTimeline(server, insertPosition(server));
}

export function loseEverythingButTheStore(world: World): void {
  world.api.forgetEverything();
  world.volumes.clear();
  world.gitops = undefined;
  prepare(world);
}
