// Clusters to start an etcd test from, and things that happen to them.
import { Admission } from '../admission';
import type { Stored } from '../api-server';
import { FakeCluster } from '../fake-cluster';
import { GitOps, type Tool } from '../gitops';
import { run } from '../session';
import { etcdBackup, etcdFile, type EtcdFile, etcdStep } from './entry-points';
import { Etcd } from './etcd';
import { FILE, logIn } from './store';

export const COORD = etcdFile();

export function emptyEtcdCluster(): FakeCluster {
  const k8s = new FakeCluster({ admission: Admission, etcd: Etcd, gitops: GitOps }, 100);
  k8s.api.create({ kind: 'Namespace', metadata: { name: 'infra' } });
  k8s.putSecret('infra/keys', { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' });
  return k8s;
}

/** The whole of `pulumi up`. */
export async function etcdUp(k8s: FakeCluster, file: EtcdFile): Promise<void> {
  await run(k8s, etcdStep(file));
  await run(k8s, etcdStep(file, 'EtcdSnapshot'));
  k8s.apply(...file.plan.objects);
  await run(k8s, etcdStep(file, 'EtcdReady'));
}

export interface Coord {
  readonly k8s: FakeCluster;
  /** The snapshot in which `colour` is `good`, and the log that it holds. */
  readonly good: string;
  readonly goodLog: string;
}

async function open(): Promise<Coord> {
  const k8s = emptyEtcdCluster();
  await etcdUp(k8s, COORD);
  k8s.etcd.put('colour', 'good');
  const { name: good } = await run(k8s, etcdBackup(COORD));
  k8s.etcd.put('colour', 'bad');
  k8s.etcd.put('stray', 'yes');
  k8s.wait(4);
  return { k8s, good, goodLog: logIn(snapshotFile(k8s, good).bytes) };
}

let opened: Promise<Coord> | undefined;

/** Three members with two snapshots, whose keys were spoilt after the second. */
export async function coordCluster(tool?: Tool): Promise<Coord> {
  const start = await (opened ??= open());
  const k8s = start.k8s.snapshot();
  if (tool) k8s.gitops.manage(tool, COORD.plan.objects);
  return { ...start, k8s };
}

export function snapshotFile(
  { api }: FakeCluster,
  name?: string,
  ending = 'db',
): Stored | undefined {
  return api.list(FILE.kind).find(({ metadata }) => metadata.name.endsWith(`/${name}.${ending}`));
}

export function loseQuorum(k8s: FakeCluster): void {
  for (const pod of k8s.etcd.votersOf(k8s.etcd.cluster()).slice(1))
    k8s.api.patch(pod, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
  k8s.wait(2);
}

/** A new Kubernetes cluster beside the same store. */
export function afterTotalLoss(lost: FakeCluster): FakeCluster {
  const k8s = emptyEtcdCluster();
  k8s.now = lost.now;
  for (const file of lost.api.list(FILE.kind)) k8s.api.create(file);
  return k8s;
}
