import { Construct } from 'constructs';
import { KINDS } from '../../core/manifest';
import { emit } from '../base/emit';

export const EBS_DRIVERS = { addOn: 'ebs.csi.aws.com', autoMode: 'ebs.csi.eks.amazonaws.com' };

export interface EbsClassProps {
  readonly name: string;
  /** EKS Auto Mode has a driver of its own. @default false */
  readonly autoMode?: boolean;
}

/** Encrypted gp3 volumes. It is not the cluster's default, so it changes nobody else's claims. */
export class EbsClass extends Construct {
  constructor(scope: Construct, id: string, { name, autoMode }: EbsClassProps) {
    super(scope, id);
    // A cluster in Auto Mode may have other nodes too, which cannot attach its volumes.
    const autoNodes = [{ key: 'eks.amazonaws.com/compute-type', values: ['auto'] }];
    const fields = {
      provisioner: autoMode ? EBS_DRIVERS.autoMode : EBS_DRIVERS.addOn,
      allowedTopologies: autoMode ? [{ matchLabelExpressions: autoNodes }] : undefined,
      parameters: { type: 'gp3', encrypted: 'true' },
      // A volume stays in its zone, so the pod must be placed first.
      volumeBindingMode: 'WaitForFirstConsumer',
      allowVolumeExpansion: true,
    };
    emit(this, KINDS.storageClass, { name }, fields);
  }
}
