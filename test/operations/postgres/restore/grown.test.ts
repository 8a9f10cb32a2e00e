import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import { abort, fileWith, isDue, pulumiStep } from '../../../support/cluster/postgres/entry-points';
import { promised, shop } from '../../../support/cluster/postgres/fixtures';
import { run } from '../../../support/cluster/session';

const restores = [{ id: 'undo', to: 'latest' }];

function grow(k8s: FakeCluster): void {
  k8s.patch('PersistentVolumeClaim', 'orders-1', {
    metadata: { labels: { 'cnpg.io/pvcRole': 'PG_DATA' } },
    spec: { resources: { requests: { storage: '45Gi' } } },
  });
}

const fill = (k8s: FakeCluster) => (k8s.faults.backupBytes = 30 * 2 ** 30);

test.each<[string, { size: string; growTo?: string }, (k8s: FakeCluster) => unknown, string[]]>([
  ['the size that the old claims grew to', { size: '20Gi' }, grow, ['45Gi', '20Gi']],
  ['a lower size that the file asks for', { size: '10Gi' }, grow, ['10Gi']],
  ['room for the backup', { size: '20Gi', growTo: '1Ti' }, fill, ['50Gi', '20Gi']],
  ['no more than the ceiling', { size: '20Gi', growTo: '40Gi' }, fill, ['40Gi', '20Gi']],
])("a restored Cluster gets %s, and ends with the file's", async (_, storage, arrange, sizes) => {
  const k8s = await shop();
  arrange(k8s);
  const seen = new Set<string>();
  k8s.afterCall = () => {
    const size = k8s.find('Cluster', 'orders-undo')?.spec.storage.size;
    if (size) seen.add(size);
  };
  const file = fileWith({ storage, restores });
  await run(k8s, pulumiStep(file));
  expect([...seen]).toEqual(sizes);
  expect(
    k8s.find('Cluster', 'orders-undo').metadata.annotations['cnpg.io/validation'],
  ).toBeUndefined();
  expect(k8s.pg.rows()).toEqual(promised(k8s));
  expect(await isDue(k8s.session, file)).toBe(false);
});

test("an abort after clients have moved also leaves it with the file's size", async () => {
  const k8s = await shop();
  grow(k8s);
  const file = fileWith({ restores });
  const size = () => k8s.find('Cluster', 'orders-undo').spec.storage.size;
  await killAt(k8s, 'step prove', pulumiStep(file));
  expect(size()).toBe('45Gi');
  await run(k8s, abort(file));
  expect(size()).toBe('20Gi');
});
