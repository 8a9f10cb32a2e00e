// What a change to a Cluster does, and which ones CloudNativePG's webhook refuses.
import { KINDS } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { isBelow, pathTo, textAt, valueAt } from '../../core/path';
import { quantity } from '../../core/quantity';
import { isHibernated } from '../../upstream/cnpg/state';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { annotationPath, type Edit, inSpec, inWords, pathsInWords } from '../edit';
import { reviewGrowthJobs, reviewVolumes } from './disks';
import { changedParameters, PARAMETERS, parametersOf, reviewParameters } from './parameters';
import { RESTARTED_AT, reviewRestart, reviewSources } from './restarts';
import { reviewSubscriptions } from './subscriptions';
import { reviewVersion } from './versions';

const IN_NEW_PODS = inSpec('imagePullPolicy imagePullSecrets priorityClassName');

/** The API server fills these in, so spelling one out, or no longer doing so, changes nothing. */
const DEFAULTS: Readonly<Record<string, unknown>> = {
  'spec.postgresUID': 26,
  'spec.postgresGID': 26,
  'spec.logLevel': 'info',
  'spec.startDelay': 3600,
  'spec.stopDelay': 1800,
  'spec.bootstrap.initdb.encoding': 'UTF8',
  'spec.bootstrap.initdb.localeCollate': 'C',
  'spec.bootstrap.initdb.localeCType': 'C',
  'spec.replicationSlots.highAvailability.slotPrefix': '_cnpg_',
};

/** It reads the objects, since two hidden values look alike in a field. */
function isRespelt(edit: Edit, { path }: FieldChange): boolean {
  const [before, after] = [edit.before, edit.after].map((side) => valueAt(side, path));
  if (before === after) return false;
  if (!isBelow(path, 'spec.resources'))
    return (before ?? DEFAULTS[path]) === (after ?? DEFAULTS[path]);
  const [was = NaN, is] = [before, after].map((amount) => quantity(String(amount)));
  return was === is;
}

function reviewRefusals(edit: Edit): void {
  const { before, after } = edit;
  const slots = 'spec.replicationSlots.highAvailability';
  const fixed = inSpec('postgresUID postgresGID serviceAccountName');
  if (valueAt(before, `${slots}.enabled`) !== false) fixed.push(`${slots}.slotPrefix`);
  edit.explain(fixed, (fields) => ({
    risk: 'refused',
    message: `${pathsInWords(fields)} cannot change on a Cluster that exists.`,
    advice: 'A restore makes a new Cluster, so add one to "restores" in the same change.',
  }));

  // The operator goes on reading the owner's password from the Secret that is named there.
  const inert = edit.takeIf(
    ({ path }) => isBelow(path, 'spec.bootstrap') && !/^spec\.bootstrap\.\w+\.secret\b/.test(path),
  );
  if (inert.length > 0) {
    const message =
      `Changing ${pathsInWords(inert)} would do nothing: it is read only when a Cluster ` +
      'is made.';
    const advice = 'Leave it as it was. Use SQL to change the data, or "restores" to recover it.';
    edit.report({ risk: 'refused', message, advice }, inert);
  }

  const changed = changedParameters(before, after);
  if (changed.includes('wal_level') && parametersOf(after).get('wal_level') === 'minimal') {
    const message = 'wal_level cannot become minimal on a Cluster that exists.';
    edit.report({ risk: 'refused', message }, edit.take(pathTo(PARAMETERS, 'wal_level')));
  }
  const newImage = textAt(before, 'spec.imageName') !== textAt(after, 'spec.imageName');
  const switchesOver = textAt(after, 'spec.primaryUpdateMethod') === 'switchover';
  if (newImage && changed.length > 0 && switchesOver) {
    edit.report({
      risk: 'refused',
      message:
        `The image and parameters (${inWords(changed)}) cannot change together when the ` +
        'primary is updated by switchover.',
      advice: 'Apply one, and then the other.',
    });
  }
}

function reviewAvailability(edit: Edit): void {
  const { before, object: after, title } = edit;
  if (isHibernated(before) !== isHibernated(after)) {
    edit.explain([annotationPath(ANNOTATIONS.hibernation)], () =>
      isHibernated(after)
        ? {
            risk: 'downtime',
            message: `The ${title} is hibernated: its pods and backups stop, and its volumes stay.`,
          }
        : { risk: 'safe', message: `The ${title} wakes from hibernation.` },
    );
  }
  edit.explain([annotationPath(ANNOTATIONS.fenced)], () =>
    (after.metadata.annotations?.[ANNOTATIONS.fenced] ?? '[]') === '[]'
      ? { risk: 'safe', message: `No instance of ${title} is fenced any more, so all of them run.` }
      : {
          risk: 'downtime',
          message:
            `Instances of ${title} are fenced: PostgreSQL stops there, and a fenced primary ` +
            'does not fail over.',
        },
  );
}

/** No file says how much a database needs, but few ran with half of their limit to spare. */
function reviewMemory(edit: Edit): void {
  const [was, is] = [edit.before, edit.after].map((side) =>
    textAt(side, 'spec.resources.limits.memory'),
  );
  if (!((quantity(is) ?? NaN) < (quantity(was) ?? NaN) / 2)) return;
  const message = `The memory limit of ${edit.title} is cut from ${was} to ${is}. An instance that needs more is killed.`;
  edit.report({ risk: 'disruption', message, advice: 'Check what its pods use at their peak.' });
}

function reviewCluster(edit: Edit, environment: string): void {
  const respelt = edit.takeIf((field) => isRespelt(edit, field));
  if (respelt.length > 0) {
    const message = `Spells ${pathsInWords(respelt)} in another way, with the same meaning.`;
    edit.report({ risk: 'safe', message }, respelt);
  }
  reviewVersion(edit);
  reviewRefusals(edit);
  reviewAvailability(edit);
  reviewMemory(edit);
  reviewSubscriptions(edit);
  reviewRestart(edit, reviewVolumes(edit, environment));
  edit.explain([RESTARTED_AT], () => ({
    risk: 'safe',
    message: 'The request for a restart is taken off, which restarts nothing.',
  }));
  edit.explain(['spec.smartShutdownTimeout'], () => ({
    risk: 'safe',
    message:
      `An instance that stops gives open sessions ` +
      `${textAt(edit.object, 'spec.smartShutdownTimeout') ?? 180} s to end. Nothing restarts for this.`,
  }));
  edit.explain(IN_NEW_PODS, (fields) => {
    const message = `Only pods that are made later get ${pathsInWords(fields)}. Nothing restarts.`;
    const mayNotPull = ({ path, after }: FieldChange): boolean =>
      after === 'Never' || (isBelow(path, 'spec.imagePullSecrets') && after === undefined);
    return fields.some(mayNotPull)
      ? {
          risk: 'disruption',
          message: `${message} They do not start if they cannot get the image.`,
        }
      : { risk: 'safe', message };
  });
}

export function reviewClusters(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    // A restore has taken every field of a Cluster that it replaces.
    if (edit.unexplained.length > 0) reviewCluster(edit, comparison.head?.name ?? '');
    reviewSources(comparison, edit);
  }
  reviewParameters(comparison);
  reviewGrowthJobs(comparison);
}
