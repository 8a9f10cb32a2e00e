// Instances with claims. As CloudNativePG does, it counts them by their claims, clones one that is
// missing under the lowest free serial, and removes the highest standby of too many.
import { render } from '../../../../charts/environment/render';
import type { ClusterApi, PodRef } from '../../../../operations/kubernetes/api';
import { plannedCluster } from '../../../../operations/session/plan';
import { SMALL } from '../../small-environment';
import type { Stored } from '../api-server';
import { FakeCluster } from '../fake-cluster';
import { GitOps } from '../gitops';
import type { Caller } from '../session';
import { Instances, TICK } from './instances';

const CLAIM = 'PersistentVolumeClaim';
const STATUS = 'cnpg.io/pvcStatus';
const labelsOf = (name: string) => ({ 'cnpg.io/cluster': 'orders', 'cnpg.io/instanceName': name });

export function fileOf(instances: number, storage: object) {
  const orders = { ...SMALL.databases.orders, instances, storage, backup: false };
  const rendering = render({ ...SMALL, apps: {}, stores: {}, databases: { orders } });
  const plan = rendering.databases[0]!;
  return { rendering, plan, planned: plannedCluster(plan) };
}

/** Each has a claim of 20Gi in the class `slow`, which holds 4Gi. */
export function withVolumes(instances = 3): FakeCluster & { instances: Volumes } {
  const k8s = new FakeCluster({ instances: Volumes, gitops: GitOps }, TICK);
  for (const name of ['orders-owner', 'orders-ca'])
    k8s.putSecret(`shop/${name}`, { password: 'secret', 'ca.crt': 'ca' });
  for (const name of ['slow', 'fast']) {
    const metadata = { namespace: undefined };
    k8s.add('StorageClass', name, { metadata, provisioner: name, allowVolumeExpansion: true });
  }
  k8s.instances.createCluster(instances, { storage: { size: '20Gi', storageClass: 'slow' } });
  return k8s as FakeCluster & { instances: Volumes };
}

export class Volumes extends Instances {
  gibibytes = 4;
  slots: object[] = [];
  unlogged: string[] = [];
  /** The instances that must be whole at any time. */
  private wanted = 0;

  get claims(): Stored[] {
    return this.k8s.api.list(CLAIM).filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  /** Such as `10Gi fast`, for each claim. */
  get disks(): string[] {
    return this.claims.map(
      ({ spec }) => `${spec.resources.requests.storage} ${spec.storageClassName}`,
    );
  }

  override createCluster(instances = 3, spec: object = {}): void {
    super.createCluster(instances, spec);
    this.wanted = instances;
    for (const name of this.servers.keys()) this.addClaim(name, 'ready');
    this.report();
  }

  override tick(): void {
    super.tick();
    const { api } = this.k8s;
    for (const claim of api.list(CLAIM)) {
      if (claim.metadata.deletionTimestamp && !this.pod(claim.metadata.name)) this.remove(claim);
    }
    const { instanceNames: names, readyInstances } = this.report();
    const { instances } = this.cluster.spec;
    if (api.list('Job').length > 0 || readyInstances !== names.length) return;
    if (api.list(CLAIM).length > names.length) return;
    if (names.length < instances) this.join(names);
    if (names.length <= instances) return;
    const name = names.findLast((it: string) => it !== this.primary);
    this.k8s.recorder.record('deleted', { metadata: { name: `by the operator ${name}` } });
    api.delete(this.k8s.find(CLAIM, name));
    api.delete(this.pod(name));
    this.stop(name);
  }

  override onWrite(before?: Stored, after?: Stored): void {
    const { api, recorder } = this.k8s;
    if (after?.kind === 'Cluster') {
      const [was, is] = [before, after].map(({ spec }) => parseInt(spec.storage.size));
      if (is! < was! && !after.metadata.annotations?.['cnpg.io/validation'])
        recorder.violate('the webhook would refuse a lower size');
    }
    if (after?.kind === CLAIM && after.status)
      api.patch(after, { status: { capacity: after.spec.resources.requests } });
    if (after) return;
    const { name, annotations } = before.metadata;
    if (before.kind === 'Job') return this.remove(this.pod(name));
    if (before.kind === 'Pod') return this.stop(name);
    if (annotations[STATUS] !== 'ready') return;
    recorder.record('deleted', before, { gitopsHeld: this.k8s.gitops.isHeld() });
    const marker = this.server(this.primary).log.findLast((row) => row.startsWith('rollout'));
    const whole = [...this.servers].filter(
      ([other, { up, log }]) => other !== name && up && log.includes(marker!),
    );
    if (name === this.primary || whole.length < this.wanted)
      recorder.violate(`${name} was deleted before its replacement had caught up`);
  }

  override serve(call: Caller, api?: ClusterApi): object {
    const { postgres } = super.serve(call) as { postgres: object };
    const state = ({ name }: PodRef) =>
      call(`state ${name}`, false, () => ({ replayedLsn: `0/${this.server(name).log.length}` }));
    const exec = ({ name }: PodRef, _container: string, [program]: string[]) =>
      call(`${program} ${name}`, false, () => {
        const used = this.gibibytes * 2 ** 20;
        const total = parseInt(this.k8s.find(CLAIM, name).status.capacity.storage) * 2 ** 20;
        const df = `/dev/a ${total} ${used} ${total - used} 1% /data`;
        return { succeeded: program !== 'env', output: program === 'du' ? `${used}\t/data` : df };
      });
    const catalogs = { slots: async () => this.slots, unloggedTables: async () => this.unlogged };
    return { api: { ...api, exec }, postgres: { ...postgres, state }, catalogs };
  }

  protected override createPod(name: string, ready: string): void {
    super.createPod(name, ready);
    const volumeMounts = [{ name: 'pgdata', mountPath: '/data' }];
    this.k8s.api.patch(this.pod(name), {
      spec: {
        containers: [{ name: 'postgres', image: 'postgresql:17.10', volumeMounts }],
        volumes: [{ name: 'pgdata', persistentVolumeClaim: { claimName: name } }],
      },
      status: {
        containerStatuses: [
          { name: 'postgres', state: { running: {} }, restartCount: ready === 'True' ? 5 : 0 },
        ],
      },
    });
  }

  private report(): Stored {
    const instanceNames = this.claims.map(({ metadata }) => metadata.name).sort();
    const readyInstances = [...this.servers.values()].filter(({ up }) => up).length;
    this.change({ status: { instanceNames, readyInstances } });
    return this.cluster.status;
  }

  private addClaim(name: string, status: string): Stored {
    const { size: storage, storageClass } = this.cluster.spec.storage;
    return this.k8s.add(CLAIM, name, {
      metadata: {
        labels: { ...labelsOf(name), 'cnpg.io/pvcRole': 'PG_DATA' },
        annotations: { [STATUS]: status },
        finalizers: ['protection'],
      },
      spec: { storageClassName: storageClass, resources: { requests: { storage } } },
      status: { phase: 'Bound', capacity: { storage } },
    });
  }

  private join(taken: string[]): void {
    const name = [1, 2, 3, 4, 5].map((it) => `orders-${it}`).find((it) => !taken.includes(it))!;
    const metadata = { labels: labelsOf(name) };
    const { uid } = this.addClaim(name, 'initializing').metadata;
    this.k8s.recorder.record('created', { metadata: { name } });
    this.k8s.add('Job', `${name}-join`, { metadata });
    const spec = { containers: [{ name: 'join' }] };
    this.k8s.add('Pod', `${name}-join`, { metadata, spec, status: { phase: 'Running' } });
    this.later(30, (it) => it.joined(name, uid));
  }

  private joined(name: string, uid: string): void {
    const claim = this.claims.find(({ metadata }) => metadata.uid === uid);
    if (!claim) return;
    if (this.k8s.faults.cloneHangs) return this.later(12, (it) => it.joined(name, uid));
    this.k8s.api.patch(claim, { metadata: { annotations: { [STATUS]: 'ready' } } });
    for (const kind of ['Job', 'Pod']) this.k8s.remove(kind, `${name}-join`);
    this.servers.set(name, { log: [], up: false, streaming: false });
    this.createPod(name, 'False');
    this.later(2, (it) => it.start(name));
  }

  private stop(name: string): void {
    this.servers.delete(name);
    this.later(3, (it) => it.remove(it.pod(name)));
  }
}
