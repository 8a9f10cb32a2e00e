// Follows CloudNativePG's comparison of a running pod with the one that it would make.
import { KINDS, type Manifest } from '../../core/manifest';
import { isBelow, pathTo, textAt, parsePath } from '../../core/path';
import { archiveOf } from '../../upstream/cnpg/cluster-manifest';
import { imageOf } from '../../upstream/cnpg/images';
import { isHibernated } from '../../upstream/cnpg/state';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import { annotationPath, type Edit, inSpec, inWords, type Verdict } from '../edit';
import { PARAMETERS, parametersInWords, parametersThatRestart } from './parameters';
import { replicasOf } from './synchronous';
import { IMAGE } from './versions';

const IN_THE_POD = [
  ...IMAGE,
  ...inSpec(`
    affinity env envFrom ephemeralVolumeSource ephemeralVolumesSizeLimit livenessProbeTimeout
    logLevel monitoring.tls podSecurityContext postgresql.extensions
    postgresql.shared_preload_libraries probes projectedVolumeTemplate resources schedulerName
    seccompProfile securityContext startDelay stopDelay topologySpreadConstraints`),
  annotationPath('cnpg.io/podPatch'),
];
const IN_PLAIN_WORDS: Readonly<Record<string, string>> = {
  imageName: 'its image',
  imageCatalogRef: 'its image',
  affinity: 'its choice of nodes',
  resources: 'its CPU or memory',
  plugins: 'its sidecars',
  walStorage: 'its volumes',
  shared_preload_libraries: 'its preloaded libraries',
};
export const RESTARTED_AT = annotationPath('kubectl.kubernetes.io/restartedAt');

export function hasOneInstance(cluster: Manifest): boolean {
  return replicasOf(cluster) <= 0;
}

/** What it means for this Cluster that its pods must restart. */
export function rollout(cluster: Manifest, reason: string, canSwitch = true): Verdict {
  const title = dataOwnerOf(cluster)?.title;
  if (isHibernated(cluster)) {
    return {
      risk: 'safe',
      message: `The ${title} is hibernated, and applies ${reason} when it wakes.`,
    };
  }
  if (hasOneInstance(cluster)) {
    return {
      risk: 'downtime',
      message: `The ${title} has one instance, and is down while it restarts for ${reason}.`,
      advice: 'Choose a quiet time, or add an instance first.',
    };
  }
  const primary =
    textAt(cluster, 'spec.primaryUpdateStrategy') === 'supervised'
      ? 'The primary waits until you switch over'
      : canSwitch && textAt(cluster, 'spec.primaryUpdateMethod') === 'switchover'
        ? 'A switchover comes last, and breaks open connections'
        : 'The primary restarts last, and takes no writes meanwhile';
  const message = `The instances of ${title} restart one by one for ${reason}. ${primary}.`;
  return { risk: 'restart', message };
}

function settingOf({ path }: FieldChange): string {
  if (path === RESTARTED_AT) return 'the time at which a restart was asked for';
  const key = String(parsePath(path).at(isBelow(path, 'spec.postgresql') ? 2 : 1));
  return IN_PLAIN_WORDS[key] ?? `its ${key}`;
}

export function reviewRestart(edit: Edit, newVolumes: readonly string[]): void {
  const { before, object: after } = edit;
  const parameters = parametersThatRestart(before, after);
  const gainsSidecar = !archiveOf(before) && archiveOf(after) !== undefined;
  const ofParameters = edit.take(...parameters.map((name) => pathTo(PARAMETERS, name)));
  const fields = [
    ...edit.take(...IN_THE_POD, ...newVolumes),
    ...edit.takeIf(({ path, after }) => path === RESTARTED_AT && after !== undefined),
    ...edit.takeIf(({ path }) => /^spec\.plugins\[name=[^\]]*\](\.enabled)?$/.test(path)),
    ...(gainsSidecar ? edit.take('spec.plugins') : []),
  ];
  if (fields.length + ofParameters.length === 0) return;
  const others = new Set(fields.map(settingOf));
  const reason = `the change to ${inWords([...parametersInWords(edit, parameters), ...others])}`;
  // A primary without the archiver cannot be demoted, so the operator makes its pod anew instead.
  edit.report(rollout(after, reason, !gainsSidecar), [...fields, ...ofParameters]);
}

/** A Cluster also restarts for what it takes from its ObjectStore and its catalog. */
export function reviewSources(comparison: Comparison, { before, object: cluster }: Edit): void {
  const { namespace } = cluster.metadata;
  const archive = archiveOf(before) && archiveOf(cluster);
  const store = archive && comparison.find(KINDS.objectStore, namespace, archive.objectStore);
  const sidecar = ['env', 'resources'].map((key) => `spec.instanceSidecarConfiguration.${key}`);
  store?.explain([...sidecar, 'spec.configuration.endpointCA'], () =>
    rollout(cluster, 'the change to the sidecar that archives its WAL'),
  );

  const [kind = '', name = ''] = ['kind', 'name'].map((key) =>
    textAt(cluster, `spec.imageCatalogRef.${key}`),
  );
  const scope = kind === KINDS.imageCatalog.kind ? namespace : undefined;
  const catalog = comparison.find({ ...KINDS.imageCatalog, kind }, scope, name);
  const [was, is] = [catalog?.before, catalog?.after].map(
    (side) => side && imageOf(cluster, [side]),
  );
  if (was && is && was !== is) {
    catalog?.report(rollout(cluster, 'a new image in its catalog'), catalog.take('spec.images'));
  }
}
