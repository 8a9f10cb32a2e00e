import { render } from 'keelson';
import { ApiError } from '../../operations/kubernetes/api';
import { pendingChanges } from '../../operations/pending-changes/pending-changes';
import { reviewDeployed } from '../../stacks/pulumi/review';
import { SCENARIOS } from '../operations/postgres/restore/scenarios';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { command, fileWith, ORDERS } from '../support/cluster/postgres/entry-points';
import { PLAIN, shop } from '../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../support/cluster/session';
import { appliedCluster } from '../support/cluster/static/applied';
import { deployWithMocks } from '../support/pulumi-mocks';

const review = (k8s: FakeCluster, input: object) => reviewDeployed(sessionOn(k8s), render(input));
const edit = (k8s: FakeCluster, kind: string, fields: object) =>
  k8s.api.patch(k8s.api.get(kind, 'orders', 'shop'), fields);

test('defaults and other spellings in the live objects are no change', async () => {
  const k8s = await shop();
  const spec = {
    postgresUID: 26,
    storage: { size: '20480Mi', resizeInUseVolumes: true },
    postgresql: { parameters: { wal_level: 'logical', max_worker_processes: '32' } },
  };
  edit(k8s, 'Cluster', { spec });
  expect(await review(k8s, PLAIN.input)).toEqual([]);
});

test('a volume that was grown by hand cannot be applied back', async () => {
  const k8s = await shop();
  const fieldsV1 = { 'f:spec': { 'f:storage': { 'f:size': {} } } };
  const metadata = { managedFields: [{ manager: 'kubectl-edit', operation: 'Update', fieldsV1 }] };
  edit(k8s, 'Cluster', { metadata, spec: { storage: { size: '50Gi' } } });
  k8s.patch('PersistentVolumeClaim', 'orders-1', {
    metadata: { labels: { 'cnpg.io/pvcRole': 'PG_DATA' } },
    spec: { resources: { requests: { storage: '50Gi' } } },
  });
  expect(await refusalOf(pendingChanges(k8s.session, [PLAIN.plan]))).toMatch(
    /kubectl-edit has raised its storage to 50Gi[^]*Nothing was changed/,
  );
  expect(await review(k8s, fileWith({ storage: '50Gi' }).input)).toEqual([]);
});

test('a loss stops the run until the file consents, and is then only mentioned', async () => {
  const k8s = await shop();
  const { input } = fileWith({ backup: { store: 'main', retention: '7d' } });
  const consent = 'retention shop/orders 7d';
  expect(await refusalOf(review(k8s, input))).toContain(consent);
  expect(await review(k8s, { ...input, acceptLoss: [consent] })).toEqual([
    expect.stringMatching(/^data-loss, accepted: ObjectStore shop\/orders/),
  ]);
});

test('a consent is spent by the run that applies it, until it leaves the file', async () => {
  const k8s = await shop();
  const line = 'retention shop/orders 7d';
  const file = (retention: string, ...acceptLoss: string[]) => ({
    ...fileWith({ backup: { store: 'main', retention } }).input,
    acceptLoss,
  });
  const up = async (input: object) => {
    await review(k8s, input);
    const { inputs } = (await deployWithMocks(render(input))).get('ObjectStore shop/orders');
    edit(k8s, 'ObjectStore', { metadata: { annotations: null } });
    edit(k8s, 'ObjectStore', inputs);
  };
  // A run that fails before it gets that far spends nothing.
  await review(k8s, file('7d', line));
  await up(file('7d', line));
  await up(file('30d', line));
  expect(await refusalOf(review(k8s, file('7d', line)))).toMatch(/counts\s+only\s+once/);
  expect(await review(k8s, file('7d', line, line))).toEqual([expect.stringMatching(/accepted/)]);
  await up(file('30d'));
  expect(await review(k8s, file('7d', line))).toEqual([expect.stringMatching(/accepted/)]);
});

test('what is created while a consent is in the file is not covered by it', async () => {
  const acceptLoss = ['remove namespace shop', 'remove namespace other'];
  const stack = await deployWithMocks(render({ ...PLAIN.input, acceptLoss }));
  expect(stack.get('Namespace shop').inputs.metadata.annotations).toMatchObject({
    'keelson.dev/accept-loss-v1': 'remove namespace shop',
  });
});

test.each([
  ['backups are turned off', { backup: false }, 'stop backups'],
  ['the major goes up without an entry', { postgres: '18.1' }, 'upgradeTo'],
])('it is refused that %s', async (_name, change, words) => {
  expect(await refusalOf(review(await shop(), fileWith(change).input))).toContain(words);
});

test('an endpoint that leaves the file moves the archive', async () => {
  const k8s = await shop();
  edit(k8s, 'ObjectStore', { spec: { configuration: { endpointURL: 'https://s3.example' } } });
  expect(await refusalOf(review(k8s, PLAIN.input))).toContain('move backups');
});

test("a renamed database is a loss if this environment deployed it, and another's is left alone", async () => {
  const k8s = await shop();
  const renamed = { ...PLAIN.input, databases: { sales: { ...ORDERS, instances: 3 } } };
  const { annotations } = (await deployWithMocks(PLAIN.rendering)).get('Cluster shop/orders').inputs
    .metadata;
  edit(k8s, 'Cluster', { metadata: { annotations } });
  expect(await refusalOf(review(k8s, renamed))).toContain('is renamed to shop/sales');
  expect(await review(k8s, { ...renamed, name: 'other' })).toEqual([]);
});

test('a lower major is refused, unless the data never left it', async () => {
  const k8s = await shop();
  const imageName = 'ghcr.io/cloudnative-pg/postgresql:18.1';
  const holds = (majorVersion: number) =>
    edit(k8s, 'Cluster', { spec: { imageName }, status: { pgDataImageInfo: { majorVersion } } });
  holds(18);
  expect(await refusalOf(review(k8s, PLAIN.input))).toContain('18 to 17');
  holds(17);
  expect(await review(k8s, PLAIN.input)).toEqual([]);
});

test('a restart is announced', async () => {
  const { input } = fileWith({ parameters: { max_connections: 300 } });
  expect(await review(await shop(), input)).toEqual([expect.stringMatching(/^restart: Cluster/)]);
});

test('what cannot be listed is said, and any other error stops the run', async () => {
  const failing = async (status: number) =>
    reviewDeployed(
      sessionOn(await shop(), async ({ name }, effect) => {
        if (name === 'list PersistentVolume') throw new ApiError(status, 'no');
        return effect();
      }),
      PLAIN.rendering,
    );
  expect(await failing(403)).toEqual([expect.stringContaining('may not list PersistentVolume')]);
  expect(await refusalOf(failing(401))).toBe('no');
});

test.each(Object.entries(SCENARIOS))('%s passes, before it runs and after', async (_name, make) => {
  const { start: k8s, after, viaCommand } = await make();
  expect(await reviewDeployed(sessionOn(k8s), after.rendering)).toEqual([]);
  await run(k8s, viaCommand);
  expect(await reviewDeployed(sessionOn(k8s), after.rendering)).toEqual([]);
});

describe('a file that has not chosen what a commit waits for', () => {
  const undecided = (orders: object) => fileWith({ synchronous: undefined, ...orders });

  test('gets its restore, whatever the server added, and is asked afterwards', async () => {
    const k8s = await shop();
    edit(k8s, 'Cluster', { spec: { maxSyncReplicas: 0 } });
    expect(await refusalOf(review(k8s, undecided({}).input))).toContain('needs a choice');
    const file = undecided({ restores: [{ id: 'undo', to: 'latest' }] });
    expect(await review(k8s, file.input)).toEqual([]);
    await run(k8s, command(file));
    expect(await refusalOf(review(k8s, file.input))).toContain('needs a choice');
  });

  test('is stopped at an asynchronous Cluster, also beside a restore', async () => {
    const k8s = await shop();
    edit(k8s, 'Cluster', { spec: { postgresql: { synchronous: null } } });
    for (const restores of [[], [{ id: 'undo', to: 'latest' }]])
      expect(await refusalOf(review(k8s, undecided({ restores }).input))).toContain(
        'needs a choice',
      );
  });

  // A copy is a new database, and only the command loads a table, with no change to the file.
  const ASKED = ['a copy', 'one table'];
  const QUESTION = expect.stringContaining('needs a choice');

  test.each(Object.entries(SCENARIOS))(
    'holds up no restore in the file: %s',
    async (name, make) => {
      const { start: k8s, after } = await make();
      const input = JSON.parse(JSON.stringify(after.input));
      for (const database of Object.values<any>(input.databases)) delete database.synchronous;
      const outcome = await review(k8s, input).catch((error) => error.message);
      expect(outcome).toEqual(ASKED.includes(name) ? QUESTION : []);
    },
  );

  test.each([{ synchronous: true }, { overrides: { Cluster: { spec: { maxSyncReplicas: 1 } } } }])(
    'is stopped when an adopted Cluster would lose %j',
    async (setting) => {
      const adopted = { cluster: 'orders', archive: { path: 'old', serverName: 'orders' } };
      const before = undecided({ adopted, instances: 3, ...setting });
      const k8s = appliedCluster(before.input);
      expect(await review(k8s, before.input)).toEqual([]);
      const after = undecided({ adopted, instances: 3 }).input;
      expect(await refusalOf(review(k8s, after))).toMatch(/stays\s+asynchronous/);
    },
  );
});
