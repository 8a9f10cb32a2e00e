import { KINDS } from '../../core/manifest';
import { stableNames } from '../../core/names';
import { textAt, valueAt } from '../../core/path';
import { quantity } from '../../core/quantity';
import type { Comparison } from '../comparison';
import { type Edit, inSpec, pathsInWords } from '../edit';
import { JOB_CONTAINERS } from './backups';
import { NEW_VOLUMES, reviewSize } from './volumes';

const FIXED = inSpec('auth bootstrap storage.medium storage.storageClassName tls');
const COMPACTION = inSpec('options.autoCompactionMode options.autoCompactionRetention');
const IN_NEW_MEMBERS = inSpec(`
  additionalMetadata affinity imagePullSecrets options resources
  topologySpreadConstraints version`);
const QUOTA = 'spec.options.quotaBackendBytes';
const DEFAULT_QUOTA = 2 ** 31;
const MEMORY = 'spec.resources.limits.memory';

function reviewCluster(edit: Edit, environment: string): void {
  const { title } = edit;
  edit.explain(FIXED, (fields) => ({
    risk: 'refused',
    message: `${pathsInWords(fields)} cannot change on an etcd cluster that exists.`,
    advice: 'A restore creates a new etcd cluster, so add one to "restores" in the same change.',
  }));
  // The operator resizes no volume.
  reviewSize(edit, ['spec.storage.size'], NEW_VOLUMES, false);
  const [was = NaN, is = NaN] = [edit.before, edit.after].map((side) =>
    Number(textAt(side, 'spec.version')?.split('.')[1]),
  );
  if (is < was) {
    const message = `The ${title} cannot go down to an earlier minor version: such members could not join.`;
    edit.report({ risk: 'refused', message }, edit.take('spec.version'));
  }
  if (is > was + 1) {
    const message = `The ${title} skips a minor version, so a new member cannot join those that run.`;
    edit.report(
      { risk: 'disruption', message, advice: 'Go up one minor version at a time.' },
      edit.take('spec.version'),
    );
  }
  const [quota = 0, newQuota = 0] = [edit.before, edit.after].map(
    (side) => Number(textAt(side, QUOTA)) || DEFAULT_QUOTA,
  );
  if (newQuota < quota) {
    const message = `Members that are made later get a lower quota. If the data is larger, ${title} refuses writes.`;
    edit.report({ risk: 'disruption', message }, edit.take(QUOTA));
  }
  const [limit = 0, newLimit = 0] = [edit.before, edit.after].map(
    (side) => quantity(textAt(side, MEMORY)) ?? Infinity,
  );
  if (newLimit < limit) {
    const message =
      'Members that are made later get a lower memory limit, and are killed if they need more.';
    edit.report({ risk: 'disruption', message }, edit.take(MEMORY));
  }
  if (valueAt(edit.after, 'spec.replicas') === 0) {
    edit.explain(['spec.replicas'], () => ({
      risk: 'downtime',
      message: `The ${title} is paused: no member is left to answer.`,
    }));
  }
  edit.explain(COMPACTION, () => ({
    risk: 'restart',
    message: `The members of the ${title} compact in the new way once they have restarted.`,
    advice: `"pulumi up" restarts three or more, one at a time. Otherwise "keelson status ${environment}" names the command.`,
  }));
  edit.explain(['spec.storage.size'], () => ({
    risk: 'safe',
    message: `Only members that are made later get the larger volume. Those that exist keep ${textAt(edit.before, 'spec.storage.size')}.`,
  }));
  edit.explain(IN_NEW_MEMBERS, (fields) => ({
    risk: 'safe',
    message:
      `Only members that are made later get ${pathsInWords(fields)}. The operator ` +
      'restarts none.',
  }));
}

function reviewDrills(comparison: Comparison, { object, title }: Edit): void {
  const { name, namespace } = object.metadata;
  const [schedule, ...rights] = [
    KINDS.cronJob,
    KINDS.serviceAccount,
    KINDS.role,
    KINDS.roleBinding,
  ].map((type) => comparison.find(type, namespace, stableNames.etcdDrills(name)));
  if (!schedule || !comparison.isDerived(schedule) || comparison.causes.has(title)) return;
  if (schedule.action === 'add') {
    const message = `A snapshot of ${title} is restored in a pod every day. Its members are not touched.`;
    schedule.reportWhole({ risk: 'safe', message });
  } else if (schedule.action === 'remove') {
    const message = `The snapshots of ${title} are no longer drilled, so nothing shows that they restore.`;
    schedule.reportWhole({ risk: 'durability', message });
    for (const edit of rights.filter((one) => one?.action === 'remove'))
      edit?.reportWhole({ risk: 'safe', message: `It goes with the drills of ${title}.` });
  } else {
    schedule.explain(['spec.schedule', `${JOB_CONTAINERS}[name=drill].args`], () => ({
      risk: 'safe',
      message: `The daily drill follows the other settings of ${title}.`,
    }));
  }
}

export function reviewEtcd(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.etcdCluster)) reviewDrills(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.etcdCluster, 'change')) {
    if (edit.unexplained.length > 0) reviewCluster(edit, comparison.head?.name ?? '');
  }
}
