// Where a Cluster's backups are, whether the plugin or the operator itself writes them.
import { backup } from '../../../charts/schema/backup';
import { describeObject, type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { BARMAN_PLUGIN } from '../../../core/names';
import { fieldsAt, formatPath, valueAt } from '../../../core/path';
import { show, UserError } from '../../../core/problem';
import { withoutDefaults } from '../../../upstream/cnpg/defaults';
import { itemsAt, nameAt, omit, plain } from './fields';
import { byKey, fitting } from './settings';

export interface FoundArchive {
  /** The spec of its ObjectStore, or of the one that takes an in-tree backup's place. */
  readonly spec: Fields;
  readonly serverName: string;
  readonly objectStore?: Manifest;
}

export const isBarman = ({ name }: Fields): boolean => name === BARMAN_PLUGIN;

function storeNamed(
  name: unknown,
  cluster: Manifest,
  objects: readonly Manifest[],
): Manifest | undefined {
  return objects.find(
    (object) =>
      isKind(object, KINDS.objectStore) &&
      object.metadata.name === name &&
      object.metadata.namespace === cluster.metadata.namespace,
  );
}

/** A plugin other than Barman Cloud's that archives its WAL. */
export function otherArchiver(cluster: Manifest): string | undefined {
  const archivers = itemsAt(cluster, 'spec.plugins').filter(
    (plugin) => plugin.isWALArchiver && plugin.enabled !== false && !isBarman(plugin),
  );
  return nameAt(archivers[0], 'name');
}

export function archiveOf(
  cluster: Manifest,
  objects: readonly Manifest[],
): FoundArchive | undefined {
  if (otherArchiver(cluster)) return undefined;
  const plugin = itemsAt(cluster, 'spec.plugins').find(isBarman);
  const name = valueAt(plugin, 'parameters.barmanObjectName');
  const inTree = unlessEmpty(fieldsAt(cluster, 'spec.backup.barmanObjectStore'));
  if (inTree && !(name && plugin?.isWALArchiver)) {
    const retentionPolicy = valueAt(cluster, 'spec.backup.retentionPolicy');
    const spec = { configuration: omit(inTree, ['serverName']), retentionPolicy };
    const serverName = nameAt(inTree, 'serverName') ?? cluster.metadata.name;
    return { spec: withoutDefaults('ObjectStore', spec), serverName };
  }
  if (!name) return undefined;
  const objectStore = storeNamed(name, cluster, objects);
  if (!objectStore) {
    throw new UserError(
      `${describeObject(cluster)}: its ObjectStore ${show(name)} is missing; add it to the source`,
    );
  }
  const serverName = nameAt(plugin, 'parameters.serverName') ?? cluster.metadata.name;
  return { spec: withoutDefaults('ObjectStore', objectStore.spec), serverName, objectStore };
}

const folderOf = (configuration: unknown): string =>
  (nameAt(configuration, 'destinationPath') ?? '').replace(/\/+$/, '');

/** The archives that it was recovered from, if they lie beside its own. */
export function earlierArchives(
  cluster: Manifest,
  { spec, serverName }: FoundArchive,
  objects: readonly Manifest[],
): string[] {
  return itemsAt(cluster, 'spec.externalClusters').flatMap((external) => {
    const storeName = valueAt(external, 'plugin.parameters.barmanObjectName');
    const store = storeNamed(storeName, cluster, objects);
    const configuration = external.barmanObjectStore ?? valueAt(store, 'spec.configuration');
    const name =
      nameAt(external, 'barmanObjectStore.serverName') ??
      nameAt(external, 'plugin.parameters.serverName') ??
      String(external.name);
    const beside =
      folderOf(configuration) === folderOf(spec.configuration) &&
      valueAt(configuration, 'endpointURL') === valueAt(spec, 'configuration.endpointURL');
    return beside && name !== serverName ? [name] : [];
  });
}

function keysOf(credentials: Fields, names: readonly string[]): Fields {
  const given = names.filter((name) => nameAt(credentials[name], 'key'));
  return {
    credentialsSecret: given[0] && valueAt(credentials[given[0]], 'name'),
    keys: byKey(given.map((name) => [name, valueAt(credentials[name], 'key')])),
  };
}

export const accountAnnotations = (cluster: Manifest): Fields =>
  fieldsAt(cluster, 'spec.serviceAccountTemplate.metadata.annotations');

/** The object of the source that describes the archive, and where in it. */
export function configurationIn(
  cluster: Manifest,
  objectStore?: Manifest,
): { object: Manifest; at: string[] } {
  return objectStore
    ? { object: objectStore, at: ['spec', 'configuration'] }
    : { object: cluster, at: ['spec', 'backup', 'barmanObjectStore'] };
}

/** The store is the whole bucket, so that databases can share it. */
export function locate(
  cluster: Manifest,
  { spec, objectStore }: FoundArchive,
): { store: Fields; path: string } {
  const configuration = fieldsAt(spec, 'configuration');
  const { object, at } = configurationIn(cluster, objectStore);
  const refusal = (fields: readonly string[], message: string): UserError =>
    new UserError(
      `${describeObject(object)}, ${fields.map((field) => formatPath([...at, field])).join(' and ')}: ${message}`,
    );
  const unfilled = ['destinationPath', 'endpointURL'].filter((field) =>
    nameAt(configuration, field)?.includes('${'),
  );
  if (unfilled.length > 0) {
    throw refusal(
      unfilled,
      'a ${VARIABLE} hides where the archive is; write its value out in a copy of the manifests, ' +
        'or import from the cluster with --context alone',
    );
  }
  const destination = folderOf(configuration);
  const identity = accountAnnotations(cluster);
  const [, scheme, account, bucket, path = ''] =
    /^(?:(s3|gs):\/|https:\/\/(\w+)\.blob\.core\.windows\.net)\/([^/]+)(?:\/(.*))?$/.exec(
      destination,
    ) ?? [];
  const found = (store: Fields): ReturnType<typeof locate> => ({ store: plain(store), path });
  if (scheme === 's3') {
    const credentials = fieldsAt(configuration, 's3Credentials');
    const keys = keysOf(credentials, ['accessKeyId', 'secretAccessKey', 'sessionToken']);
    const ca = unlessEmpty(fieldsAt(configuration, 'endpointCA'));
    return found({
      kind: 's3',
      bucket,
      endpoint: nameAt(configuration, 'endpointURL'),
      endpointCA: ca && { secret: ca.name, key: ca.key },
      ...(keys.keys ? keys : { iamRole: identity['eks.amazonaws.com/role-arn'] ?? true }),
    });
  }
  if (scheme === 'gs') {
    const { name, key } = fieldsAt(configuration, 'googleCredentials.applicationCredentials');
    return found({
      kind: 'gcs',
      bucket,
      external: true,
      credentialsSecret: name,
      credentialsKey: key,
    });
  }
  if (account) {
    const ways = ['connectionString', 'storageAccount', 'storageKey', 'storageSasToken'];
    const keys = keysOf(fieldsAt(configuration, 'azureCredentials'), ways);
    const clientId = identity['azure.workload.identity/client-id'];
    return found({
      kind: 'azure',
      account,
      container: bucket,
      ...(keys.keys ? keys : { clientId }),
    });
  }
  throw refusal(
    ['destinationPath'],
    `the archive at ${show(destination)} cannot be imported; ` +
      'it must start with s3://, gs:// or https://<account>.blob.core.windows.net/',
  );
}

export function backupSettings({ spec }: FoundArchive): Fields {
  const transfer = (part: string, parallel: string): Fields | undefined => {
    const given = fieldsAt(spec, `configuration.${part}`);
    const { compression = 'none', encryption } = given;
    return unlessEmpty({
      compression: part === 'wal' && compression === 'gzip' ? undefined : compression,
      encryption: encryption || undefined,
      parallel: given[parallel],
    });
  };
  return fitting(backup.options[1].shape, {
    retention: spec.retentionPolicy,
    wal: transfer('wal', 'maxParallel'),
    data: transfer('data', 'jobs'),
    sidecarResources: valueAt(spec, 'instanceSidecarConfiguration.resources'),
  });
}
