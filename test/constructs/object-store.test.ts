import { ObjectStore, type ObjectStoreProps } from 'keelson';
import { only, synthesized } from '../support/chart';

function specOf(access: ObjectStoreProps['access'], more: Partial<ObjectStoreProps> = {}) {
  const props = { name: 'orders', namespace: 'shop', destinationPath: 's3://b/p', access, ...more };
  const objects = synthesized((chart) => new ObjectStore(chart, 'Store', props));
  return only(objects, 'ObjectStore', 'orders').spec;
}
const key = { secret: 'keys', key: 'k' };
const selector = { name: 'keys', key: 'k' };

test.each([
  [{ kind: 's3' }, { s3Credentials: { inheritFromIAMRole: true } }],
  [
    { kind: 's3', keys: { accessKeyId: key, secretAccessKey: key } },
    { s3Credentials: { accessKeyId: selector, secretAccessKey: selector } },
  ],
  [{ kind: 'gcs' }, { googleCredentials: { gkeEnvironment: true } }],
  [{ kind: 'gcs', credentials: key }, { googleCredentials: { applicationCredentials: selector } }],
  [{ kind: 'azure' }, { azureCredentials: { inheritFromAzureAD: true } }],
  [
    { kind: 'azure', credentials: { connectionString: key } },
    { azureCredentials: { connectionString: selector } },
  ],
] as const)('%j gives exactly one way to log in', (access, credentials) => {
  const { destinationPath, wal, data, ...rest } = specOf(access).configuration;
  expect(rest).toEqual(credentials);
});

test('everything is kept and compressed unless told otherwise', () => {
  expect(specOf({ kind: 's3' }).retentionPolicy).toBeUndefined();
  const spec = specOf({ kind: 's3' }, { retention: '30d', wal: { compression: 'none' } });
  expect(spec.retentionPolicy).toBe('30d');
  expect(spec.configuration.wal).toEqual({
    maxParallel: 4,
    restoreAdditionalCommandArgs: ['--no-partial'],
  });
  expect(spec.configuration.data.compression).toBe('snappy');
});

test('partial segments are fetched when that is asked for', () => {
  const { wal } = specOf({ kind: 's3' }, { partialWal: true }).configuration;
  expect(wal.restoreAdditionalCommandArgs).toBeUndefined();
});

test('only a custom endpoint is spared the default checksums', () => {
  expect(specOf({ kind: 's3', region: 'eu' }).instanceSidecarConfiguration.env).toEqual([
    { name: 'AWS_DEFAULT_REGION', value: 'eu' },
  ]);
  const custom = specOf({ kind: 's3', endpoint: 'https://s3.example.org' });
  expect(custom.instanceSidecarConfiguration.env).toEqual([
    { name: 'AWS_REQUEST_CHECKSUM_CALCULATION', value: 'when_required' },
    { name: 'AWS_RESPONSE_CHECKSUM_VALIDATION', value: 'when_required' },
  ]);
});
