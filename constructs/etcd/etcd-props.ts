import type { Labels, Namespaced } from '../../core/manifest';
import { MAX_ETCD_NAME } from '../../core/names';
import { CHOICES, oneOf, RULES, shortName, type ValueRule } from '../../core/value-rules';
import type { SnapshotFolder, SnapshotJob } from '../../upstream/etcd/etcd-manifest';
import type { ImagePull, Placement, Resources } from '../../upstream/kubernetes/pod-settings';
import type { AgentSchedule } from '../base/agent-cron-job';
import { either, required, type Shape } from '../base/check-props';
import {
  ANNOTATION_RULES,
  LABEL_RULES,
  NAME_RULES,
  PLACEMENT_RULES,
  POD_RULES,
  RESOURCE_RULES,
  SPREAD_RULES,
  VOLUME_RULES,
} from '../base/common-rules';
import { PASSWORD_FORMS, type PasswordSource } from '../postgres/identity-props';
import { ETCD_TLS_RULES, type EtcdTls } from './etcd-tls';

/** The CRD has no field for tolerations or a priority class. */
export interface EtcdPlacement extends Pick<Placement, 'nodeSelector' | 'nodes'> {
  /** Keeps members on different nodes. @default 'preferred' */
  readonly spread?: 'preferred' | 'required' | 'none';
  /** Also balances members over zones. @default false */
  readonly zones?: boolean;
}

/** Where each member keeps its data. */
export interface EtcdStorage {
  readonly size: string;
  /** @default the cluster's default class */
  readonly storageClass?: string;
  /** @default a volume for each member */
  readonly medium?: 'Memory';
}

/** The flags of etcd that the operator lets you set. */
export interface EtcdOptions {
  /** @default etcd's own */
  readonly quotaBackendBytes?: number;
  /** @default 'periodic' */
  readonly autoCompactionMode?: 'periodic' | 'revision';
  /** `'0'` never compacts. @default '1h', or '100000' by revision */
  readonly autoCompactionRetention?: string;
  /** @default etcd's own */
  readonly snapshotCount?: number;
}

/** A snapshot holds the password of its time, so a copy needs the one of its source. */
export type RootPassword = PasswordSource | { readonly copyOf: Namespaced };

/** An etcd cluster's members, storage and security. */
export interface EtcdClusterProps extends Namespaced {
  /** Such as `3.6.17`. */
  readonly version: string;
  /** @default 3 */
  readonly members?: number;
  readonly storage: EtcdStorage;
  /** @default requests 100m and 256Mi */
  readonly resources?: Resources;
  /** @default any node, and apart where possible */
  readonly placement?: EtcdPlacement;
  /** @default etcd's own, but for compaction */
  readonly options?: EtcdOptions;
  /** @default no encryption */
  readonly tls?: EtcdTls;
  /** Needs `tls`. @default anyone who can connect may read and write */
  readonly auth?: {
    /** @default 'generated' */
    readonly rootPassword?: RootPassword;
  };
  /** Only the restore of this id may then create it. @default it starts empty */
  readonly restoredFrom?: {
    readonly id: string;
    readonly source: SnapshotFolder;
    readonly snapshot: string;
    readonly timeoutMinutes: number;
  };
  /** @default none */
  readonly podLabels?: Labels;
  /** @default none */
  readonly podAnnotations?: Labels;
  /** The CRD takes no pull policy. @default no Secrets */
  readonly imagePull?: Pick<ImagePull, 'secrets'>;
  /** @default 'cluster.local' */
  readonly clusterDomain?: string;
}

/** Which etcd cluster to take snapshots of, when, and where to keep them. */
export interface EtcdSnapshotScheduleProps extends AgentSchedule {
  readonly job: SnapshotJob;
}

const ETCD_NAME_RULES = { ...NAME_RULES, name: required(shortName(MAX_ETCD_NAME)) };

// An environment that names no endpoint gets Amazon's, with a region that may be any text.
const AMAZON = /^https:\/\/s3\.[^]*\.amazonaws\.com$/;
const ENDPOINT: ValueRule = {
  fault: (given) =>
    typeof given === 'string' && AMAZON.test(given) ? undefined : RULES.endpoint.fault(given),
};

const FOLDER_RULES: Shape<SnapshotFolder> = {
  endpoint: required(ENDPOINT),
  bucket: required(RULES.bucket),
  prefix: required(RULES.line),
  region: RULES.line,
  forcePathStyle: required(RULES.flag),
  credentialsSecret: required(RULES.objectName),
};

export const ETCD_CLUSTER_RULES: Shape<EtcdClusterProps> = {
  ...ETCD_NAME_RULES,
  version: required(RULES.etcdVersion),
  members: RULES.etcdMembers,
  storage: required({ ...VOLUME_RULES, medium: oneOf('Memory') }),
  resources: RESOURCE_RULES,
  placement: { ...PLACEMENT_RULES, ...SPREAD_RULES },
  options: {
    quotaBackendBytes: RULES.zeroOrMore,
    autoCompactionMode: CHOICES.compactionMode,
    autoCompactionRetention: RULES.compaction,
    snapshotCount: RULES.oneOrMore,
  },
  tls: ETCD_TLS_RULES,
  auth: {
    rootPassword: either(
      'use "generated", { config }, { secret } or { copyOf }, never a password itself',
      ...PASSWORD_FORMS,
      { copyOf: required(NAME_RULES) },
    ),
  },
  restoredFrom: {
    id: required(RULES.line),
    source: required(FOLDER_RULES),
    snapshot: required(RULES.line),
    timeoutMinutes: required(RULES.timeoutMinutes),
  },
  podLabels: LABEL_RULES,
  podAnnotations: ANNOTATION_RULES,
  imagePull: { secrets: [RULES.objectName] },
  clusterDomain: RULES.objectName,
};

export const SNAPSHOT_SCHEDULE_RULES: Shape<EtcdSnapshotScheduleProps> = {
  ...POD_RULES,
  image: required(RULES.image),
  schedule: required(RULES.cronJobSchedule),
  job: required({
    ...ETCD_NAME_RULES,
    version: required(oneOf(1)),
    environment: RULES.line,
    folder: required(FOLDER_RULES),
    keep: RULES.keptSnapshots,
    pinned: required([RULES.line]),
  }),
};
