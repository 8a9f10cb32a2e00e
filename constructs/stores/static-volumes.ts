import { Construct } from 'constructs';
import { KINDS, type Labels } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import { onNodes } from '../../upstream/kubernetes/pod-spec';
import { byKind, checkProps, mapOf, required, type Shape } from '../base/check-props';
import { LABEL_RULES } from '../base/common-rules';
import { emit } from '../base/emit';

/** The disk behind a static volume. */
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

/** One PersistentVolume, tied to one node. */
export interface StaticVolume {
  readonly size: string;
  /** The host name of the only node that may use it. */
  readonly node: string;
  /** For a volume's `selector`. @default none */
  readonly labels?: Labels;
  readonly source: VolumeSource;
}

/** A StorageClass, and its PersistentVolumes by name. */
export interface StaticVolumesProps {
  readonly storageClass: string;
  /** The StorageClass exists already. @default false */
  readonly external?: boolean;
  readonly volumes: Readonly<Record<string, StaticVolume>>;
}

const SOURCE_RULES = byKind<VolumeSource>({
  iscsi: {
    portal: required(RULES.line),
    iqn: required(RULES.iqn),
    lun: required(RULES.lun),
    fsType: RULES.line,
  },
  local: { path: required(RULES.absolutePath) },
});

const PROP_RULES: Shape<StaticVolumesProps> = {
  storageClass: required(RULES.objectName),
  external: RULES.flag,
  volumes: required(
    mapOf<StaticVolume>(RULES.objectName, {
      size: required(RULES.size),
      node: required(RULES.objectName),
      labels: LABEL_RULES,
      source: required(SOURCE_RULES),
    }),
  ),
};

/** Volumes made by hand, which keep their data when their claim goes. */
export class StaticVolumes extends Construct {
  constructor(scope: Construct, id: string, props: StaticVolumesProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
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
