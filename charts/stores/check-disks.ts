// Kubernetes does not compare the sources of volumes, so two of them can be one disk.
import { KINDS, type Manifest } from '../../core/manifest';
import { formatPath, textAt, valueAt } from '../../core/path';
import type { Problem } from '../../core/problem';
import { locate, type Subject } from '../checks/locate';
import { subjectsOf } from '../checks/rendered';
import type { Rendering } from '../plans/rendering';

interface Disk {
  readonly source: string;
  /** From the machine or target down. A disk overlaps with any whose parts start with its own. */
  readonly parts: readonly unknown[];
  readonly what: string;
  /** Through another portal, a target of the same name is nearly always the same target. */
  readonly portal?: string;
}

function diskOf(volume: Manifest): Disk | undefined {
  const text = (path: string): string | undefined => textAt(volume, `spec.${path}`);
  const iqn = text('iscsi.iqn');
  if (iqn && valueAt(volume, 'spec.iscsi.readOnly') !== true) {
    const lun = text('iscsi.lun');
    const portal = text('iscsi.targetPortal')
      ?.toLowerCase()
      .replace(/:3260$/, '');
    return {
      source: 'iscsi',
      parts: [iqn.toLowerCase(), lun],
      what: `LUN ${lun} of ${iqn}`,
      portal,
    };
  }
  const path = text('local.path');
  if (path === undefined) return undefined;
  const folders = path.split('/').filter((folder) => folder && folder !== '.');
  const parts = [valueAt(volume, 'spec.nodeAffinity'), ...folders];
  return { source: 'local', parts, what: `${path} on its node` };
}

function report(subject: Subject, disk: Disk, message: string, warning: boolean): Problem {
  const { name } = subject.object.metadata;
  const storageClass = textAt(subject.object, 'spec.storageClassName') ?? '';
  const setting = ['staticVolumes', storageClass, 'volumes', name, 'source'];
  return valueAt(subject.rendering.environment, setting)
    ? { path: formatPath(setting), message, warning }
    : locate(subject, { at: ['spec', disk.source], message, warning });
}

export function checkDisks(rendering: Rendering): Problem[] {
  const taken = new Map<string, { name: string; portal?: string }>();
  const disks = subjectsOf(rendering, KINDS.volume).flatMap((subject) => {
    const disk = diskOf(subject.object);
    return disk ? { subject, disk } : [];
  });
  return disks
    .toSorted((one, other) => one.disk.parts.length - other.disk.parts.length)
    .flatMap(({ subject, disk }) => {
      const { parts, portal, what } = disk;
      const keys = parts.map((_, at) => JSON.stringify(parts.slice(0, at + 1)));
      const other = keys.map((key) => taken.get(key)).find(Boolean);
      if (!other) {
        taken.set(JSON.stringify(parts), { name: subject.object.metadata.name, portal });
        return [];
      }
      const isDoubtful = other.portal !== portal;
      const unless = isDoubtful ? ', unless the two portals lead to different targets' : '';
      const fault = `${what} also belongs to the volume ${other.name}${unless}`;
      const message = `${fault}; two users of one disk corrupt it, so give each volume its own`;
      return report(subject, disk, message, isDoubtful);
    });
}
