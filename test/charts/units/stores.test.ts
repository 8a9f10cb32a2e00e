import * as fc from 'fast-check';
import { all, one, ORDERS, renderWith, S3, secret, unit } from './support';

const withStore = (main: object, backup = {}, more = {}) =>
  renderWith({ backup: { store: 'main', ...backup } }, { stores: { main }, ...more });
const storeOf = (...given: Parameters<typeof withStore>) =>
  one(withStore(...given), 'ObjectStore').spec;
const key = (name: string, from = 'keys') => ({ name: from, key: name });
const AZURE = { kind: 'azure', account: 'shop', container: 'backups' };
const ROLE = 'arn:aws:iam::123456789012:role/pg';

test('S3 takes an endpoint, its CA, a region, a folder and any key names', () => {
  const { configuration, instanceSidecarConfiguration } = storeOf({
    ...S3,
    path: '/team/pg/',
    endpoint: 'https://s3.example.org/',
    endpointCA: { secret: 'ca', key: 'ca.crt' },
    region: 'eu-1',
    keys: { accessKeyId: 'id', sessionToken: 'token' },
  });
  expect(configuration).toMatchObject({
    destinationPath: 's3://backups/team/pg/prod/shop/orders',
    endpointURL: 'https://s3.example.org',
    endpointCA: key('ca.crt', 'ca'),
    s3Credentials: {
      accessKeyId: key('id', 's3-keys'),
      secretAccessKey: key('AWS_SECRET_ACCESS_KEY', 's3-keys'),
      sessionToken: key('token', 's3-keys'),
    },
  });
  expect(instanceSidecarConfiguration.env).toEqual([
    { name: 'AWS_DEFAULT_REGION', value: 'eu-1' },
    { name: 'AWS_REQUEST_CHECKSUM_CALCULATION', value: 'when_required' },
    { name: 'AWS_RESPONSE_CHECKSUM_VALIDATION', value: 'when_required' },
  ]);
});

test("a database's own credentials replace the store's, and are waited for", () => {
  const rendering = withStore(S3, { credentialsSecret: 'own' });
  const { s3Credentials } = one(rendering, 'ObjectStore').spec.configuration;
  expect(s3Credentials.accessKeyId.name).toBe('own');
  expect(secret(rendering, 's3-keys')).toBeUndefined();
  expect(secret(rendering, 'own')!.recipe).toEqual({
    kind: 'external',
    keys: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'],
  });
});

test.each([
  [
    { kind: 's3', bucket: 'backups', iamRole: ROLE },
    { s3Credentials: { inheritFromIAMRole: true } },
    { 'eks.amazonaws.com/role-arn': ROLE },
  ],
  [
    { kind: 'gcs', bucket: 'backups', credentialsSecret: 'keys' },
    {
      destinationPath: 'gs://backups/prod/shop/orders',
      googleCredentials: { applicationCredentials: key('credentials.json') },
    },
    undefined,
  ],
  [
    { ...AZURE, credentialsSecret: 'keys' },
    {
      destinationPath: 'https://shop.blob.core.windows.net/backups/prod/shop/orders',
      azureCredentials: {
        storageAccount: key('AZURE_STORAGE_ACCOUNT'),
        storageKey: key('AZURE_STORAGE_KEY'),
      },
    },
    undefined,
  ],
])('%j is reached as it says', (store, configuration, annotations) => {
  const rendering = withStore(store);
  expect(one(rendering, 'ObjectStore').spec.configuration).toMatchObject(configuration);
  expect(one(rendering, 'ServiceAccount').metadata.annotations).toEqual(annotations);
});

test.each([
  [{ connectionString: 'dsn' }, ['connectionString']],
  [{ storageSasToken: 'sas' }, ['storageAccount', 'storageSasToken']],
  [{ storageKey: 'key' }, ['storageAccount', 'storageKey']],
  [{ storageAccount: 'name' }, ['storageAccount', 'storageKey']],
])('the Azure keys %j give one whole way in', (keys, fields) => {
  const { configuration } = storeOf({ ...AZURE, credentialsSecret: 'keys', keys });
  expect(Object.keys(configuration.azureCredentials)).toEqual(fields);
});

test('an Azure workload identity is bound to the account and the pods', () => {
  const rendering = withStore({ ...AZURE, clientId: 'client' });
  expect(one(rendering, 'ObjectStore').spec.configuration.azureCredentials).toEqual({
    inheritFromAzureAD: true,
  });
  expect(one(rendering, 'ServiceAccount').metadata.annotations).toEqual({
    'azure.workload.identity/client-id': 'client',
  });
  const { labels } = one(rendering, 'Cluster').spec.inheritedMetadata;
  expect(labels['azure.workload.identity/use']).toBe('true');
});

test("on GKE the account is bound to a Google account that fits Google's limit", () => {
  const target = { kind: 'gke', context: 'c', project: 'shop-prod', location: 'europe-west1' };
  const name = 'a'.repeat(50);
  const more = { target, databases: { [name]: ORDERS } };
  const rendering = withStore({ kind: 'gcs', bucket: 'backups' }, {}, more);
  expect(one(rendering, 'ObjectStore').spec.configuration.googleCredentials).toEqual({
    gkeEnvironment: true,
  });
  const { annotations } = one(rendering, 'ServiceAccount', name).metadata;
  expect(annotations['iam.gke.io/gcp-service-account']).toMatch(
    /^[a-z][-a-z0-9]{5,29}@shop-prod\.iam\.gserviceaccount\.com$/,
  );
});

test('an in-cluster store comes first, gives the database keys of its own, and warns', () => {
  const rendering = withStore({ kind: 'in-cluster' });
  expect(one(rendering, 'ObjectStore').spec.configuration).toMatchObject({
    endpointURL: 'http://main.keelson-store.svc:8333',
    s3Credentials: { accessKeyId: { name: 'orders-store-keys' } },
  });
  expect(secret(rendering, 'orders-store-keys')).toMatchObject({
    namespace: 'shop',
    recipe: {
      kind: 'copy',
      from: {
        namespace: 'keelson-store',
        name: 'main-identities',
        identity: 'write:prod/shop/orders',
      },
    },
  });
  expect(unit(rendering, 'database-orders')!.dependsOn).toContain('store-main');
  expect(rendering.warnings.map(({ path }) => path)).toContain('stores.main');
});

test('compression, parallelism, encryption and retention reach the ObjectStore', () => {
  const restoreAdditionalCommandArgs = ['--no-partial'];
  expect(storeOf(S3).configuration.wal).toEqual({
    compression: 'gzip',
    archiveAdditionalCommandArgs: ['--compression-level=1'],
    maxParallel: 4,
    restoreAdditionalCommandArgs,
  });
  const sidecarResources = { limits: { memory: '1Gi' } };
  const spec = storeOf(S3, {
    retention: '8w',
    wal: { compression: 'zstd', parallel: 8 },
    data: { compression: 'none', parallel: 3, encryption: 'aws:kms' },
    sidecarResources,
  });
  expect(spec.retentionPolicy).toBe('8w');
  expect(spec.configuration.wal).toEqual({
    compression: 'zstd',
    maxParallel: 8,
    restoreAdditionalCommandArgs,
  });
  expect(spec.configuration.data).toEqual({
    jobs: 3,
    encryption: 'aws:kms',
    immediateCheckpoint: true,
  });
  expect(spec.instanceSidecarConfiguration.resources).toEqual(sidecarResources);
});

test('every schedule uses the plugin and six fields, and only the first starts at once', () => {
  const schedules = { weekly: { schedule: '@weekly', target: 'prefer-standby', suspend: true } };
  const specs = all(withStore(S3, { schedules }), 'ScheduledBackup').map(({ spec }) => spec);
  expect(specs).toMatchObject([
    {
      method: 'plugin',
      schedule: '0 0 3 * * *',
      immediate: true,
      target: 'primary',
      suspend: false,
    },
    {
      method: 'plugin',
      schedule: '0 0 0 * * 0',
      immediate: false,
      target: 'prefer-standby',
      suspend: true,
    },
  ]);
});

test('a database without backups needs no store, plugin or cert-manager', () => {
  const rendering = renderWith({ backup: false });
  expect(one(rendering, 'Cluster').spec.plugins).toBeUndefined();
  expect([...all(rendering, 'ObjectStore'), ...all(rendering, 'ScheduledBackup')]).toEqual([]);
  expect([unit(rendering, 'barman-cloud'), unit(rendering, 'cert-manager')]).toEqual([
    undefined,
    undefined,
  ]);
});

test("a copy in another namespace reads its source's folder with a copy of the keys for reading", () => {
  const staging = {
    ...ORDERS,
    namespace: 'staging',
    backup: false,
    copyOf: { database: 'orders' },
  };
  const rendering = renderWith({}, { databases: { staging } });
  const { spec } = one(rendering, 'ObjectStore', 'staging-source');
  expect(spec.configuration.destinationPath).toBe('s3://backups/prod/shop/orders');
  expect(secret(rendering, spec.configuration.s3Credentials.accessKeyId.name)).toMatchObject({
    namespace: 'staging',
    recipe: { kind: 'copy', from: { namespace: 'shop', name: 's3-reader' } },
  });
});

test('no two databases share an archive, whatever their names, namespaces and environments', () => {
  const word = fc.constantFrom('a', 'b', 'a-b', 'b-a', 'a-b-a');
  const place = fc.tuple(word, word, word);
  const folder = ([name, namespace, database]: string[]) => {
    const more = { name, databases: { [database!]: { ...ORDERS, namespace } } };
    const { spec } = one(renderWith({ backup: false }, more), 'ObjectStore', database);
    return `${spec.configuration.destinationPath}/`;
  };
  fc.assert(
    fc.property(place, place, (first, second) => {
      expect(folder(first).startsWith(folder(second))).toBe(first.join() === second.join());
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('only a standby with a promotion token reads partial segments of its source', () => {
  const standbyOf = { archive: { store: 'main', serverName: 'far' }, promoted: true };
  const argumentsWith = (overrides: object) =>
    one(renderWith({ standbyOf, overrides }), 'ObjectStore', 'orders-source').spec.configuration.wal
      .restoreAdditionalCommandArgs;
  expect(argumentsWith({})).toEqual(['--no-partial']);
  const mention = { Cluster: { spec: { description: 'promotionToken' } } };
  expect(argumentsWith(mention)).toEqual(['--no-partial']);
  expect(
    argumentsWith({ Cluster: { spec: { replica: { promotionToken: 'abc' } } } }),
  ).toBeUndefined();
});
