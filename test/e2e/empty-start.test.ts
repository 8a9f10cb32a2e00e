// A database that only a tree deploys. Each test starts where the one before it ended.
import { succeeding } from '../support/process';
import { eventually, items, kubectl } from './support/cluster';
import { removeGuards } from './support/guards';
import { installOperators } from './support/project';
import { Shop } from './support/shop';
import { entryIn, Tree } from './support/tree';

const shop = new Shop('empty-start', { protect: false });
const { project, namespace } = shop;
const tree = new Tree(project);
const UNIT = 'database-orders';

const sql = async (text: string) =>
  (await succeeding(project.keelson('psql', ['orders', '--superuser', '--', '-Atc', text]))).stdout;

beforeAll(async () => {
  await installOperators();
  shop.environment.apps = {};
  shop.save();
  await tree.render();
});
afterAll(() => shop.remove());

test('a new database starts by the command that its refusal prints', async () => {
  await tree.apply('namespaces', 'admission', 'store-main');
  const { stdout } = await succeeding(tree.follow(await tree.refusal(UNIT)));
  expect(stdout).toContain(`Started ${namespace}/orders`);
  await tree.apply(UNIT);
  await eventually('it has a backup', async () =>
    (await items(namespace, 'backups')).some(({ status }) => status?.phase === 'completed'),
  );
  await sql("CREATE TABLE notes AS SELECT 'kept' AS note");
  await shop.archiveAll();
});

test('the tree does not start it again once its Cluster is lost', async () => {
  await kubectl(['-n', namespace, 'delete', 'cluster', 'orders']);
  expect(await tree.refusal(UNIT)).toContain('would start empty');
  expect(await shop.clusterNames()).toEqual([]);
});

test('nor once its namespace is, and the printed entry brings its rows back', async () => {
  await kubectl(['-n', namespace, 'delete', 'pods', '--all', '--grace-period=1']);
  await kubectl(['delete', 'namespace', namespace]);
  await tree.apply('namespaces');
  const refusal = await tree.refusal(UNIT);
  expect(await shop.clusterNames()).toEqual([]);

  // On a new Kubernetes cluster, a tree that is applied all at once can be ahead of its policy.
  await removeGuards(namespace);
  await eventually('it gets in', () => tree.apply(UNIT).then(() => true));
  await tree.apply('admission');
  const { code, stdout } = await tree.follow(refusal);
  expect([code, await shop.clusterNames()]).toEqual([2, []]);

  shop.append(entryIn(stdout));
  await succeeding(tree.follow(stdout, '--yes'));
  await tree.render();
  await tree.apply(UNIT);
  expect(await sql('TABLE notes')).toBe('kept\n');
});

test('nor is it passed over in silence when it is lost after that restore', async () => {
  await kubectl(['-n', namespace, 'delete', 'cluster', 'orders']);
  await kubectl(['-n', namespace, 'delete', 'configmap', 'orders-restores']);
  const { code, stdout } = await project.keelson('secrets');
  expect([code, entryIn(stdout)]).toMatchObject([2, { to: 'latest' }]);
  expect(await shop.clusterNames()).toEqual([]);
});
