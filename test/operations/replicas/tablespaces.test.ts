import { render } from '../../../charts/environment/render';
import { plannedCluster } from '../../../operations/session/plan';
import { PLAIN } from '../../support/cluster/postgres/fixtures';
import { sessionOn } from '../../support/cluster/session';
import { copiesOf, deployed, DEV, syncing } from './support';

const owner = { name: 'postgres' };

test("a replica has its source's tablespaces, on its own storage class", () => {
  const pvcTemplate = { storageClassName: 'fast', resources: { requests: { storage: '7Gi' } } };
  const tablespaces = [{ name: 'cold', temporary: true, storage: { pvcTemplate } }];
  const { databases } = PLAIN.input as any;
  const orders = { ...databases.orders, overrides: { Cluster: { spec: { tablespaces } } } };
  const source = { database: 'orders' };
  const drill = { namespace: 'shop', intent: 'verify', source, storageClass: 'slow' };
  const { sync } = render({ ...PLAIN.input, databases: { orders }, replicas: { drill } });
  expect(plannedCluster(sync.replicas[0]!).spec).toHaveProperty('tablespaces', [
    {
      name: 'cold',
      temporary: true,
      owner,
      storage: { size: '7Gi', storageClass: 'slow', resizeInUseVolumes: true },
    },
  ]);
});

test('a copy gets a volume for each tablespace that its backup names', async () => {
  const k8s = await deployed();
  const session = sessionOn(k8s);
  const list = async (plan, archives) =>
    (await session.archives.list(plan, archives)).map((listing) => ({
      ...listing,
      backups: listing.backups.map((backup) => ({ ...backup, tablespaces: ['cold'] })),
    }));
  await syncing(DEV)({ ...session, archives: { ...session.archives, list } });
  expect(copiesOf(k8s, DEV)[0].spec.tablespaces).toEqual([
    { name: 'cold', owner, storage: { size: '50Gi' } },
  ]);
});
