import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { toSixFields } from '../../core/cron';
import { type Fields, KINDS } from '../../core/manifest';
import { BARMAN_PLUGIN, generationNames } from '../../core/names';
import { CHOICES, RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { emit } from '../base/emit';
import { REFERENCE_RULES } from './cluster-rules';
import { dependentMetadata } from './postgres-cluster';
import type { ClusterReference } from './postgres-cluster-props';

/** The instance that takes a backup. */
export type BackupTarget = 'primary' | 'prefer-standby';

/**
 * For a schedule that is there only for its immediate backup. A Backup object would not do: the
 * plugin deletes it with the backup, and GitOps would make it again.
 */
export const SELDOM = '0 0 0 29 2 *';

/** When backups are taken, and from which instance. */
export interface ScheduledBackupProps {
  readonly cluster: ClusterReference;
  /** Tells one Cluster's schedules apart. @default 'backup' */
  readonly name?: string;
  /** The name of a ScheduledBackup that exists already. @default it is named after the Cluster and `name` */
  readonly existing?: string;
  /** Five fields as in ordinary cron, six with seconds first, or a word such as `@daily`. */
  readonly schedule: string;
  /** Takes the first backup at once. @default true */
  readonly immediate?: boolean;
  /** @default false */
  readonly suspend?: boolean;
  /** @default 'primary', since a standby's backup completes before its WAL is archived */
  readonly target?: BackupTarget;
}

/** What Backup and ScheduledBackup share. Left out, the method would be the in-tree one. */
export function pluginBackup(cluster: string, target: BackupTarget = 'primary'): Fields {
  return {
    cluster: { name: cluster },
    method: 'plugin',
    pluginConfiguration: { name: BARMAN_PLUGIN },
    target,
  };
}

const PROP_RULES: Shape<ScheduledBackupProps> = {
  cluster: required(REFERENCE_RULES),
  name: RULES.objectName,
  existing: RULES.objectName,
  schedule: required(RULES.schedule),
  immediate: RULES.flag,
  suspend: RULES.flag,
  target: CHOICES.backupTarget,
};

/** Takes base backups of one Cluster into its archive, through the plugin. */
export class ScheduledBackup extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: ScheduledBackupProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { cluster } = props;
    const name = props.existing ?? generationNames.schedule(cluster.name, props.name ?? 'backup');
    const spec = {
      ...pluginBackup(cluster.name, props.target),
      schedule: toSixFields(props.schedule),
      immediate: props.immediate ?? true,
      suspend: props.suspend ?? false,
      backupOwnerReference: 'cluster',
    };
    const metadata = dependentMetadata(cluster, name);
    this.resource = emit(this, KINDS.scheduledBackup, metadata, { spec });
  }
}
