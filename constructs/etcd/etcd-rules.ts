import { MAX_ETCD_NAME } from '../../core/names';
import { CHOICES, oneOf, RULES, shortName, type ValueRule } from '../../core/value-rules';
import type { SnapshotFolder } from '../../upstream/etcd/etcd-manifest';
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
import { PASSWORD_FORMS } from '../postgres/identity-rules';
import type { EtcdClusterProps } from './etcd-cluster';
import type { EtcdSnapshotScheduleProps } from './etcd-snapshot-schedule';
import { ETCD_TLS_RULES } from './etcd-tls';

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
