import { dump } from 'js-yaml';
import { render } from '../../../../charts/environment/render';
import { planHandover } from '../../../../operations/postgres/adopt/handover';
import { encodeRelease, readRelease } from '../../../../operations/postgres/adopt/helm-release';
import { FakeCluster } from '../../../support/cluster/fake-cluster';
import { bucket, cluster, imported, object } from './fixtures';

const helm = (release = 'shop') => ({
  labels: {
    'app.kubernetes.io/managed-by': 'Helm',
    'app.kubernetes.io/instance': release,
    team: 'a',
  },
  annotations: { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': 'shop' },
  managedFields: [{ manager: 'helm' }],
});
const core = (kind, name, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'shop', ...metadata },
});
const SPEC = { backup: { barmanObjectStore: bucket() } };

function deployed(
  marks: object,
  others: any[] = [],
  file: any[] = [cluster(SPEC)],
  spec: object = SPEC,
) {
  const { api: server, session } = new FakeCluster();
  const { uid } = server.create(cluster(spec, 'orders', marks)).metadata;
  server.create(core('Secret', 'orders-app', { ownerReferences: [{ kind: 'Cluster', uid }] }));
  for (const item of others) server.create(item);
  const database = render(imported(file).environment).databases[0]!;
  const plan = (name = 'orders') => planHandover(session.api, database, name, 'keelson');
  const handOver = async (steps?: number) => {
    for (const change of (await plan()).changes.slice(0, steps)) await change.make();
  };
  return { server, plan, handOver, get: (kind, name) => server.get(kind, name, 'shop') };
}

function revision(version, objects, more = {}) {
  const manifest = objects.map((item) => `---\n${dump(item)}`).join('');
  const release = encodeRelease({ name: 'shop', namespace: 'shop', version, manifest, ...more });
  return {
    ...core('Secret', `v${version}`, { labels: { owner: 'helm', name: 'shop' } }),
    data: { release },
  };
}

function underHelm() {
  const web = core('ConfigMap', 'orders', helm());
  const books = object(
    'Database',
    'books',
    { cluster: { name: 'orders' }, databaseReclaimPolicy: 'delete' },
    helm(),
  );
  const chart = [cluster(SPEC), core('Secret', 'keys'), books, web];
  const stored = [
    revision(1, chart),
    revision(2, chart, { hooks: [{ manifest: dump(chart[1]) }] }),
  ];
  return { web, ...deployed(helm(), [core('Secret', 'keys', helm()), books, web, ...stored]) };
}

test.each([0, 1, 3])(
  'Helm keeps only the rest, also after a run that made %i changes',
  async (steps) => {
    const { get, handOver, plan, web } = underHelm();
    await handOver(steps);
    await handOver();
    for (const name of ['v1', 'v2'])
      expect(readRelease(get('Secret', name)).manifest).toBe(`---\n${dump(web)}`);
    expect(readRelease(get('Secret', 'v2')).hooks).toEqual([]);
    for (const { metadata } of [get('Cluster', 'orders'), get('Secret', 'keys')]) {
      expect(metadata.labels).toEqual({ team: 'a' });
      expect(metadata.annotations['helm.sh/resource-policy']).toBe('keep');
      expect(metadata.annotations['meta.helm.sh/release-name']).toBeUndefined();
    }
    expect(get('Cluster', 'orders').metadata.managedFields).toMatchObject([
      { manager: 'keelson', fieldsV1: { 'f:spec': { 'f:backup': { 'f:barmanObjectStore': {} } } } },
    ]);
    expect(get('Secret', 'orders-app').metadata).toMatchObject({
      ownerReferences: [],
      labels: { 'cnpg.io/reload': 'true' },
    });
    expect(get('Database', 'books').spec.databaseReclaimPolicy).toBe('retain');
    expect(get('ConfigMap', 'orders').metadata).toMatchObject(web.metadata);
    expect((await plan()).changes).toEqual([]);
  },
);

test("another release's Secret is named and left alone", async () => {
  const { get, handOver, plan } = deployed(helm(), [
    core('Secret', 'keys', helm('vault')),
    revision(1, [cluster()]),
  ]);
  expect((await plan()).notes.join()).toContain('Secret shop/keys stays with Helm release vault');
  await handOver();
  expect(get('Secret', 'keys').metadata.annotations).toEqual(helm('vault').annotations);
});

const FLUX = {
  labels: {
    'kustomize.toolkit.fluxcd.io/name': 'old',
    'kustomize.toolkit.fluxcd.io/namespace': 'shop',
  },
};
const ARGO = { annotations: { 'argocd.argoproj.io/tracking-id': 'old:x/Cluster:shop/orders' } };

test.each([
  ['Kustomization', FLUX, { spec: { suspend: true } }],
  [
    'Application',
    ARGO,
    { metadata: { annotations: { 'argocd.argoproj.io/skip-reconcile': 'true' } } },
  ],
])('a %s must be held, and then loses its marks', async (kind, marks, hold) => {
  const { server, get, plan, handOver } = deployed(marks, [core(kind, 'old')]);
  expect((await plan()).obstacles).toEqual([
    expect.stringContaining(`${kind} shop/old would take`),
  ]);
  server.patch(get(kind, 'old'), hold);
  expect((await plan()).obstacles).toEqual([]);
  await handOver();
  const { metadata } = get('Cluster', 'orders');
  expect(JSON.stringify(metadata)).not.toContain('"old');
  expect(metadata.annotations).toMatchObject({
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  });
});

test('the marks of the Flux that applies our own tree stay', async () => {
  const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:keelson.dev/database': {} } } };
  const managedFields = [{ manager: 'kustomize-controller', fieldsV1 }];
  const { get, plan, handOver } = deployed({ ...FLUX, managedFields }, [
    core('Kustomization', 'old'),
  ]);
  expect((await plan()).obstacles).toEqual([]);
  await handOver();
  expect(get('Cluster', 'orders').metadata.labels).toEqual(FLUX.labels);
});

test('a busy release, a List in a release and a missing Cluster are refused', async () => {
  const busy = deployed(helm(), [
    revision(1, [cluster()], { info: { status: 'pending-upgrade' } }),
  ]);
  expect((await busy.plan()).obstacles.join()).toContain('pending-upgrade');
  await expect(busy.plan('typo')).rejects.toThrow('there is no Cluster shop/typo');
  const listed = deployed(helm(), [revision(1, [{ kind: 'List', items: [cluster()] }])]);
  await expect(listed.plan()).rejects.toThrow('inside a List');
});

test('a release that no Secret holds, and a file without its backups, are obstacles', async () => {
  expect((await deployed(helm()).plan()).obstacles.join()).toContain(
    'no Secret holds Helm release',
  );
  expect((await deployed({}).plan()).obstacles).toEqual([]);
  expect((await deployed({}, [], [cluster()]).plan()).obstacles.join()).toContain(
    'adopted.archive.serverName: gives none',
  );
});

test.each([
  ['7d', [expect.stringContaining('gives 7d, but ObjectStore store has 90d')]],
  ['90d', []],
])('a retention of %s is compared with the live store', async (retention, obstacles) => {
  const parameters = { barmanObjectName: 'store' };
  const spec = {
    plugins: [{ name: 'barman-cloud.cloudnative-pg.io', isWALArchiver: true, parameters }],
  };
  const store = (retentionPolicy) => ({
    ...object('ObjectStore', 'store', { configuration: bucket(), retentionPolicy }),
    apiVersion: 'barmancloud.cnpg.io/v1',
  });
  const { plan } = deployed({}, [store('90d')], [cluster(spec), store(retention)], spec);
  expect((await plan()).obstacles).toEqual(obstacles);
});

test('snapshot schedules and subscriptions are freed, and storage that stays outlives the release', async () => {
  const of = { cluster: { name: 'orders' } };
  const kept = [
    object('ScheduledBackup', 'snapshots', { ...of, method: 'volumeSnapshot' }, helm()),
    object('Subscription', 'feed', of, helm()),
  ];
  const claim = core('PersistentVolumeClaim', 'minio');
  const { get, handOver, plan } = deployed(helm(), [
    ...kept,
    revision(1, [cluster(), ...kept, claim]),
  ]);
  expect((await plan()).notes).toEqual([
    expect.stringContaining('will leave PersistentVolumeClaim minio'),
  ]);
  await handOver();
  const annotations = { 'helm.sh/resource-policy': 'keep' };
  const left = { ...claim, metadata: { ...claim.metadata, annotations } };
  expect(readRelease(get('Secret', 'v1')).manifest).toBe(`---\n${dump(left)}`);
});
