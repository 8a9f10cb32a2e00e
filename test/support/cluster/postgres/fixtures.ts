// Clusters to start a test from, and things that happen to them.
import { provideSecrets } from '../../../../operations/secrets/secrets';
import { Admission } from '../admission';
import { FakeCluster } from '../fake-cluster';
import { GitOps, type Tool } from '../gitops';
import { sessionOn } from '../session';
import { type Acknowledged, CloudNativePg } from './cloudnative-pg';
import { fileWith, pulumiStep } from './entry-points';
import { insertPosition, lsnText, openTimeline, rowsOf } from './server';

export const PLAIN = fileWith();
export const FOLDER = 's3://backups/prod/shop/orders';

/**
 * What is there before Keelson: the namespaces, the keys to the store, and CAs, which are slow to
 * make.
 */
function prepare(k8s: FakeCluster): void {
  for (const name of ['shop', 'staging']) {
    k8s.api.create({ kind: 'Namespace', metadata: { name } });
    k8s.putSecret(`${name}/s3-keys`, { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' });
  }
  k8s.putSecret('shop/s3-reader', { AWS_ACCESS_KEY_ID: 'reader', AWS_SECRET_ACCESS_KEY: 'reads' });
  const ca = { 'ca.crt': 'certificate', 'ca.key': 'key' };
  k8s.putSecret('shop/orders-ca', ca);
  k8s.putSecret('staging/staging-ca', ca);
}

export function emptyCluster(): FakeCluster {
  const k8s = new FakeCluster({ admission: Admission, pg: CloudNativePg, gitops: GitOps }, 100);
  prepare(k8s);
  return k8s;
}

/** Moments in the shop's past, in whole seconds. */
export const BEFORE_BACKUP = '2026-03-01T11:00:00Z';
export const GOOD_TIME = '2026-03-01T12:01:00Z';
const JUST_DROPPED = '2026-03-01T12:01:10Z';

function waitFor(k8s: FakeCluster, time: string): void {
  while (k8s.now < Date.parse(time)) k8s.pass(Math.min(250, Date.parse(time) - k8s.now));
}

async function openShop(): Promise<FakeCluster> {
  const k8s = emptyCluster();
  for (const { secret, username } of PLAIN.plan.logins)
    k8s.putSecret(`shop/${secret}`, { username, password: `${username}-password` });
  const session = sessionOn(k8s);
  await provideSecrets(session, PLAIN.plan.secrets);
  await pulumiStep(PLAIN)(session);
  k8s.apply(...PLAIN.plan.objects);
  await pulumiStep(PLAIN, 'Ready')(session);
  waitFor(k8s, GOOD_TIME);
  waitFor(k8s, JUST_DROPPED);
  k8s.pg.write({ drop: true });
  waitFor(k8s, '2026-03-01T12:01:40Z');
  return k8s;
}

let opened: Promise<FakeCluster> | undefined;

/** A backed-up database under a busy writer, whose table was dropped a little after `GOOD_TIME`. */
export async function shop(tool?: Tool): Promise<FakeCluster> {
  const k8s = (await (opened ??= openShop())).snapshot();
  if (tool) k8s.gitops.manage(tool, PLAIN.plan.objects);
  return k8s;
}

/** The rows that the application was promised, going by the commits that `keeps` picks. */
export function promised(
  k8s: FakeCluster,
  keeps: (commit: Acknowledged) => boolean = () => true,
): number[] {
  return rowsOf(k8s.pg.acknowledged.filter(keeps));
}

/** What was acknowledged up to a time, and by the Cluster that now serves. */
export function rewoundTo(k8s: FakeCluster, time: string): number[] {
  const until = Date.parse(time);
  const uid = k8s.pg.serving()[0]?.metadata.uid;
  return promised(k8s, (commit) => commit.time <= until || commit.by === uid);
}

/** The transaction that dropped the shop's table. */
export function dropOf(k8s: FakeCluster) {
  const { lsn } = k8s.pg.acknowledged.find(({ drop }) => drop)!;
  return { lsn, id: lsnText(lsn) };
}

export function lastWal(k8s: FakeCluster, archive = 'orders'): string {
  return k8s.pg.archive(`${FOLDER}/${archive}`).wal.at(-1)!.name;
}

/** Removes a segment from the store, counting from the end if negative, and returns its name. */
export function loseSegment(k8s: FakeCluster, index: number): string {
  const archive = k8s.pg.archive(`${FOLDER}/orders`);
  const lost = archive.wal.at(index)!;
  k8s.pg.store.set(`${FOLDER}/orders`, { ...archive, wal: archive.wal.filter((s) => s !== lost) });
  return lost.name;
}

export function crash(k8s: FakeCluster, cluster = 'orders'): void {
  k8s.pg.serverOf(k8s.pg.cluster(cluster))!.process = 'crashed';
  k8s.wait(2);
}

export function failOver(k8s: FakeCluster): void {
  const server = k8s.pg.serverOf(k8s.pg.cluster('orders'))!;
  openTimeline(server, insertPosition(server));
}

export function loseEverythingButTheStore(k8s: FakeCluster): void {
  k8s.api.forgetEverything();
  k8s.pg.volumes.clear();
  prepare(k8s);
}
