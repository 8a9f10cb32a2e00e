// Faults that are really caused. The operator and the plugin are shared, so theirs are on decoys.
import type { DatabaseSettings, EnvironmentFile } from 'keelson';
import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl } from '../support/cluster';
import { APP_IMAGE, installOperators, Project, SHARED_PLATFORM } from '../support/project';
import { deletePods } from '../support/shop';

const WELL = 'doctor-well';
const SICK = 'doctor-sick';
const DECOY = 'doctor-decoy';
const PULUMI = 'doctor-pulumi';
const NO_IMAGE = 'keelson.lab/absent:17.10';
const projects: Project[] = [];

function project(name: string, settings: Partial<EnvironmentFile>): Project {
  projects.push(new Project(name, { ...SHARED_PLATFORM, name, ...settings }));
  return projects.at(-1)!;
}

function database(namespace: string, settings: Partial<DatabaseSettings> = {}): DatabaseSettings {
  return {
    namespace,
    postgres: '17.10',
    storage: '1Gi',
    backup: false,
    protect: false,
    ...settings,
  };
}

const apply = (object: object) => kubectl(['apply', '-f', '-'], JSON.stringify(object));

async function applyUnits(from: Project, ...units: string[]): Promise<void> {
  await succeeding(from.keelson('synth', ['--out', from.folder]));
  for (const unit of units) {
    await kubectl(['apply', '--server-side', '-k', path.join(from.folder, from.stack, unit)]);
    if (unit === 'namespaces') await from.keelson('secrets');
  }
}

async function examine(of: Project): Promise<any> {
  const { stdout, code } = await of.keelson('doctor', ['--format', 'json']);
  return { ...JSON.parse(stdout), code };
}

const summary = ({ findings }: any) => findings.map((it: any) => `${it.code} ${it.path}`).sort();

function podThat(namespace: string, selector: string, shows: RegExp): Promise<unknown> {
  return eventually(`a pod of ${selector} shows ${shows}`, async () =>
    (await items(namespace, 'pods', '-l', selector)).some(({ status }) =>
      shows.test(JSON.stringify(status)),
    ),
  );
}

const well = project(WELL, {
  stores: { main: { kind: 'in-cluster', namespace: WELL, protect: false } },
  databases: { orders: database(WELL, { backup: { store: 'main' } }) },
});

const sick = project(SICK, {
  stores: { main: { kind: 's3', bucket: 'backups', credentialsSecret: 'never-made' } },
  staticVolumes: {
    [SICK]: {
      volumes: { [SICK]: { size: '1Gi', node: 'lab', source: { kind: 'local', path: '/unused' } } },
    },
  },
  databases: {
    image: database(SICK, { image: NO_IMAGE }),
    selector: database(SICK, { placement: { nodeSelector: { disk: 'tape' } } }),
    spread: database(SICK, { instances: 2, synchronous: false, placement: { spread: 'required' } }),
    classless: database(SICK, { storage: { size: '1Gi', storageClass: 'absent' } }),
    released: database(SICK, { storage: { size: '1Gi', storageClass: SICK } }),
    legacy: database(SICK, { backup: { store: 'main' } }),
  },
  apps: {
    keyless: {
      namespace: SICK,
      image: APP_IMAGE,
      port: 3000,
      env: { TOKEN: { secret: 'tokens', key: 'api' } },
    },
  },
});

const deployed = project(PULUMI, {});

beforeAll(installOperators);

afterAll(async () => {
  const namespaces = [WELL, SICK, DECOY, PULUMI];
  await kubectl(['delete', 'mutatingwebhookconfiguration', DECOY, '--ignore-not-found']);
  const policies = ['clusters', 'followers', 'first-generation'].map(
    (it) => `keelson-${PULUMI}-${it}`,
  );
  const kinds = 'validatingadmissionpolicy,validatingadmissionpolicybinding';
  await kubectl(['delete', kinds, ...policies, '--ignore-not-found']);
  for (const namespace of namespaces) await deletePods(namespace);
  await kubectl(['delete', 'namespace', ...namespaces, '--ignore-not-found', '--wait=false']);
  await kubectl(['delete', 'pv,storageclass', SICK, '--ignore-not-found', '--wait=false']);
  for (const each of projects) each.remove();
});

describe('faults side by side', () => {
  let report: any;
  const finding = (code: string) => report.findings.find((it: any) => it.code === code);

  beforeAll(async () => {
    await applyUnits(well, 'namespaces', 'store-main', 'database-orders');
    await applyUnits(sick, 'namespaces', 'volumes');
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'former', namespace: SICK },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: SICK,
        volumeName: SICK,
        resources: { requests: { storage: '1Gi' } },
      },
    };
    await apply(claim);
    await eventually(
      'it binds',
      async () => (await get(SICK, 'pv', SICK)).status.phase === 'Bound',
    );
    await kubectl(['-n', SICK, 'delete', 'pvc', 'former']);
    await kubectl([
      '-n',
      SICK,
      'create',
      'secret',
      'generic',
      'tokens',
      '--from-literal=web=hush-hush',
    ]);
    const databases = ['image', 'selector', 'spread', 'classless', 'released'];
    await applyUnits(sick, ...databases.map((name) => `database-${name}`), 'app-keyless');
    // As it was before the file moved it to the plugin. Hibernated Clusters are not examined, so
    // this one is kept cheap by a request that no node can meet.
    await apply({
      apiVersion: 'postgresql.cnpg.io/v1',
      kind: 'Cluster',
      metadata: { name: 'legacy', namespace: SICK },
      spec: {
        instances: 1,
        imageName: 'keelson.lab/postgresql:17.10',
        storage: { size: '1Gi' },
        resources: { requests: { memory: '900Gi' } },
        backup: {
          barmanObjectStore: {
            destinationPath: 's3://backups/legacy',
            s3Credentials: {
              accessKeyId: { name: 'tokens', key: 'web' },
              secretAccessKey: { name: 'tokens', key: 'web' },
            },
          },
        },
      },
    });
    await podThat(SICK, 'cnpg.io/cluster=image', /ImagePull/);
    await podThat(SICK, 'cnpg.io/cluster=legacy', /Insufficient memory/);
    await podThat(SICK, 'cnpg.io/cluster=spread', /anti-affinity/);
    await podThat(SICK, 'app.kubernetes.io/name=keyless', /CreateContainerConfigError/);
    report = await examine(sick);
  });

  test('each is named once, with none of what follows from it', () => {
    expect(summary(report)).toEqual([
      'ImageNotPulled databases.image',
      'LegacyBackup databases.legacy',
      'MissingSecret apps.keyless',
      'MissingSecret databases.legacy',
      'MissingStorageClass databases.classless',
      'NoMatchingNode databases.selector',
      'ReleasedVolume staticVolumes',
      'TooFewNodes databases.spread',
      'Unschedulable databases.legacy',
    ]);
    expect(report).toMatchObject({ code: 2, healthy: false, unread: [] });
  });

  test('with its cause and its fix, and no value of a Secret', () => {
    expect(finding('ImageNotPulled').cause).toContain(NO_IMAGE);
    expect(finding('ImageNotPulled').fix).toContain(`repair ${SICK} clear-bootstrap image`);
    expect(finding('NoMatchingNode').cause).toBe('no node has disk=tape');
    expect(finding('ReleasedVolume').fix).toContain(`repair ${SICK} release-volume ${SICK}`);
    expect(JSON.stringify(report)).toContain('it lacks api');
    expect(JSON.stringify(report)).not.toMatch(/hush-hush|aHVzaC1odXNo/);
  });
});

describe('an environment that was healthy', () => {
  const archiving = async () =>
    (await get(WELL, 'cluster', 'orders')).status.conditions.find(
      (it: any) => it.type === 'ContinuousArchiving',
    );

  test('has no finding, and nothing left unchecked', async () => {
    await eventually('it is backed up', async () =>
      (await items(WELL, 'backups')).some(({ status }) => status?.phase === 'completed'),
    );
    await kubectl(['-n', WELL, 'wait', '--for=condition=Ready', 'cluster/orders', '--timeout=5m']);
    expect(await examine(well)).toMatchObject({ code: 0, healthy: true, findings: [], unread: [] });
  });

  test('decoy webhook: one without a CA, then one that does not answer', async () => {
    const decoy = (caBundle?: string) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: DECOY },
      webhooks: [
        {
          name: 'decoy.keelson.dev',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          timeoutSeconds: 2,
          clientConfig: { service: { name: 'absent', namespace: WELL }, caBundle },
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': WELL } },
          rules: [
            {
              apiGroups: ['postgresql.cnpg.io'],
              apiVersions: ['v1'],
              operations: ['CREATE'],
              resources: ['clusters'],
            },
          ],
        },
      ],
    });
    await apply(decoy());
    expect(summary(await examine(well))).toEqual(['WebhookHasNoCa operator']);
    await apply(decoy((await get(WELL, 'secret', 'orders-ca')).data['ca.crt']));
    const report = await examine(well);
    expect(summary(report)).toEqual(['WebhookNotAnswering operator']);
    expect(report.findings[0].object).toBe('webhook decoy.keelson.dev');
    await kubectl(['delete', 'mutatingwebhookconfiguration', DECOY]);
  });

  test('decoy operator: stuck mid-rollout, in a namespace without the plugin', async () => {
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    const decoy = (image: string) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'decoy', namespace: DECOY, labels },
      spec: {
        progressDeadlineSeconds: 10,
        selector: { matchLabels: { app: 'decoy' } },
        template: {
          metadata: { labels: { app: 'decoy' } },
          spec: { containers: [{ name: 'manager', image }] },
        },
      },
    });
    await kubectl(['create', 'namespace', DECOY]);
    await apply(decoy('keelson.lab/pause:1'));
    await kubectl([
      '-n',
      DECOY,
      'wait',
      '--for=condition=Available',
      'deploy/decoy',
      '--timeout=5m',
    ]);
    await apply(decoy(NO_IMAGE));
    await podThat(DECOY, 'app=decoy', /ImagePull/);
    await eventually('the rollout gives up', async () =>
      JSON.stringify(await get(DECOY, 'deploy/decoy')).includes('ProgressDeadlineExceeded'),
    );
    const report = await examine(
      project(WELL, {
        operator: { external: true, namespace: DECOY },
        stores: { main: { kind: 'in-cluster', namespace: WELL } },
        databases: { orders: database(WELL, { backup: { store: 'main' } }) },
      }),
    );
    expect(summary(report)).toEqual(['MissingPlugin plugin', 'OperatorStuck operator']);
    expect(JSON.stringify(report)).toContain(`the image ${NO_IMAGE} cannot be pulled`);
  });

  // The next test edits a copy of the store's keys, which then differs from its original.
  const STALE_KEYS = 'StaleSecret databases.orders';

  test('archiving fails once its credentials are wrong', async () => {
    const { accessKeyId } = (await get(WELL, 'objectstore', 'orders')).spec.configuration
      .s3Credentials;
    const patch = JSON.stringify({ stringData: { [accessKeyId.key]: 'wrong-key-id' } });
    await kubectl(['-n', WELL, 'patch', 'secret', accessKeyId.name, '-p', patch]);
    const sql = ['-c', "SELECT pg_create_restore_point('x')", '-c', 'SELECT pg_switch_wal()'];
    await eventually('archiving fails', async () => {
      await kubectl(['-n', WELL, 'exec', 'orders-1', '-c', 'postgres', '--', 'psql', ...sql]);
      return (await archiving()).status === 'False';
    });
    const report = await examine(well);
    expect(summary(report)).toEqual(['ArchivingFailing databases.orders', STALE_KEYS]);
    expect(report.findings[0].evidence.join()).toMatch(/Forbidden|AccessDenied|InvalidAccessKeyId/);
  });

  test('a missing store is named in place of the archiving that it breaks', async () => {
    await kubectl(['-n', WELL, 'delete', 'objectstore', 'orders']);
    expect(summary(await examine(well))).toEqual(['MissingStore databases.orders', STALE_KEYS]);
  });
});

describe('pulumi up', () => {
  const write = (settings: Partial<EnvironmentFile>) =>
    deployed.write({ ...SHARED_PLATFORM, name: PULUMI, ...settings });

  test('changes nothing when a node selector matches no node', async () => {
    const placement = { nodeSelector: { disk: 'tape' } };
    write({ databases: { orders: database(PULUMI, { placement }) } });
    await deployed.initStack();
    const { code, stdout } = await deployed.pulumi('up', '--yes', '--skip-preview');
    expect(code).not.toBe(0);
    expect(stdout).toMatch(/NoMatchingNode: databases.orders[^]*Nothing was changed/);
    expect(await get(PULUMI, 'namespace', PULUMI)).toBeUndefined();
  });

  test('gives up on an image that cannot be pulled, for a database and for an application', async () => {
    write({
      databases: { orders: database(PULUMI, { image: NO_IMAGE }) },
      apps: { api: { namespace: PULUMI, image: NO_IMAGE, port: 3000 } },
    });
    const { code, stdout } = await deployed.pulumi('up', '--yes', '--skip-preview');
    expect(code).not.toBe(0);
    expect(stdout).toMatch(
      /Stuck: orders will not become ready.*\s+ImageNotPulled: databases.orders/,
    );
    expect(stdout).toMatch(/Stuck: api will not become ready.*\s+ImageNotPulled: apps.api/);
  });
});
