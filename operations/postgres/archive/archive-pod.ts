import type { KeySelector, StoreConfiguration } from '../../../constructs/stores/object-store';
import { KINDS, type Labels, type Manifest } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import type { ObjectStore } from '../../../upstream/kubernetes/objects';
import { literal, RESTRICTED_CONTAINER } from '../../../upstream/kubernetes/pod-spec';
import { type Projection, projection, TASK_POD_SECONDS } from '../../runtime/task-pod';
import type { ArchiveReader } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import { podSpecLike } from './pod-spec';

export const ARCHIVE_TASK = { [LABELS.task]: 'archive' } as const;
export const ARCHIVE_CONTAINER = 'archive';

export function ownerLabel(plan: ArchiveReader): Labels {
  return { ['kind' in plan ? LABELS.replica : LABELS.database]: plan.name };
}

function barmanOptions({
  endpointURL,
  googleCredentials,
  azureCredentials,
}: StoreConfiguration): string[] {
  if (googleCredentials) return ['--cloud-provider', 'google-cloud-storage'];
  if (!azureCredentials) return endpointURL ? ['--endpoint-url', endpointURL] : [];
  const { inheritFromAzureAD, useDefaultAzureCredentials } = azureCredentials;
  const credential = inheritFromAzureAD
    ? 'managed-identity'
    : useDefaultAzureCredentials && 'default';
  return [
    '--cloud-provider',
    'azure-blob-storage',
    ...(credential ? ['--credential', credential] : []),
  ];
}

type Selectors = Readonly<Record<string, KeySelector | undefined>>;

function given(selectors: Selectors): [string, KeySelector][] {
  return Object.entries(selectors).flatMap(([name, selector]) =>
    selector ? [[name, selector]] : [],
  );
}

/** The variables that the plugin's sidecar gives Barman. Those in `files` hold a path. */
function credentials(configuration: StoreConfiguration): { values: Selectors; files: Selectors } {
  const { s3Credentials: s3, azureCredentials: azure, googleCredentials: google } = configuration;
  return {
    values: {
      AWS_ACCESS_KEY_ID: s3?.accessKeyId,
      AWS_SECRET_ACCESS_KEY: s3?.secretAccessKey,
      AWS_SESSION_TOKEN: s3?.sessionToken,
      AWS_DEFAULT_REGION: s3?.region,
      AZURE_STORAGE_CONNECTION_STRING: azure?.connectionString,
      AZURE_STORAGE_ACCOUNT: azure?.storageAccount,
      AZURE_STORAGE_KEY: azure?.storageKey,
      AZURE_STORAGE_SAS_TOKEN: azure?.storageSasToken,
    },
    files: {
      [azure ? 'REQUESTS_CA_BUNDLE' : 'AWS_CA_BUNDLE']: configuration.endpointCA,
      GOOGLE_APPLICATION_CREDENTIALS: google?.applicationCredentials,
    },
  };
}

function secretFiles(files: Selectors): Projection {
  const sources = given(files).map(([path, { name, key }]) => ({
    secret: { name, items: [{ key, path }] },
  }));
  return projection('credentials', '/credentials', sources);
}

/** What `OPEN_STORE` reads. */
export function storeArgument({ spec: { configuration } }: ObjectStore, request: object): string {
  return JSON.stringify({
    ...request,
    options: barmanOptions(configuration),
    url: configuration.destinationPath,
    encryption: configuration.wal?.encryption,
  });
}

/** A pod with the database's own account and keys, so it tests what a recovery will use. */
export function archivePod(
  plan: ArchiveReader,
  name: string,
  store: ObjectStore,
  script: string,
  request: object,
): Manifest {
  const { metadata, spec: cluster } = plannedCluster(plan);
  const { configuration, instanceSidecarConfiguration } = store.spec;
  const { values, files } = credentials(configuration);
  const { mounts, volumes } = secretFiles(files);
  const container = {
    name: ARCHIVE_CONTAINER,
    image: plan.sidecarImage,
    imagePullPolicy: cluster.imagePullPolicy,
    command: ['python3', '-c', script, storeArgument(store, request)].map(literal),
    env: [
      { name: 'HOME', value: '/tmp' },
      ...given(values).map(([key, secretKeyRef]) => ({ name: key, valueFrom: { secretKeyRef } })),
      ...given(files).map(([key]) => ({ name: key, value: `/credentials/${key}` })),
      ...(instanceSidecarConfiguration?.env ?? []),
    ],
    resources: { requests: { cpu: '50m', memory: '128Mi' } },
    securityContext: RESTRICTED_CONTAINER,
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }, ...mounts],
  };
  // The instances' labels may bind a cloud identity, but no Service may select this pod.
  const labels = {
    ...cluster.inheritedMetadata?.labels,
    ...ARCHIVE_TASK,
    [LABELS.serving]: 'false',
  };
  const { annotations } = cluster.inheritedMetadata ?? {};
  return {
    ...KINDS.pod,
    metadata: { name, namespace: plan.namespace, labels, annotations },
    spec: {
      ...podSpecLike(cluster),
      activeDeadlineSeconds: TASK_POD_SECONDS,
      // An adopted Cluster runs as the account that the operator named after it.
      serviceAccountName: cluster.serviceAccountName ?? metadata.name,
      containers: [container],
      volumes: [{ name: 'tmp', emptyDir: {} }, ...volumes],
    },
  };
}
