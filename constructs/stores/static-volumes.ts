import { Construct } from 'constructs';
import { KINDS, type Labels } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import { onNodes } from '../../upstream/kubernetes/pod-spec';
import { checkProps } from '../base/check-props';
import { emit } from '../base/emit';

export type VolumeSource =
  | {
      readonly kind: 'iscsi';
      readonly portal: string;
      readonly iqn: string;
      readonly lun: number;
      /** @default 'ext4' */
      readonly fsType?: string;
    }
  | { readonly kind: 'local'; readonly path: string };

export interface StaticVolume {
  readonly size: string;
  /** The host name of the only node that may use it. */
  readonly node: string;
  readonly labels?: Labels;
  readonly source: VolumeSource;
}

const VOLUME = { size: RULES.size, source: { lun: RULES.lun } };

export interface StaticVolumesProps {
  readonly storageClass: string;
  /** The StorageClass exists already. @default false */
  readonly external?: boolean;
  readonly volumes: Readonly<Record<string, StaticVolume>>;
}

/** Volumes made by hand, which keep their data when their claim goes. */
export class StaticVolumes extends Construct {
  constructor(scope: Construct, id: string, props: StaticVolumesProps) {
    super(scope, id);
    checkProps(this, props, {
      storageClass: RULES.objectName,
      volumes: Object.fromEntries(Object.keys(props.volumes).map((name) => [name, VOLUME])),
    });
    if (!props.external) {
      // Binding waits for the pod, so that an instance's two volumes come from one node.
      const fields = {
        provisioner: 'kubernetes.io/no-provisioner',
        reclaimPolicy: 'Retain',
        volumeBindingMode: 'WaitForFirstConsumer',
      };
      emit(this, KINDS.storageClass, { name: props.storageClass }, fields);
    }
    for (const [name, { size, node, labels, source }] of Object.entries(props.volumes)) {
      const spec = {
        storageClassName: props.storageClass,
        capacity: { storage: size },
        accessModes: ['ReadWriteOnce'],
        persistentVolumeReclaimPolicy: 'Retain',
        nodeAffinity: { required: onNodes([node]) },
        [source.kind]:
          source.kind === 'local'
            ? { path: source.path }
            : {
                targetPortal: source.portal,
                iqn: source.iqn,
                lun: source.lun,
                fsType: source.fsType ?? 'ext4',
              },
      };
      emit(this, KINDS.volume, { name, labels }, { spec });
    }
  }
}
