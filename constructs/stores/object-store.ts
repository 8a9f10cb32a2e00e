import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import {
  type Fields,
  KINDS,
  type Labels,
  type Namespaced,
  type SecretKey,
} from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { CHOICES, RULES } from '../../core/value-rules';
import type * as objects from '../../upstream/kubernetes/objects';
import type { Resources } from '../../upstream/kubernetes/pod-settings';
import { byKind, checkProps, required, type Shape } from '../base/check-props';
import { LABEL_RULES, NAME_RULES, RESOURCE_RULES, SECRET_KEY_RULES } from '../base/common-rules';
import { emit } from '../base/emit';

/** What a Secret may hold to open a storage account, in Barman's words. */
export type AzureCredential =
  'connectionString' | 'storageAccount' | 'storageKey' | 'storageSasToken';

/** A store's provider, and the credentials that open it. */
export type StoreAccess =
  | {
      readonly kind: 's3';
      /** @default Amazon S3 */
      readonly endpoint?: string;
      /** @default the public CAs */
      readonly endpointCA?: SecretKey;
      /** @default none is passed on */
      readonly region?: string;
      /** Without `keys`, the role is that of EKS Pod Identity, never the node's. @default false */
      readonly podIdentity?: boolean;
      /** @default the pod's IAM role */
      readonly keys?: {
        readonly accessKeyId: SecretKey;
        readonly secretAccessKey: SecretKey;
        /** @default none */
        readonly sessionToken?: SecretKey;
      };
    }
  | {
      readonly kind: 'gcs';
      /** @default Workload Identity */
      readonly credentials?: SecretKey;
    }
  | {
      readonly kind: 'azure';
      /** @default Azure AD Workload Identity */
      readonly credentials?: Partial<Record<AzureCredential, SecretKey>>;
    };

/** How files are uploaded to a store. */
export interface Transfer<Compression> {
  /** @default 'gzip' for WAL, 'snappy' for base backups */
  readonly compression?: Compression | 'none';
  /** @default none, since many S3 servers refuse it without a key service */
  readonly encryption?: 'AES256' | 'aws:kms';
  /** @default 4 for WAL, 2 for base backups */
  readonly parallel?: number;
}

/** What Barman can compress both base backups and WAL with. */
export type DataCompression = 'gzip' | 'bzip2' | 'lz4' | 'snappy';

/** Where archives lie, how to reach them and how long to keep them. */
export interface ObjectStoreProps extends Namespaced {
  /** @default none */
  readonly labels?: Labels;
  /** Archives lie below it, one folder per server name. */
  readonly destinationPath: string;
  readonly access: StoreAccess;
  /** Such as `30d`. @default everything is kept */
  readonly retention?: string;
  /** @default gzip at its fastest level, 4 segments at a time */
  readonly wal?: Transfer<DataCompression | 'xz' | 'zstd'>;
  /** @default snappy, 2 uploads at a time */
  readonly data?: Transfer<DataCompression>;
  /** @default requests 50m and 128Mi, or none if `existing` */
  readonly sidecarResources?: Resources;
  /** Also fetches `.partial` segments, which a promotion token waits for. @default false */
  readonly partialWal?: boolean;
  /** Running sidecars use it already, so they get none of our defaults. @default false */
  readonly existing?: boolean;
}

export type StoreConfiguration = objects.ObjectStore['spec']['configuration'];

export interface KeySelector {
  readonly name: string;
  readonly key: string;
}

export function keySelector(reference?: SecretKey): KeySelector | undefined {
  return reference && { name: reference.secret, key: reference.key };
}

function keySelectors(references: Partial<Record<string, SecretKey>>): Record<string, unknown> {
  const entries = Object.entries(references);
  return Object.fromEntries(entries.map(([field, reference]) => [field, keySelector(reference)]));
}

function accessFields(access: StoreAccess): Partial<StoreConfiguration> {
  switch (access.kind) {
    case 's3':
      return {
        endpointURL: access.endpoint,
        endpointCA: keySelector(access.endpointCA),
        s3Credentials: access.keys ? keySelectors(access.keys) : { inheritFromIAMRole: true },
      };
    case 'gcs':
      return {
        googleCredentials: access.credentials
          ? { applicationCredentials: keySelector(access.credentials) }
          : { gkeEnvironment: true },
      };
    case 'azure':
      return {
        azureCredentials: access.credentials
          ? keySelectors(access.credentials)
          : { inheritFromAzureAD: true },
      };
  }
}

/** The names of the Secrets that hold what the store is opened with. */
export function secretsOf(access: StoreAccess): string[] {
  const keys: (SecretKey | undefined)[] =
    access.kind === 's3'
      ? [access.endpointCA, ...Object.values(access.keys ?? {})]
      : access.kind === 'gcs'
        ? [access.credentials]
        : Object.values(access.credentials ?? {});
  return [...new Set(keys.flatMap((key) => key?.secret ?? []))].sort();
}

export const NO_NODE_ROLE = { name: 'AWS_EC2_METADATA_DISABLED', value: 'true' };

function sidecarEnvironment({ access, existing }: ObjectStoreProps): Fields[] {
  if (access.kind !== 's3') return [];
  // The CRD takes a region only from a Secret, and a region is no secret.
  const region = access.region ? [{ name: 'AWS_DEFAULT_REGION', value: access.region }] : [];
  // A pod that EKS has not given its role would otherwise act with the node's.
  if (access.podIdentity && !access.keys) return [...region, NO_NODE_ROLE];
  if (!access.endpoint || existing) return region;
  // Most S3-compatible servers reject the checksums that boto3 sends by default.
  const checksums = ['AWS_REQUEST_CHECKSUM_CALCULATION', 'AWS_RESPONSE_CHECKSUM_VALIDATION'];
  return [...region, ...checksums.map((name) => ({ name, value: 'when_required' }))];
}

const SIDECAR_RESOURCES = { requests: { cpu: '50m', memory: '128Mi' } };

function codec(compression: string): string | undefined {
  return compression === 'none' ? undefined : compression;
}

export const ACCESS_RULES = byKind<StoreAccess>({
  s3: {
    endpoint: RULES.endpoint,
    endpointCA: SECRET_KEY_RULES,
    podIdentity: RULES.flag,
    region: RULES.line,
    keys: {
      accessKeyId: required(SECRET_KEY_RULES),
      secretAccessKey: required(SECRET_KEY_RULES),
      sessionToken: SECRET_KEY_RULES,
    },
  },
  gcs: { credentials: SECRET_KEY_RULES },
  azure: {
    credentials: {
      connectionString: SECRET_KEY_RULES,
      storageAccount: SECRET_KEY_RULES,
      storageKey: SECRET_KEY_RULES,
      storageSasToken: SECRET_KEY_RULES,
    },
  },
});

const TRANSFER_RULES = { encryption: CHOICES.encryption, parallel: RULES.parallelUploads };

const PROP_RULES: Shape<ObjectStoreProps> = {
  ...NAME_RULES,
  labels: LABEL_RULES,
  destinationPath: required(RULES.destinationPath),
  access: required(ACCESS_RULES),
  retention: RULES.retention,
  wal: { ...TRANSFER_RULES, compression: CHOICES.walCompression },
  data: { ...TRANSFER_RULES, compression: CHOICES.dataCompression },
  sidecarResources: RESOURCE_RULES,
  partialWal: RULES.flag,
  existing: RULES.flag,
};

/** Where the Barman Cloud plugin keeps base backups and WAL. */
export class ObjectStore extends Construct {
  readonly name: string;
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: ObjectStoreProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, labels, access, wal = {}, data = {} } = props;
    this.name = name;
    const spec = {
      retentionPolicy: props.retention,
      configuration: {
        destinationPath: props.destinationPath,
        ...accessFields(access),
        wal: {
          // Both defaults have checksums, which Barman's lz4 and zstd lack.
          compression: codec(wal.compression ?? 'gzip'),
          archiveAdditionalCommandArgs:
            wal.compression || props.existing ? undefined : ['--compression-level=1'],
          encryption: wal.encryption,
          maxParallel: wal.parallel ?? 4,
          // Barman 3.20.0 cannot fetch a segment that is archived both whole and as `.partial`:
          // https://github.com/cloudnative-pg/plugin-barman-cloud/issues/1113
          restoreAdditionalCommandArgs: props.partialWal ? undefined : ['--no-partial'],
        },
        data: {
          compression: codec(data.compression ?? 'snappy'),
          encryption: data.encryption,
          jobs: data.parallel ?? 2,
          // A spread checkpoint would hold back a backup that someone is waiting for by minutes.
          immediateCheckpoint: true,
        },
      },
      instanceSidecarConfiguration: unlessEmpty({
        env: unlessEmpty(sidecarEnvironment(props)),
        resources: props.sidecarResources ?? (props.existing ? undefined : SIDECAR_RESOURCES),
      }),
    };
    this.resource = emit(this, KINDS.objectStore, { name, namespace, labels }, { spec });
  }
}
