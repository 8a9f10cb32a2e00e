import { render } from '../../../../charts/environment/render';
import { BARMAN_PLUGIN } from '../../../../core/names';
import { importEnvironment } from '../../../../operations/postgres/adopt/import';

export const object = (kind, name, spec, metadata = {}): any => ({
  apiVersion: kind === 'ObjectStore' ? 'barmancloud.cnpg.io/v1' : 'postgresql.cnpg.io/v1',
  kind,
  metadata: { name, namespace: 'shop', ...metadata },
  spec,
});

export const IMAGE = 'registry.example.org/postgresql:17.4-bookworm';

export const cluster = (spec = {}, name = 'orders', metadata = {}) =>
  object(
    'Cluster',
    name,
    { instances: 1, imageName: IMAGE, storage: { size: '5Gi' }, ...spec },
    metadata,
  );

export const bucket = (destinationPath = 's3://vault/pg/') => ({
  destinationPath,
  s3Credentials: {
    accessKeyId: { name: 'keys', key: 'ID' },
    secretAccessKey: { name: 'keys', key: 'KEY' },
  },
});

export const imported = (objects, request = {}): any =>
  importEnvironment(
    { objects },
    { name: 'prod', target: { kind: 'kubernetes', context: 'prod' }, ...request },
  );

export const rendered = (environment, kind): any[] =>
  render(environment)
    .databases.flatMap(({ objects }) => objects)
    .filter((item) => item.kind === kind);

export const following = (kind, name, spec) =>
  object(kind, name, { cluster: { name: 'orders' }, ...spec });

export const plugin = (barmanObjectName) => ({
  plugins: [{ name: BARMAN_PLUGIN, isWALArchiver: true, parameters: { barmanObjectName } }],
});
