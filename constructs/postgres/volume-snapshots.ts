import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { toSixFields } from '../../core/cron';
import { type Fields, isKind, KINDS, type Manifest } from '../../core/manifest';
import { generationNames } from '../../core/names';
import { textAt } from '../../core/path';
import { RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { emit } from '../base/emit';
import { REFERENCE_RULES } from './cluster-rules';
import { dependentMetadata } from './postgres-cluster';
import type { ClusterReference } from './postgres-cluster-props';

/** Keelson deletes the Backups of this schedule, so it has a name that no user's is likely to have. */
export const snapshotScheduleName = (cluster: string): string =>
  generationNames.schedule(cluster, 'keelson-snapshots');

/** Of a Backup or a ScheduledBackup, whoever made it. */
export function takesSnapshots(object: Manifest | undefined): boolean {
  return textAt(object, 'spec.method') === 'volumeSnapshot';
}

export function isSnapshotSchedule(object: Manifest): boolean {
  return (
    isKind(object, KINDS.scheduledBackup) &&
    takesSnapshots(object) &&
    object.metadata.name === snapshotScheduleName(textAt(object, 'spec.cluster.name') ?? '')
  );
}

/** What Backup and ScheduledBackup share. A cold snapshot would fence the primary. */
export function snapshotBackup(cluster: string): Fields {
  return {
    cluster: { name: cluster },
    method: 'volumeSnapshot',
    target: 'primary',
    online: true,
    onlineConfiguration: { immediateCheckpoint: true, waitForArchive: true },
  };
}

/** When volume snapshots are taken. */
export interface ScheduledSnapshotProps {
  /** It needs a `snapshotClass`. */
  readonly cluster: ClusterReference;
  /** Five fields as in ordinary cron, six with seconds first, or a word such as `@daily`. */
  readonly schedule: string;
  /** @default false */
  readonly suspend?: boolean;
}

const PROP_RULES: Shape<ScheduledSnapshotProps> = {
  cluster: required(REFERENCE_RULES),
  schedule: required(RULES.schedule),
  suspend: RULES.flag,
};

/** Takes volume snapshots of one Cluster's primary. It does not expire them. */
export class ScheduledSnapshot extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: ScheduledSnapshotProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { cluster } = props;
    const spec = {
      ...snapshotBackup(cluster.name),
      schedule: toSixFields(props.schedule),
      // A Cluster's Backups run one at a time, and its first base backup must not wait.
      immediate: false,
      suspend: props.suspend ?? false,
      // A restore in place needs them after it has deleted their Cluster.
      backupOwnerReference: 'none',
    };
    const metadata = dependentMetadata(cluster, snapshotScheduleName(cluster.name));
    this.resource = emit(this, KINDS.scheduledBackup, metadata, { spec });
  }
}
