import { render } from 'keelson';
import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { takeBackGrowth } from '../../../../operations/postgres/cluster/volume-sizes';
import { reviewDeployed } from '../../../../stacks/pulumi/review';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { appliedCluster } from '../../../support/cluster/static/applied';
import { SMALL } from '../../../support/small-environment';
import { healthyCluster, onlyFinding, runPreflight, withOrders } from '../../doctor/support';
import { carryOut, expectRefusal, listed } from '../../repair/support';

const FIXED = { allowVolumeExpansion: false };
const LARGER = { storage: '50Gi' };
const fixed = (file?: unknown) => healthyCluster(file).patch('StorageClass', 'fast', FIXED);

describe('a size that the class cannot give', () => {
  test('stops the run beforehand, whatever other objects the file has', async () => {
    const objects = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'own', namespace: 'shop' } },
    ];
    await expect(runPreflight(fixed(), withOrders(LARGER, { objects }))).rejects.toThrow(
      /^VolumeCannotGrow: [^]*orders-1 has 20Gi, not 50Gi[^]*Nothing was changed/,
    );
  });

  test('passes on a class that expands, and with a restore', async () => {
    expect(await runPreflight(healthyCluster(), withOrders(LARGER))).toEqual([]);
    expect(await runPreflight(fixed(), withOrders(LARGER), { restoring: ['orders'] })).toEqual([]);
  });

  test('is the one finding once it is applied, and going back passes', async () => {
    const status = { phase: 'Applying configuration' };
    const k8s = fixed(withOrders(LARGER)).patch('Cluster', 'orders', { status });
    expect(await onlyFinding(k8s)).toMatchObject({
      code: 'VolumeCannotGrow',
      fix: expect.stringMatching(/storage back to 20Gi.*keelson repair test reset-size orders/),
    });
    expect(await runPreflight(k8s, SMALL)).toEqual([]);
  });
});

describe('going back', () => {
  /** The file says 20Gi, the Cluster 50Gi, and its claim `storage`. */
  function raised(storage: string): FakeCluster {
    const k8s = appliedCluster();
    k8s.patch('Cluster', 'orders', {
      spec: { storage: { size: '50Gi' } },
      status: { currentPrimary: 'orders-1' },
    });
    k8s.add('PersistentVolumeClaim', 'orders-1', {
      apiVersion: 'v1',
      metadata: { labels: { 'cnpg.io/cluster': 'orders', 'cnpg.io/pvcRole': 'PG_DATA' } },
      spec: { resources: { requests: { storage } } },
    });
    return k8s;
  }
  const stateOf = (k8s: FakeCluster) => {
    const { spec, metadata } = k8s.find('Cluster', 'orders');
    return [spec.storage.size, metadata.annotations?.['cnpg.io/validation']];
  };
  const takeBack = ({ session, rendering }: FakeCluster) =>
    takeBackGrowth(session, rendering.databases[0]!);
  const review = ({ session }: FakeCluster) =>
    reviewDeployed(session, render({ ...SMALL, apps: {} }));

  test('to the size of the claims is no shrink', async () => {
    const k8s = raised('20Gi');
    expect(await review(k8s)).toEqual([]);
    expect((await pendingChanges(k8s.session, k8s.rendering.databases)).resizing).toEqual([
      'orders',
    ]);
    await takeBack(k8s);
    expect(stateOf(k8s)).toEqual(['20Gi', undefined]);
  });

  test('turns validation on again after a run that died in between', async () => {
    const k8s = raised('20Gi');
    k8s.faults.forbids = () => k8s.writes.length > 1;
    await expect(takeBack(k8s)).rejects.toThrow('may not patch');
    expect(stateOf(k8s)).toEqual(['20Gi', 'disabled']);
    k8s.faults.forbids = () => false;
    await takeBack(k8s);
    expect(stateOf(k8s)).toEqual(['20Gi', undefined]);
  });

  test('is a repair too', async () => {
    const k8s = raised('20Gi');
    expect(await listed(k8s)).toContain('reset-size orders');
    await carryOut(k8s, 'reset-size', 'orders');
    expect(stateOf(k8s)).toEqual(['20Gi', undefined]);
  });

  test('takes new instances once a claim has grown', async () => {
    const k8s = raised('50Gi');
    expect(await review(k8s)).toEqual([
      expect.stringMatching(/^restart: .* shrinks from 50Gi to 20Gi/),
    ]);
    await takeBack(k8s);
    await expectRefusal(k8s, 'that its claims fit in', 'reset-size', 'orders');
  });
});
