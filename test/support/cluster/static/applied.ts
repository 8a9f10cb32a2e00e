// Clusters in which nothing runs, and whose objects a test writes as the operators would.
import { render } from '../../../../charts/environment/render';
import { SMALL } from '../../small-environment';
import { FakeCluster } from '../fake-cluster';
import { Stubs } from './stubs';

const NOW = Date.parse('2027-01-10T12:00:00Z');
export const hoursAgo = (hours: number): string => new Date(NOW - hours * 3_600_000).toISOString();

/** The small environment's settings, with more for its database. */
export const ordersWith = (more: object) => ({
  databases: { orders: { ...SMALL.databases.orders, ...more } },
});

/** The small environment's objects, as rendered and with no status. */
export function appliedCluster(more: object = {}): FakeCluster {
  const k8s = new FakeCluster({ stubs: Stubs });
  k8s.now = NOW;
  k8s.rendering = render({ ...SMALL, apps: {}, ...more });
  k8s.apply(...k8s.rendering.units.flatMap(({ objects }) => objects));
  return k8s;
}

export function addJournal(k8s: FakeCluster, restore: object, holds: object[] = []): void {
  const record = { id: 'undo', mode: 'in-place', request: '', entry: {}, step: 'recover' };
  const restores = [{ ...record, runner: 'a', startedAt: hoursAgo(1), ...restore }];
  k8s.add('ConfigMap', 'orders-restores', {
    metadata: { labels: { 'keelson.dev/journal': 'restores' } },
    data: { 'journal.json': JSON.stringify({ version: 1, restores, holds }) },
  });
}
