// What `backup.snapshots` renders, what is refused, and what a review says of it.
import { attemptRender } from '../../charts/environment/render';
import { compare } from '../../review/compare';
import { environmentWith } from '../charts/units/support';
import { review, risks, saying, side } from './sides';

const IMAGE = { commandImage: 'example.org/keelson:1' };
const withSnapshots = (snapshots: unknown = { className: 'csi' }, more: object = {}) => ({
  backup: { store: 'main', snapshots, ...more },
});
const on = (snapshots?: object, more?: object) =>
  side(withSnapshots({ className: 'csi', ...snapshots }, more), IMAGE);

describe('the setting', () => {
  const attempt = (orders: object, more: object = {}) =>
    attemptRender(environmentWith(orders, { ...IMAGE, ...more }));
  const eks = { kind: 'eks', context: 'c', cluster: 'main', region: 'eu-west-1' };

  test.each([
    [eks, 'ebs.csi.aws.com'],
    [{ ...eks, autoMode: true }, 'ebs.csi.eks.amazonaws.com'],
    [
      { kind: 'gke', context: 'c', project: 'shop-prod', location: 'us-east1' },
      'pd.csi.storage.gke.io',
    ],
  ])('needs no class on a cloud', (target, driver) => {
    const objects: any[] = attempt(withSnapshots(true), { target }).rendering!.units.flatMap(
      (unit) => unit.objects,
    );
    const [own, cluster] = ['VolumeSnapshotClass', 'Cluster'].map((kind) =>
      objects.find((object) => object.kind === kind),
    );
    expect(own).toMatchObject({ driver, deletionPolicy: 'Delete' });
    expect(cluster.spec.backup.volumeSnapshot.className).toBe(own.metadata.name);
  });

  const unowned = { spec: { backup: { volumeSnapshot: { snapshotOwnerReference: 'none' } } } };
  const server = { host: 'a.example.org', user: 'copier', password: { secret: 's', key: 'k' } };
  test.each([
    [withSnapshots(true), {}, 'needs a "className"'],
    [withSnapshots(), { operator: { version: '1.30.1' } }, 'needs CloudNativePG 1.30.2'],
    [{ ...withSnapshots(), standbyOf: { server } }, {}, 'cannot be taken of a standby'],
    [{ ...withSnapshots(), overrides: { Cluster: unowned } }, {}, 'would never expire'],
  ])('is refused where it cannot work', (orders, more, message) => {
    expect(attempt(orders, more).errors).toContainEqual({
      path: 'databases.orders.backup.snapshots',
      message: saying(message),
    });
  });

  test('warns that nothing expires them unattended without an image', () => {
    const warnings = (more: object) =>
      JSON.stringify(attempt(withSnapshots(), more).rendering!.warnings);
    expect(warnings({ commandImage: undefined })).toContain('a CronJob expires them');
    expect(warnings({})).not.toContain('CronJob');
  });
});

describe('a review', () => {
  test('finds no risk in turning them on, or in another class or schedule', () => {
    expect(review(side({}, IMAGE), on())).toEqual([]);
    expect(review(on(), on({ className: 'other', schedule: '@weekly' }))).toEqual([]);
  });

  test('says that restores get slower without them, and asks for no consent', () => {
    const changes = compare(on(), side({}, IMAGE));
    expect(changes).toContainEqual(
      expect.objectContaining({ risk: 'durability', message: saying('stop and expire') }),
    );
    expect(changes.filter(({ consent, risk }) => consent || risk === 'not-assessed')).toEqual([]);
  });

  test('does not take their schedule for one of base backups', () => {
    expect(risks(on(), on({}, { schedule: '@monthly' }))).toContain('durability');
  });

  test('finds nothing more in a restore', () => {
    const restores = [{ id: 'undo', to: 'latest' }];
    expect(risks(on(), side({ ...withSnapshots(), restores }, IMAGE))).toEqual(
      risks(side({}, IMAGE), side({ restores }, IMAGE)),
    );
  });
});
