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
import {
  DATABASE,
  expectPair,
  pair,
  type Pair,
  problemsOf,
  STORE,
  warningsOf,
} from '../../support/refusals';

const KEY = 'etcdStrategies.nightly.s3.key: ';
const FOR_COORD = `${KEY}for etcd.coord, `;
const key = (given: unknown) => strategy({ key: given }, { team: 'red', none: '' });
const overriding = (overrides: object) => coord({ overrides });
const spec = (fields: object) => overriding({ EtcdCluster: { spec: fields } });
const copying = (copyOf: object, source: object = {}, settings: object = {}) =>
  withEtcd(
    {
      etcd: {
        twin: { ...ETCD, copyOf: { etcd: 'coord', to: RESTORE.to, ...copyOf }, ...settings },
      },
    },
    source,
  );
const named = (rows: Pair[]) => rows.map((row) => [row[0], row] as const);
const MEMORY = { size: '1Gi', medium: 'Memory' };
const FROM = { strategy: 'nightly' };

test.each(
  named([
    pair(
      'etcdStrategies.nightly.pvc: could not be restored from',
      (nightly) => withEtcd({ etcdStrategies: { nightly } }),
      { pvc: { claimName: 'snapshots' } },
      { s3: S3 },
    ),
    ...[
      '{{ .Parameters.team | lower }}',
      '{{ .Parameters.team }',
      '{{ .Values.team }}',
      '{{}}',
    ].map((bad) =>
      pair(
        `${KEY}the value is not a template that Keelson reads`,
        key,
        bad,
        '{{.Parameters.team}}',
      ),
    ),
    pair(
      `${FOR_COORD}uses .Parameters.taem, which is not known; did you mean ".Parameters.team"?`,
      key,
      '{{ .Parameters.taem }}',
      '{{ .Parameters.team }}',
    ),
    ...['metadata', 'metadata.uid', 'constructor.name'].map((field) =>
      pair(
        `${FOR_COORD}uses .Application.${field}, which is not known`,
        (name) => key(`{{ .Application.${name} }}`),
        field,
        'metadata.name',
      ),
    ),
    pair(`${FOR_COORD}uses .Parameters.none, which is empty`, key, 'a/{{ .Parameters.none }}', 'a'),
    ...['', '/', () => ' '].map((bad) => pair(`${FOR_COORD}renders empty`, key, bad, () => 'a')),
    pair(`${FOR_COORD}renders "a/../b"; use folders`, key, 'a/../b', 'a/b'),
    pair(
      `${FOR_COORD}returned 1; return text`,
      key,
      () => 1,
      () => '1',
    ),
    pair(
      `${FOR_COORD}threw`,
      (name) => key((given: any) => given[name].team),
      'params',
      'parameters',
    ),
    pair(
      `${FOR_COORD}returned "a/undefined"`,
      (name) => key(({ parameters }: any) => `a/${parameters[name]}`),
      'taem',
      'team',
    ),
    pair(`${KEY}the value is not allowed; use text, or a function`, key, 7, '7'),
    pair(
      'etcdStrategies.nightly.s3.bucket: is missing',
      (bucket) => strategy({ bucket }),
      undefined,
      'mine',
    ),
    pair(
      'etcdStrategies.nightly.store: "main" is of kind "gcs"',
      (kind) => inStore({ ...STORE, kind }),
      'gcs',
      's3',
    ),
    pair(
      'etcdStrategies.nightly.store: "main" has an endpointCA',
      (endpointCA) => inStore({ ...STORE, endpointCA }),
      { secret: 'ca', key: 'ca.crt' },
      undefined,
    ),
    ...[{ keys: { accessKeyId: 'id' } }, { credentialsSecret: undefined, iamRole: true }].map(
      (access) =>
        pair(
          'etcdStrategies.nightly.store: "main" has no Secret with just',
          (credentialsSecret) => inStore({ ...STORE, ...access }, { credentialsSecret }),
          undefined,
          'keys',
        ),
    ),
    pair(
      'etcdStrategies.nightly.store: "main" has its own address and keys',
      (s3) => inStore({ kind: 'in-cluster' }, s3),
      { credentialsSecret: 'keys' },
      { key: 'etcd' },
    ),
    pair(
      'etcd.other.backup: writes to s3://backups/infra as etcd.coord does',
      (field) => ({
        ...key(`{{ .Application.metadata.${field} }}`),
        etcd: { coord: ETCD, other: ETCD },
      }),
      'namespace',
      'name',
    ),
    pair(
      'etcd.other.backup: writes to s3://backups/etcd as etcd.coord does',
      (endpoint) =>
        withEtcd({
          etcdStrategies: {
            nightly: { s3: { ...S3, key: 'etcd' } },
            weekly: { s3: { ...S3, key: '/etcd/', endpoint } },
          },
          etcd: { other: { ...ETCD, backup: { strategy: 'weekly' } } },
        }),
      'https://S3.example.org:443/',
      'https://s3.example.net',
    ),
  ]),
)('strategy: %s', (_, row) => expectPair(row));

test.each([
  ['secretAccessKey', 'hunter2'],
  ['AWS_ACCESS_KEY_ID', 'hunter2'],
  ['session-token', 'hunter2'],
  ['password', 'hunter2'],
  ['user', 'AKIAIOSFODNN7EXAMPLE'],
  ['url', 'https://me:hunter2@s3.example.org'],
])('the parameter %s is refused as a credential, without its value', (name, value) => {
  const problems = problemsOf(strategy({}, { [name]: value }));
  expect(problems).toEqual([
    expect.stringContaining(`parameters.${name}: looks like a credential`),
  ]);
  expect(problems.join()).not.toMatch(/hunter2|AKIA/);
});

test('a parameter may name a Secret, or a key of the bucket', () => {
  const parameters = { secretName: 'a', credentialsSecret: 'b', key: 'c', keyPrefix: 'd' };
  expect(problemsOf(strategy({}, parameters))).toEqual([]);
});

test('a root password typed into the file is not repeated', () => {
  const problems = ['hunter2', { rootPassword: 'hunter2' }].flatMap((auth) =>
    problemsOf(coord({ tls: CERT_MANAGER, auth })),
  );
  expect(problems).toHaveLength(2);
  expect(problems.join()).not.toContain('hunter2');
});

test.each(
  named([
    pair(
      'etcdStrategies.nightly.store: "mian" is not one of the stores',
      (store) => withEtcd({ stores: { main: STORE }, etcdStrategies: { nightly: { store } } }),
      'mian',
      'main',
    ),
    pair(
      'etcd.coord.backup.strategy: "a" is not one of',
      (name) => coord({ backup: { strategy: name } }),
      'a',
      'nightly',
    ),
    pair(
      'etcd.coord.restores[0].from.strategy: "a" is not one of',
      (name) => coord({ restores: [{ ...RESTORE, from: { strategy: name } }] }),
      'a',
      'nightly',
    ),
    pair(
      'etcd.twin.copyOf.from.strategy: "a" is not one of',
      (name) => copying({ from: { strategy: name } }),
      'a',
      'nightly',
    ),
    pair(
      'etcd.twin.copyOf.etcd: "a" is not one of the etcd clusters',
      (etcd) => copying({ etcd }),
      'a',
      'coord',
    ),
    pair(
      'etcd.twin.copyOf.etcd: makes twin a copy of itself',
      (etcd) => copying({ etcd }),
      'twin',
      'coord',
    ),
    pair(
      'etcd.twin.copyOf: has no snapshots to read',
      (from) => copying({ from }, { backup: false }),
      undefined,
      FROM,
    ),
    pair(
      'etcd.coord.restores[0]: has no snapshots to read',
      (from) => coord({ backup: false, restores: [{ ...RESTORE, from }] }),
      undefined,
      FROM,
    ),
    pair(
      'etcd.twin.auth: is off, but a snapshot of coord turns it on',
      (auth) => copying({}, { tls: CERT_MANAGER, auth: true }, { tls: CERT_MANAGER, auth }),
      false,
      true,
    ),
    pair(
      'etcd.coord.restores[1].id: "undo" is used twice',
      (id) => coord({ restores: [RESTORE, { ...RESTORE, id }] }),
      'undo',
      'redo',
    ),
    pair(
      'etcd.twin.restores[0].id: "copy" is used twice',
      (id) => copying({}, {}, { restores: [{ ...RESTORE, id }] }),
      'copy',
      'undo',
    ),
    pair(
      'etcd.coord.restores[0].mode: "switch" is not allowed',
      (mode) => coord({ restores: [{ ...RESTORE, mode }] }),
      'switch',
      'in-place',
    ),
    pair(
      'etcd.coord.restores[0].to: "latest" is not allowed; use { snapshot }',
      (to) => coord({ restores: [{ ...RESTORE, to }] }),
      'latest',
      RESTORE.to,
    ),
    pair(
      'etcd.coord.restores[0].to.snapshot: "a.db" is not allowed',
      (snapshot) => coord({ restores: [{ ...RESTORE, to: { snapshot } }] }),
      'a.db',
      'a',
    ),
  ]),
)('history and references: %s', (_, row) => expectPair(row));

test.each(
  named([
    pair('etcd.coord.backup: is missing', (backup) => coord({ backup }), undefined, false),
    pair(
      'etcd.coord.backup.schedule: "30 0 2 * * *" is no',
      (schedule) => coord({ backup: { ...FROM, schedule } }),
      '30 0 2 * * *',
      '0 0 2 * * *',
    ),
    pair(
      'etcd.coord.storage.medium: "Memory" cannot be restored into',
      (backup) => coord({ storage: MEMORY, backup }),
      FROM,
      false,
    ),
    ...['3.5.21', '3.7.0', '3.60.0'].map((version) =>
      pair(
        `etcd.coord.version: "${version}" cannot be restored`,
        (backup) => coord({ version, backup }),
        FROM,
        false,
      ),
    ),
    pair(
      'etcd.twin.version: "3.5.21" cannot be restored',
      (version) => copying({}, {}, { version, backup: false }),
      '3.5.21',
      '3.6.0',
    ),
    pair(
      'etcd.coord.auth: would send passwords in the clear',
      (tls) => coord({ auth: true, tls }),
      undefined,
      CERT_MANAGER,
    ),
    pair(
      'etcd.coord.placement.tolerations: cannot be passed on',
      (name) => coord({ placement: { [name]: ['a'] } }),
      'tolerations',
      'nodes',
    ),
    pair(
      'etcd.coord: has the name of a database',
      (name) => withEtcd({ databases: { [name]: { ...DATABASE, backup: false } } }),
      'coord',
      'orders',
    ),
    pair(
      'databases.coord-client: needs Service infra/coord-client and so does etcd.coord',
      (namespace) =>
        withEtcd({ databases: { 'coord-client': { ...DATABASE, namespace, backup: false } } }),
      'infra',
      'shop',
    ),
    pair(
      'etcd.coord: needs ConfigMap infra/coord-etcd-restores and so does databases.coord-etcd',
      (namespace) =>
        withEtcd({ databases: { 'coord-etcd': { ...DATABASE, namespace, backup: false } } }),
      'infra',
      'shop',
    ),
    pair(
      `etcd.${'a'.repeat(34)}: the name`,
      (length) => withEtcd({ etcd: { ['a'.repeat(length)]: ETCD } }),
      34,
      54 - '-YYYYMMDD-HHMMSS-xxxx'.length,
    ),
    ...['0.5.3', '0.5.4-rc.1'].map((bad) =>
      pair(
        `etcdOperator.version: "${bad}" can turn`,
        (version) => withEtcd({ etcdOperator: { version } }),
        bad,
        '0.10.0',
      ),
    ),
    pair(
      'images.replace: gives etcd.coord "lab/etcd:mine"',
      (to) => withEtcd({ images: { replace: { 'quay.io/coreos/etcd': to } } }),
      'lab/etcd:mine',
      'lab/etcd',
    ),
    pair(
      'images.replace["quay.io"]: "a.b.svc/coreos/etcd:v3.6.17" names a Service',
      (to) => withEtcd({ images: { replace: { 'quay.io': to } } }),
      'a.b.svc',
      'a.b.org',
    ),
    pair(
      'commandImage: "<registry>/keelson:1"',
      (host) => withEtcd({ commandImage: `${host}/keelson:1` }),
      '<registry>',
      'example.org',
    ),
  ]),
)('settings: %s', (_, row) => expectPair(row));

test.each(
  named([
    ...['keelson.dev/etcd', 'etcd-operator.cozystack.io/role'].flatMap((label) => [
      pair(
        `etcd.coord.podLabels["${label}"]: is reserved`,
        (name) => coord({ podLabels: { [name]: 'a' } }),
        label,
        'tier',
      ),
      pair(
        `etcd.coord.overrides.EtcdCluster: changes spec.additionalMetadata.labels["${label}"]`,
        (name) => spec({ additionalMetadata: { labels: { [name]: 'a' } } }),
        label,
        'tier',
      ),
    ]),
    pair(
      'etcd.coord.overrides.EtcdCluster: changes metadata.annotations["keelson.dev/restore"]',
      (name) => overriding({ EtcdCluster: { metadata: { annotations: { [name]: 'a' } } } }),
      'keelson.dev/restore',
      'note',
    ),
    pair(
      'etcd.coord.overrides.Service: changes spec.selector',
      (name) => overriding({ Service: { spec: { selector: { [name]: null } } } }),
      'etcd-operator.cozystack.io/role',
      'tier',
    ),
    pair(
      'etcd.coord.overrides.EtcdCluster: changes spec.bootstrap',
      spec,
      { bootstrap: {} },
      { progressDeadlineSeconds: 900 },
    ),
    pair(
      'etcd.coord.overrides.EtcdCluster.spec.version: "3.5.21" cannot be restored',
      (version) => spec({ version }),
      '3.5.21',
      '3.6.1',
    ),
    pair(
      'etcd.coord.overrides.EtcdCluster.spec.replica: is not a field',
      (name) => spec({ [name]: 5 }),
      'replica',
      'replicas',
    ),
    pair(
      'etcd.coord.overrides.EtcdCluster.spec.tls.peer.certManager: gives certificates',
      (name) => spec({ tls: { peer: { [name]: { name: 'a' } } } }),
      'certManager',
      'secretRef',
    ),
    pair(
      'etcd.coord.overrides.EtcdCluster.metadata.annotations["kustomize.toolkit.fluxcd.io/force"]: "enabled"',
      (force) =>
        overriding({
          EtcdCluster: {
            metadata: { annotations: { 'kustomize.toolkit.fluxcd.io/force': force } },
          },
        }),
      'enabled',
      'disabled',
    ),
  ]),
)('overrides: %s', (_, row) => expectPair(row));

test.each(
  named([
    pair(
      'etcd.coord.members: 4 survive no more failures than 3 members',
      (members) => coord({ members }),
      4,
      5,
    ),
    pair(
      'etcd.coord.options.quotaBackendBytes: is above the storage',
      (quotaBackendBytes) => coord({ options: { quotaBackendBytes } }),
      2 ** 31 + 1,
      2 ** 31,
    ),
  ]),
)('warning: %s', (_, row) => expectPair(row, warningsOf));

test("one cluster's fault hides neither another's, nor adds any to its copies", () => {
  const file = copying({}, { storage: '2GB' });
  file.etcd.other = { ...ETCD, version: '3.5.21' };
  expect(problemsOf(file).map((line) => line.split(':')[0])).toEqual([
    'etcd.coord.storage',
    'etcd.other.version',
  ]);
});

test.each(
  named([
    pair(
      'etcd.coord.drill: needs snapshots',
      (backup) => coord({ drill: true, backup }),
      false,
      FROM,
    ),
    pair(
      'commandImage: is not set',
      (commandImage) => withEtcd({ commandImage }, { drill: true }),
      undefined,
      'example.org/keelson:1',
    ),
    pair(
      'etcd.coord.objectives: needs snapshots',
      (backup) => coord({ objectives: { recoveryTime: '5m' }, backup }),
      false,
      FROM,
    ),
    pair(
      'etcd.coord.objectives.recoveryPoint: is 1 d, but up to 3 d pass between snapshots',
      (schedule) => coord({ objectives: { recoveryPoint: '24h' }, backup: { ...FROM, schedule } }),
      '0 2 * * 1-5',
      '0 2 * * *',
    ),
  ]),
)('drills and objectives: %s', (_message, row) => expectPair(row));
