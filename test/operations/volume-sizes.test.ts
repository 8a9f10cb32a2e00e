import { render } from 'keelson';
import { survey } from '../../operations/restore/survey';
import { takeBackGrowth } from '../../operations/volume-sizes';
import { reviewDeployed } from '../../stacks/pulumi/review';
import { SMALL } from '../support/small-environment';
import { StagedCluster } from '../support/cluster/static/applied';
import { Clinic, withOrders } from './doctor/support';
import { carryOut, expectRefusal, listed } from './repair/support';

const FIXED = { allowVolumeExpansion: false };
const LARGER = { storage: '50Gi' };
const fixed = (file?: unknown) => new Clinic(file).patch('StorageClass', 'fast', FIXED);

describe('a size that the class cannot give', () => {
  test('stops the run beforehand, whatever other objects the file has', async () => {
    const objects = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'own', namespace: 'shop' } },
    ];
    await expect(fixed().preflight(withOrders(LARGER, { objects }))).rejects.toThrow(
      /^VolumeCannotGrow: [^]*orders-1 has 20Gi, not 50Gi[^]*Nothing was changed/,
    );
  });

  test('passes on a class that expands, and with a restore', async () => {
    expect(await new Clinic().preflight(withOrders(LARGER))).toEqual([]);
    expect(await fixed().preflight(withOrders(LARGER), { restoring: ['orders'] })).toEqual([]);
  });

  test('is the one finding once it is applied, and going back passes', async () => {
    const status = { phase: 'Applying configuration' };
    const clinic = fixed(withOrders(LARGER)).patch('Cluster', 'orders', { status });
    expect(await clinic.only()).toMatchObject({
      code: 'VolumeCannotGrow',
      fix: expect.stringMatching(/storage back to 20Gi.*keelson repair test reset-size orders/),
    });
    expect(await clinic.preflight(SMALL)).toEqual([]);
  });
});

describe('going back', () => {
  /** The file says 20Gi, the Cluster 50Gi, and its claim `storage`. */
  function raised(storage: string): StagedCluster {
    const staged = new StagedCluster();
    staged.set('Cluster', 'orders', {
      spec: { storage: { size: '50Gi' } },
      status: { currentPrimary: 'orders-1' },
    });
    staged.add('PersistentVolumeClaim', 'orders-1', {
      apiVersion: 'v1',
      metadata: { labels: { 'cnpg.io/cluster': 'orders', 'cnpg.io/pvcRole': 'PG_DATA' } },
      spec: { resources: { requests: { storage } } },
    });
    return staged;
  }
  const stateOf = (staged: StagedCluster) => {
    const { spec, metadata } = staged.get('Cluster', 'orders');
    return [spec.storage.size, metadata.annotations?.['cnpg.io/validation']];
  };
  const takeBack = ({ session, rendering }: StagedCluster) =>
    takeBackGrowth(session, rendering.databases[0]!);
  const review = ({ session }: StagedCluster) =>
    reviewDeployed(session, render({ ...SMALL, apps: {} }));

  test('to the size of the claims is no shrink', async () => {
    const staged = raised('20Gi');
    expect(await review(staged)).toEqual([]);
    expect((await survey(staged.session, staged.rendering.databases)).resizing).toEqual(['orders']);
    await takeBack(staged);
    expect(stateOf(staged)).toEqual(['20Gi', undefined]);
  });

  test('turns validation on again after a run that died in between', async () => {
    const staged = raised('20Gi');
    staged.forbids = () => staged.writes.length > 1;
    await expect(takeBack(staged)).rejects.toThrow('may not patch');
    expect(stateOf(staged)).toEqual(['20Gi', 'disabled']);
    staged.forbids = () => false;
    await takeBack(staged);
    expect(stateOf(staged)).toEqual(['20Gi', undefined]);
  });

  test('is a repair too', async () => {
    const staged = raised('20Gi');
    expect(await listed(staged)).toContain('reset-size orders');
    await carryOut(staged, 'reset-size', 'orders');
    expect(stateOf(staged)).toEqual(['20Gi', undefined]);
  });

  test('is refused once a claim has grown', async () => {
    const staged = raised('50Gi');
    await expect(review(staged)).rejects.toThrow('cannot shrink from 50Gi to 20Gi');
    await takeBack(staged);
    await expectRefusal(staged, 'that its claims fit in', 'reset-size', 'orders');
  });
});
