import { render } from '../../../charts/environment/render';
import { NEVER_PRUNED } from '../../../charts/units/protection';
import { loadEnvironment } from '../../../project/files/load-environment';
import { expanded, expectRestricted, identities, only, podOf } from '../../support/chart';
import {
  CERT_MANAGER,
  coord,
  ETCD,
  inStore,
  RESTORE,
  S3,
  strategy,
  withEtcd,
} from '../../support/etcd-files';
import { scratchFolders } from '../../support/folders';
import { DATABASE, problemsOf, STORE, warningsOf } from '../../support/refusals';

const scratch = scratchFolders();
const unitOf = (file: unknown, name: string) =>
  render(file).units.find((unit) => unit.name === name)!;
const planOf = (file: unknown, name = 'coord') =>
  render(file).etcd.find((plan) => plan.name === name)!;
const clusterOf = (file: unknown, name?: string) => only(planOf(file, name).objects, 'EtcdCluster');
const folderOf = (file: unknown) => planOf(file).snapshots?.folder;
const COPY = {
  ...ETCD,
  namespace: 'drills',
  backup: false,
  copyOf: { etcd: 'coord', to: { snapshot: 'old' } },
};

describe('an etcd cluster', () => {
  test('has stable names, in the order to apply them in, all labelled', () => {
    const { objects, role, dependsOn } = unitOf(withEtcd(), 'etcd-coord');
    expect(identities(objects)).toEqual([
      'Service infra/coord-voters',
      'ServiceAccount infra/coord-etcd-snapshots',
      'Role infra/coord-etcd-snapshots',
      'RoleBinding infra/coord-etcd-snapshots',
      'EtcdCluster infra/coord',
      'CronJob infra/coord-etcd-snapshots',
    ]);
    for (const { metadata } of objects)
      expect(metadata.labels).toEqual({ 'keelson.dev/etcd': 'coord' });
    expect([role, dependsOn]).toEqual(['etcd', ['namespaces', 'operator-etcd', 'admission']]);
  });

  test('is protected with its namespace, unless that is turned off', () => {
    const marks = (protect?: boolean) =>
      [
        clusterOf(coord({ protect })),
        only(unitOf(coord({ protect }), 'namespaces').objects, 'Namespace', 'infra'),
      ].map(({ metadata }) => metadata.annotations?.['keelson.dev/protected']);
    expect(marks()).toEqual(['true', 'true']);
    expect(marks(false)).toEqual([undefined, undefined]);
  });

  test("takes the target's storage class only for volumes", () => {
    const target = { kind: 'gke', context: 'prod' };
    const storage = (given: unknown) =>
      clusterOf(withEtcd({ target }, { backup: false, storage: given })).spec.storage;
    expect(storage('2Gi')).toEqual({ size: '2Gi', storageClassName: 'premium-rwo' });
    expect(storage({ size: '1Gi', medium: 'Memory' })).toEqual({ size: '1Gi', medium: 'Memory' });
  });
});

describe('the operators', () => {
  const names = (file: unknown) => render(file).units.map(({ name }) => name);

  test('are installed only for what needs them', () => {
    expect(names(withEtcd())).toEqual(['namespaces', 'operator-etcd', 'admission', 'etcd-coord']);
    expect(names(withEtcd({ etcdOperator: { external: true } }))).not.toContain('operator-etcd');
    const databases = { orders: { ...DATABASE, backup: false } };
    expect(names(withEtcd({ databases }))).toContain('cloudnative-pg');
  });

  test("etcd's starts after cert-manager", () => {
    expect(unitOf(coord({ tls: CERT_MANAGER }), 'operator-etcd').dependsOn).toContain(
      'cert-manager',
    );
  });

  test("etcd's CRDs are never pruned, and each takes its own override", () => {
    const name = 'etcdmembers.etcd-operator.cozystack.io';
    const overrides = {
      [`CustomResourceDefinition/${name}`]: { metadata: { labels: { a: 'b' } } },
    };
    const { bundles } = unitOf(withEtcd({ etcdOperator: { overrides } }), 'operator-etcd');
    const kept = { merge: { metadata: { annotations: NEVER_PRUNED } } };
    expect(bundles.map(({ patches }) => patches)).toMatchObject([
      [kept],
      [kept, { target: { name } }],
      [kept],
    ]);
  });

  test('admission reads the journal', () => {
    const { objects } = unitOf(withEtcd(), 'admission');
    const { spec } = only(
      objects,
      'ValidatingAdmissionPolicy',
      'keelson-prod-etcd-first-generation',
    );
    expect(spec.paramKind).toEqual({ apiVersion: 'v1', kind: 'ConfigMap' });
  });

  test('admission guards only the kinds in use', () => {
    const policies = (file: unknown) =>
      unitOf(file, 'admission')
        .objects.filter(({ kind }) => kind === 'ValidatingAdmissionPolicy')
        .filter(({ metadata }) => !metadata.labels?.['keelson.dev/guards'])
        .map(({ metadata }) => metadata.name.replace('keelson-prod-', ''));
    const databases = { orders: { ...DATABASE, backup: false } };
    const forEtcd = ['etcd-clusters', 'etcd-first-generation'];
    const forDatabases = ['clusters', 'followers', 'first-generation'];
    expect(policies(withEtcd())).toEqual(forEtcd);
    expect(policies(withEtcd({ databases }))).toEqual([...forDatabases, ...forEtcd]);
    expect(policies({ ...withEtcd({ databases }), etcd: {} })).toEqual(forDatabases);
  });

  test.each([
    { 'quay.io/coreos/etcd': 'lab:5000/etcd' },
    { 'quay.io/coreos': 'lab:5000' },
    { 'quay.io/coreos/etcd:v3.6.17': 'lab:5000/etcd:v3.6.17' },
  ])("replace the members' image by %j", (replace) => {
    const file = withEtcd({
      images: { replace: { ...replace, 'ghcr.io': 'lab', 'example.org': 'lab' } },
    });
    const [{ image, env }] = podOf(unitOf(file, 'operator-etcd').objects).containers;
    expect(image).toBe('lab/cozystack/etcd-operator:v0.5.4');
    expect(env).toEqual([
      { name: 'OPERATOR_IMAGE', value: image },
      { name: 'ETCD_IMAGE_REPOSITORY', value: 'lab:5000/etcd' },
    ]);
    expect(planOf(file)).toMatchObject({
      etcdImage: 'lab:5000/etcd:v3.6.17',
      commandImage: 'lab/keelson:1',
    });
  });
});

describe('a strategy', () => {
  test("renders the design's example", () => {
    const file = strategy(
      {
        bucket: '{{ .Parameters.bucket }}',
        key: '{{ .Application.metadata.namespace }}/{{ .Application.metadata.name }}',
        credentialsSecret: '{{ .Application.metadata.name }}-etcd-backup-creds',
      },
      { bucket: 'mine' },
    );
    expect(folderOf(file)).toEqual({
      endpoint: S3.endpoint,
      bucket: 'mine',
      prefix: 'infra/coord',
      forcePathStyle: true,
      credentialsSecret: 'coord-etcd-backup-creds',
    });
    expect(planOf(file).secrets).toMatchObject([
      { name: 'coord-etcd-backup-creds', recipe: { kind: 'external' } },
    ]);
  });

  test.each([
    [undefined, 'prod/infra/coord'],
    ['/{{.Application.kind}}/{{ .Application.spec.replicas }}/', 'EtcdCluster/3'],
    [
      '{{ .Application.apiVersion }}/{{ .Application.spec.storage.size }}',
      'etcd-operator.cozystack.io/v1alpha2/2Gi',
    ],
    [
      ({ application, parameters }: any) => `${parameters.team}/${application.metadata.name}`,
      'red/coord',
    ],
  ])('with the key %s writes to %s', (key, prefix) => {
    expect(folderOf(strategy({ key }, { team: 'red' }))?.prefix).toBe(prefix);
  });

  test("fills in from a store, and finds Amazon's endpoint", () => {
    expect(folderOf(inStore({ ...STORE, path: 'team', region: 'eu-west-1' }))).toEqual({
      endpoint: 'https://s3.eu-west-1.amazonaws.com',
      bucket: 'backups',
      prefix: 'team/prod/infra/coord',
      region: 'eu-west-1',
      forcePathStyle: false,
      credentialsSecret: 'keys',
    });
  });

  test("copies an in-cluster store's keys, waits for it and is let in by its policy", () => {
    const file = { ...inStore({ kind: 'in-cluster' }), networkPolicies: true };
    const { secrets, dependsOn } = unitOf(file, 'etcd-coord');
    const from = { namespace: 'keelson-store', name: 'main-identities', identity: 'etcd:coord' };
    expect(secrets).toMatchObject([
      { name: folderOf(file)?.credentialsSecret, recipe: { kind: 'copy', from } },
    ]);
    expect(dependsOn).toContain('store-main');
    const [{ from: peers }] = only(unitOf(file, 'store-main').objects, 'NetworkPolicy').spec
      .ingress;
    expect(peers.map((peer: any) => peer.podSelector.matchLabels)).toEqual([
      { 'keelson.dev/etcd': 'coord' },
      { 'etcd-operator.cozystack.io/cluster': 'coord' },
    ]);
  });
});

describe('the schedule', () => {
  const file = withEtcd(
    { etcdStrategies: { nightly: { s3: { ...S3, region: '$(HOME)' } } } },
    { backup: { strategy: 'nightly', schedule: '@weekly', keep: 7 } },
  );

  test('runs the agent on the job that the plan holds', () => {
    const { objects, snapshots } = planOf(file);
    const { spec } = only(objects, 'CronJob');
    expect(spec).toMatchObject({
      schedule: '0 0 * * 0',
      timeZone: 'Etc/UTC',
      concurrencyPolicy: 'Forbid',
    });
    const pod = spec.jobTemplate.spec.template.spec;
    expectRestricted(pod);
    const [agent, verb, job] = pod.containers[0].args;
    expect([agent, verb, JSON.parse(expanded(job, { HOME: '/' }))]).toEqual([
      'agent',
      'snapshot',
      snapshots,
    ]);
    expect(snapshots?.keep).toBe(7);
  });

  test('may do no more than it must', () => {
    const apiGroups = ['etcd-operator.cozystack.io'];
    expect(only(planOf(file).objects, 'Role').rules).toEqual([
      { apiGroups, resources: ['etcdclusters'], resourceNames: ['coord'], verbs: ['get'] },
      {
        apiGroups: [''],
        resources: ['configmaps'],
        resourceNames: ['coord-etcd-restores'],
        verbs: ['get'],
      },
      { apiGroups, resources: ['etcdsnapshots'], verbs: ['create', 'get', 'delete'] },
    ]);
  });

  test('needs the name of the image that it runs', () => {
    expect(problemsOf(withEtcd({ commandImage: undefined }))).toEqual([
      expect.stringMatching(/^commandImage: .*Containerfile/),
    ]);
    expect(warningsOf(withEtcd({ commandImage: undefined }, { backup: false }))).toEqual([]);
  });
});

describe('a history', () => {
  test('renders its last entry, with the generation and never the mark', () => {
    const last = { id: 'again', to: { snapshot: 'later' }, timeoutMinutes: 30 };
    const { metadata, spec } = clusterOf(coord({ restores: [RESTORE, last] }));
    expect(metadata.annotations['keelson.dev/generation']).toBe('again');
    expect(metadata.annotations['keelson.dev/restore']).toBeUndefined();
    expect(spec.bootstrap.restore.source.s3.key).toBe('prod/infra/coord/later.db');
    expect(spec.progressDeadlineSeconds).toBe(1800);
  });

  test('keeps its source when backups move, if "from" pins it', () => {
    const etcdStrategies = { moved: { s3: { ...S3, bucket: 'other' } } };
    const restores = [{ ...RESTORE, from: { strategy: 'nightly' } }];
    const moved = withEtcd({ etcdStrategies }, { restores, backup: { strategy: 'moved' } });
    expect(clusterOf(moved)).toEqual(clusterOf(coord({ restores: [RESTORE] })));
  });

  test("pins its own snapshots and its copies'", () => {
    const file = withEtcd({ etcd: { twin: COPY, other: ETCD } }, { restores: [RESTORE] });
    expect(planOf(file).snapshots?.pinned).toEqual([RESTORE.to.snapshot, 'old']);
    expect(planOf(file, 'other').snapshots?.pinned).toEqual([]);
  });

  test('of a copy beside its source gets its root password', () => {
    const secure = { tls: CERT_MANAGER, auth: true };
    const file = withEtcd({ etcd: { twin: { ...COPY, ...secure, namespace: 'infra' } } }, secure);
    expect(
      planOf(file, 'twin').secrets.filter(({ recipe }) => recipe.kind === 'copy'),
    ).toMatchObject([
      { name: 'twin-etcd-root', recipe: { from: { namespace: 'infra', name: 'coord-etcd-root' } } },
    ]);
  });

  test("of a copy reads its source's folder, with the keys for reading", () => {
    const file = withEtcd({ etcd: { twin: COPY } });
    const { history, secrets } = planOf(file, 'twin');
    const source = { prefix: 'prod/infra/coord', credentialsSecret: 'twin-etcd-source-keys' };
    expect(history).toMatchObject([{ id: 'copy', mode: 'copy', snapshot: 'old', source }]);
    expect(secrets.filter(({ recipe }) => recipe.kind === 'copy')).toMatchObject([
      { name: 'twin-etcd-source-keys', recipe: { from: { namespace: 'infra', name: 'reader' } } },
    ]);
    expect(unitOf(file, 'etcd-twin').dependsOn).toContain('etcd-coord');
  });
});

test('a function in a strategy survives the loader', async () => {
  const source = `export default ${JSON.stringify(strategy({ key: 'KEY' }))};`.replace(
    '"KEY"',
    '({ application }: any) => `mine/${application.metadata.name}`',
  );
  const { rendering } = await loadEnvironment('prod', scratch({ 'stacks/prod.ts': source }));
  expect(rendering.etcd[0]?.snapshots?.folder.prefix).toBe('mine/coord');
});

describe('drills', () => {
  const drilled = (settings: object = {}) => planOf(coord({ drill: true, ...settings })).objects;
  const NAME = 'coord-etcd-drills';

  test("they add an account and a CronJob after the snapshots', and change nothing else", () => {
    const objects = drilled();
    const others = objects.filter(({ metadata }) => metadata.name !== NAME);
    expect(others).toEqual(planOf(withEtcd()).objects);
    expect(objects).toHaveLength(others.length + 4);
    expect(objects.at(-1)).toBe(only(objects, 'CronJob', NAME));
  });

  test('the account can read no Secret, enter no pod, and change only its own ConfigMaps', () => {
    const rights = only(drilled(), 'Role', NAME).rules.map(
      ({ verbs, resources, resourceNames = [] }: any) =>
        [verbs, resources, resourceNames].join(' '),
    );
    expect(rights).toEqual([
      'create,get,list,delete pods ',
      'get pods/log ',
      'create configmaps ',
      'get,patch,delete configmaps coord-last-drill,coord-objective-missed',
      'get etcdsnapshots ',
    ]);
  });

  test.each([
    ['0 2 * * *', '30 2 * * *'],
    ['@hourly', '30 0 * * *'],
    ['45 23 * * 0', '15 0 * * *'],
  ])('snapshots at "%s" are drilled at "%s"', (schedule, expected) => {
    const objects = drilled({ backup: { ...ETCD.backup, schedule } });
    expect(only(objects, 'CronJob', NAME).spec.schedule).toBe(expected);
  });
});
