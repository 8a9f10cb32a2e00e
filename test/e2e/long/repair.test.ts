// One environment's bad day, without Pulumi. Each test starts where the one before it ended.
import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl } from '../support/cluster';
import { guardRefusal } from '../support/guards';
import { installOperators } from '../support/project';
import { Shop } from '../support/shop';

const shop = new Shop('repairs');
const { project, namespace, environment } = shop;
const VOLUME = 'repairs-disk';
const BAD_IMAGE = 'keelson.lab/absent:17.10';
const disk = { size: '1Gi', node: 'old-node', source: { kind: 'local' as const, path: '/mnt/a' } };

const repair = (...args: string[]) => project.keelson('repair', args);
const apply = (object: object) => kubectl(['apply', '-f', '-'], JSON.stringify(object));
const volume = () => get('default', 'pv', VOLUME);
const patch = (kind: string, name: string, fields: object) =>
  kubectl(['-n', namespace, 'patch', kind, name, '--type=merge', '-p', JSON.stringify(fields)]);
const sql = async (text: string) =>
  (await succeeding(project.keelson('psql', ['orders', '--superuser', '--', '-Atc', text]))).stdout;

async function applyTree(): Promise<void> {
  shop.save();
  const args = ['--out', project.folder, '--format', 'json'];
  const { stdout } = await succeeding(project.keelson('synth', args));
  for (const { name } of JSON.parse(stdout).environments[0].units) {
    if (name === 'database-orders') await succeeding(project.keelson('secrets'));
    await kubectl(['apply', '--server-side', '-k', path.join(project.folder, namespace, name)]);
    if (name === 'namespaces') await succeeding(project.keelson('secrets'));
  }
}

async function status() {
  const { code, stdout } = await project.keelson('status', ['--format', 'json']);
  return { code, row: JSON.parse(stdout).rows[0] };
}

beforeAll(async () => {
  await installOperators();
  environment.apps = {};
  environment.staticVolumes = { repairs: { volumes: { [VOLUME]: disk } } };
  Object.assign(shop.orders, { image: BAD_IMAGE, walStorage: '1Gi' });
  await applyTree();
});
afterAll(async () => {
  await shop.remove();
  await kubectl(['delete', `pv/${VOLUME}`, 'sc/repairs', '--ignore-not-found', '--wait=false']);
});

test('a first bootstrap that cannot pull its image is cleared, past the guard', async () => {
  await eventually('its Job cannot pull', async () =>
    JSON.stringify(await items(namespace, 'pods')).match(/ErrImage|ImagePullBackOff/),
  );
  await kubectl(['-n', shop.storeNamespace, 'rollout', 'status', 'deploy/main']);
  expect(await status()).toMatchObject({ code: 2, row: { state: 'unhealthy' } });
  const byHand = ['-n', namespace, 'cluster', 'orders', '--dry-run=server'];
  expect(await guardRefusal(...byHand)).toContain('this Cluster holds data');
  expect((await repair()).stdout).toContain('clear-bootstrap orders');

  const { stderr } = await succeeding(repair('clear-bootstrap', 'orders', '--yes'));
  expect(stderr).toContain('Its archive orders is empty');
  expect(await shop.clusterNames()).toEqual([]);
  expect(await items(namespace, 'pvc')).toEqual([]);
});

test('with the image corrected, it comes up healthy and backed up', async () => {
  delete shop.orders.image;
  await applyTree();
  await eventually('it has a backup', async () =>
    (await items(namespace, 'backups')).some(({ status }) => status?.phase === 'completed'),
  );
  await eventually('status finds no fault', async () => (await status()).code === 0);
  expect((await status()).row).toMatchObject({
    state: 'healthy',
    instances: { ready: 1, wanted: 1 },
    primary: 'orders-1',
    wal: 'last upload ok',
    recoverable: { from: expect.stringMatching(/^20/), until: 'latest' },
    certificateExpires: expect.stringMatching(/^20/),
  });
  expect((await succeeding(project.keelson('status'))).stdout).toMatch(/orders +database +healthy/);
});

test('broken credentials show as failing archiving', async () => {
  const { spec } = await get(namespace, 'objectstore', 'orders');
  const { accessKeyId } = spec.configuration.s3Credentials;
  const s3Credentials = { secretAccessKey: accessKeyId };
  await patch('objectstore', 'orders', { spec: { configuration: { s3Credentials } } });
  await sql('CREATE TABLE notes (note text)');
  // The sidecar keeps the store's settings for a while, so one segment may still get through.
  await eventually('an upload fails', async () => {
    await sql("INSERT INTO notes VALUES ('a'); SELECT pg_switch_wal()");
    const { conditions } = (await shop.cluster()).status;
    return conditions.some(({ reason }: any) => reason === 'ContinuousArchivingFailing');
  });
  expect(await status()).toMatchObject({ code: 2, row: { state: 'unprotected', wal: 'failing' } });
});

test('a Cluster that held rows and now cannot pull its image is not cleared', async () => {
  const { uid } = (await shop.cluster()).metadata;
  await patch('cluster', 'orders', { spec: { imageName: BAD_IMAGE } });
  await eventually('its instance cannot pull', async () => {
    const pod = await get(namespace, 'pod', 'orders-1');
    if (pod.metadata.deletionTimestamp)
      await kubectl(['-n', namespace, 'delete', 'pod', 'orders-1', '--grace-period=1']);
    return JSON.stringify(pod).match(/ErrImage|ImagePullBackOff/);
  });
  const { code, stderr } = await repair('clear-bootstrap', 'orders', '--yes');
  expect(code).toBe(1);
  for (const sign of ['currentPrimary', 'instance pod', 'marked ready', 'been backed up'])
    expect(stderr).toContain(sign);
  expect((await shop.cluster()).metadata).toMatchObject({ uid });
  expect(await items(namespace, 'pvc')).toHaveLength(2);
});

test('a static volume is released, and only then moved to another node', async () => {
  const phase = (wanted: string) =>
    eventually(`it is ${wanted}`, async () => (await volume()).status.phase === wanted);
  await apply({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'tenant', namespace },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'repairs',
      volumeName: VOLUME,
      resources: { requests: { storage: '1Gi' } },
    },
  });
  await phase('Bound');
  disk.node = 'new-node';
  shop.save();
  expect((await repair('recreate-volume', VOLUME, '--yes')).stderr).toContain('is bound');
  await kubectl(['-n', namespace, 'delete', 'pvc', 'tenant']);
  await phase('Released');

  await succeeding(repair('release-volume', VOLUME, '--dry-run'));
  expect((await repair('release-volume', VOLUME)).stderr).toContain('pass --yes');
  expect((await volume()).spec.claimRef.name).toBe('tenant');
  const { stderr } = await succeeding(repair('release-volume', VOLUME, '--yes'));
  expect(stderr).toContain('STILL ON IT');
  await phase('Available');

  await succeeding(repair('recreate-volume', VOLUME, '--yes'));
  const { spec, metadata } = await volume();
  expect(JSON.stringify(spec.nodeAffinity)).toContain('new-node');
  expect(metadata.annotations['keelson.dev/held-data-v1']).toBe(`${namespace}/tenant`);
});

test('a stuck rollout of a stand-in operator loses its earlier ReplicaSet alone', async () => {
  const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
  const rollOut = (image: string) =>
    apply({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'decoy', namespace, labels },
      spec: {
        selector: { matchLabels: { app: 'decoy' } },
        template: {
          metadata: { labels: { app: 'decoy' } },
          spec: { containers: [{ name: 'manager', image }] },
        },
      },
    });
  const sets = () => items(namespace, 'replicasets', '-l', 'app=decoy');
  for (const [index, image] of [BAD_IMAGE, `${BAD_IMAGE}-next`].entries()) {
    await rollOut(image);
    await eventually('it has its pod', async () => {
      return (await sets()).filter(({ status }) => status.replicas).length === index + 1;
    });
  }
  environment.operator = { external: true, namespace };
  shop.save();
  await succeeding(repair('clear-replicasets', '--yes'));
  const images = (await sets()).map(({ spec }) => spec.template.spec.containers[0].image);
  expect(images).toEqual([`${BAD_IMAGE}-next`]);
});
