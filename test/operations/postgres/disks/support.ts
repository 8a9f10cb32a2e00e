import { HEALTHY } from '../../../../health/postgres';
import { ApiError, type PodRef } from '../../../../operations/kubernetes/api';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import type { FakeSession } from '../../../support/cluster/session';
import { healthyCluster, withOrders } from '../../doctor/support';

export const CLAIM = 'PersistentVolumeClaim';
export const GROWING = { size: '20Gi', growTo: '50Gi' };
export const fileWith = (storage: object | string, more: object = {}) =>
  withOrders({ storage, ...more }, { commandImage: 'example.org/keelson:1' });

const GIB = 2 ** 30;

/** A running database whose volumes hold what a test says. */
export class Disks {
  readonly k8s: FakeCluster;
  readonly session: FakeSession;
  /** In Gi, on each claim. */
  used = () => 4;
  slots: object[] = [];
  isDown = false;

  constructor(storage: object | string = GROWING) {
    const k8s = (this.k8s = healthyCluster(fileWith(storage)));
    k8s.readOnly = false;
    const labels = { 'cnpg.io/instanceName': 'orders-1' };
    k8s.patch(CLAIM, 'orders-1', { metadata: { labels } });
    this.expand();
    this.session = k8s.session;
    Object.assign(this.session.api, { exec: this.exec });
  }

  /** What the driver does. */
  expand(): void {
    for (const claim of this.k8s.api.list(CLAIM))
      this.k8s.api.patch(claim, { status: { capacity: claim.spec.resources.requests } });
  }

  size(name = 'orders-1'): string {
    return this.k8s.find(CLAIM, name).spec.resources.requests.storage;
  }

  addClaim(name: string, storage: string, fields: object = {}): void {
    const { labels } = this.k8s.find(CLAIM, 'orders-1').metadata;
    this.k8s.add(CLAIM, name, {
      metadata: { labels: { ...labels, 'cnpg.io/instanceName': name } },
      spec: { storageClassName: 'fast', resources: { requests: { storage } } },
      status: { phase: 'Bound', capacity: { storage } },
    });
    this.k8s.patch(CLAIM, name, fields);
  }

  /** As when there is no room for a WAL segment. */
  stop(): void {
    this.isDown = true;
    const terminated = { exitCode: 4, finishedAt: new Date(this.k8s.now).toISOString() };
    const containerStatuses = [{ name: 'postgres', state: {}, lastState: { terminated } }];
    this.k8s.patch('Pod', 'orders-1', { status: { conditions: [], containerStatuses } });
    this.k8s.patch('Cluster', 'orders', { status: { phase: 'Not enough disk space' } });
  }

  start(): void {
    this.isDown = false;
    const conditions = [{ type: 'Ready', status: 'True' }];
    const containerStatuses = [{ name: 'postgres', ready: true, state: { running: {} } }];
    this.k8s.patch('Pod', 'orders-1', { status: { conditions, containerStatuses } });
    this.k8s.patch('Cluster', 'orders', { status: { phase: HEALTHY } });
  }

  private readonly exec = async ({ name }: PodRef, _container: string, [program]: string[]) => {
    if (this.isDown) throw new ApiError(500, 'container not found');
    const held = { segment: 2 ** 24, bytes: 8 * GIB, unarchived: 0, slots: this.slots };
    const total = parseInt(this.k8s.find(CLAIM, name).status.capacity.storage) * 2 ** 20;
    const used = Math.round(this.used() * 2 ** 20);
    const df = `/dev/a ${total} ${used} ${total - used} ${Math.ceil((100 * used) / total)}% /data`;
    return { succeeded: true, output: program === 'df' ? df : JSON.stringify(held), errors: '' };
  };
}

export const IDLE_SLOT = { name: 'feed', active: false, bytes: 7 * GIB };
