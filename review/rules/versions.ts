import type { Manifest } from '../../core/manifest';
import { textAt } from '../../core/path';
import { archiveOf, requestedMajor } from '../../upstream/cnpg/cluster-manifest';
import { type Edit } from '../edit';
import { requiredReplicasOf } from './synchronous';

export const IMAGE = ['spec.imageName', 'spec.imageCatalogRef'];
const OLDEST_UPGRADE_TARGET = 16;

export function majorOf(cluster: Manifest | undefined): number | undefined {
  const listed = textAt(cluster, 'spec.imageCatalogRef.major');
  const imageCatalogRef = listed === undefined ? undefined : { major: parseInt(listed) };
  const imageName = textAt(cluster, 'spec.imageName');
  const major = requestedMajor({ spec: { imageName, imageCatalogRef } });
  return Number.isNaN(major) ? undefined : major;
}

function refuseUnfitUpgrade(edit: Edit, major: number): void {
  const { before, after } = edit;
  const refuse = (message: string, advice: string): void =>
    edit.report({ risk: 'refused', message, advice });
  if (major < OLDEST_UPGRADE_TARGET) {
    refuse(
      `The operator does not upgrade to PostgreSQL ${major}.`,
      `Upgrade to ${OLDEST_UPGRADE_TARGET} or later.`,
    );
  }
  const archive = archiveOf(after)?.serverName;
  if (archive !== undefined && archive === archiveOf(before)?.serverName) {
    refuse(
      `The upgrade starts a new WAL history, and would mix it into the archive ${archive}.`,
      `Add { id: "pg${major}", upgradeTo: ${major} } to "restores", which gives it a new archive.`,
    );
  }
}

/** A higher major is the only reason for a live Cluster to start a new archive. */
export function reviewVersion(edit: Edit): void {
  const { before, after, title } = edit;
  const [was = NaN, is = NaN] = [majorOf(before), majorOf(after)];
  const [old, next] = [archiveOf(before)?.serverName, archiveOf(after)?.serverName];
  const newArchive = old !== undefined && next !== undefined && old !== next;
  if (is > was) {
    const archive = newArchive ? ` It then writes the new archive ${next}.` : '';
    const clones =
      requiredReplicasOf(after) > 0 ? ' Commits wait until replicas are cloned again.' : '';
    const message =
      `The ${title} is upgraded from PostgreSQL ${was} to ${is}. Every instance is down ` +
      `while pg_upgrade runs, and earlier backups restore only to ${was}.${clones}${archive}`;
    const advice = 'Try it on a copy first, with "copyOf".';
    edit.report({ risk: 'downtime', message, advice }, edit.take(...IMAGE, 'spec.plugins'));
    refuseUnfitUpgrade(edit, is);
  } else if (is < was) {
    const message = `The ${title} cannot go down from PostgreSQL ${was} to ${is}.`;
    const advice = 'Keep the version, or "load" its data into a new database.';
    edit.report({ risk: 'refused', message, advice }, edit.take(...IMAGE, 'spec.plugins'));
  } else if (newArchive) {
    const message =
      `The ${title} would write the new archive ${next}, which has no base backup, in ` +
      `place of ${old}.`;
    const advice = 'Keep the name. Only a restore or a major upgrade starts a new archive.';
    edit.report({ risk: 'refused', message, advice }, edit.take('spec.plugins'));
  }
}
