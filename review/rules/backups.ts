import { takesSnapshots } from '../../constructs/postgres/volume-snapshots';
import { isSame } from '../../core/diff';
import { type Fields, KINDS, type Manifest } from '../../core/manifest';
import { stableNames } from '../../core/names';
import { fieldsAt, listAt, textAt, valueAt } from '../../core/path';
import { daysOfRetention } from '../../core/time';
import { archiveOf, describePlace } from '../../upstream/cnpg/cluster-manifest';
import { isHibernated } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import { type DataOwner, ownerStoredIn } from '../data-owners';
import type { Edit, Verdict } from '../edit';
import { scrub } from '../secret-values';

export function retentionDays(store: Manifest): number {
  return daysOfRetention(textAt(store, RETENTION)) ?? Infinity;
}

const RETENTION = 'spec.retentionPolicy';
const PATH = 'spec.configuration.destinationPath';
const ENDPOINT = 'spec.configuration.endpointURL';

function turnedOff({ title }: DataOwner, effect: string): Verdict {
  const message = `Backups of ${title} are turned off: ${effect}.`;
  return { risk: 'data-loss', message, consent: `stop backups of ${title}` };
}

function moved({ base, head }: Comparison, owner: DataOwner, from: string, to: string): Verdict {
  const renamed = base?.name !== head?.name;
  return {
    risk: 'data-loss',
    message:
      `The backups of ${owner.title} move from ${scrub(from)} to ${scrub(to)}` +
      `${renamed ? ', since the environment is renamed' : ''}. The earlier ones stay behind, ` +
      'and there is nothing to restore until a new one is taken.',
    advice: renamed
      ? `Keep the name "${base?.name}".`
      : 'Copy the old folder to the new place first, and take a backup straight after.',
    consent: `move backups of ${owner.title} to ${scrub(to)}`,
  };
}

function reviewStore(comparison: Comparison, owner: DataOwner, old: Manifest, store: Edit): void {
  const { after } = store;
  if (!after) return;
  const [from = '', to = ''] = [old, after].map((side) =>
    describePlace(textAt(side, PATH), textAt(side, ENDPOINT)),
  );
  if (from !== to) store.report(moved(comparison, owner, from, to), store.take(PATH, ENDPOINT));
  if (retentionDays(after) >= retentionDays(old)) return;
  const [was = 'for ever', is] = [old, after].map((side) => textAt(side, RETENTION));
  const message = `Retention of ${owner.title} is cut from ${was} to ${is}: older backups and their WAL are deleted.`;
  const consent = `retention ${owner.id} ${is}`;
  store.report({ risk: 'data-loss', message, consent }, store.take(RETENTION));
}

function reviewDatabase(comparison: Comparison, cluster: Edit, owner: DataOwner): void {
  const [was, is] = [archiveOf(cluster.before), archiveOf(cluster.after)];
  if (!was) return;
  if (!is) {
    const effect = 'nothing written from now on can be restored, and its instances restart';
    comparison.causes.set(owner.title, `turning off the backups of ${owner.title}`);
    return cluster.report(turnedOff(owner, effect), cluster.take('spec.plugins'));
  }
  const [old, store] = [was, is].map(({ objectStore }) =>
    comparison.find(KINDS.objectStore, owner.namespace, objectStore),
  );
  if (old?.before && store) reviewStore(comparison, owner, old.before, store);

  const schedules = baseBackupSchedules(comparison, owner.title);
  const runs = (side: 'before' | 'after'): boolean =>
    schedules.some((edit) => isActive(edit[side]));
  if (runs('before') && !runs('after') && !isHibernated(cluster.after)) {
    cluster.report(turnedOff(owner, 'no schedule is left to take a base backup'));
  }
}

export function baseBackupSchedules(comparison: Comparison, owner: string): Edit[] {
  return comparison
    .partsOf(owner, KINDS.scheduledBackup)
    .filter(({ before, after }) => !takesSnapshots(before ?? after));
}

export function isActive(schedule: Manifest | undefined): boolean {
  return schedule !== undefined && valueAt(schedule, 'spec.suspend') !== true;
}

export const JOB_CONTAINERS = 'spec.jobTemplate.spec.template.spec.containers';

/** The JSON argument of a CronJob that runs `keelson agent`. */
export function agentJobOf(cronJob: Manifest | undefined): Fields | undefined {
  try {
    return fieldsAt(JSON.parse(String(listAt(listAt(cronJob, JOB_CONTAINERS)[0], 'args')[2])), []);
  } catch {
    return undefined;
  }
}

interface SnapshotJob {
  readonly folder: unknown;
  readonly place: string;
  readonly keep: number;
}

function snapshotJob(cronJob: Manifest | undefined): SnapshotJob | undefined {
  const job = agentJobOf(cronJob);
  if (!job) return undefined;
  const folder = `s3://${textAt(job, 'folder.bucket')}/${textAt(job, 'folder.prefix')}`;
  const place = describePlace(folder, textAt(job, 'folder.endpoint'));
  return { folder: job.folder, place, keep: Number(textAt(job, 'keep') ?? Infinity) };
}

function reviewSnapshots(comparison: Comparison, owner: DataOwner): void {
  const name = stableNames.etcdSchedule(owner.name);
  const edit = comparison.find(KINDS.cronJob, owner.namespace, name);
  if (!edit?.before) return;
  if (isActive(edit.before) && !isActive(edit.after)) {
    comparison.causes.set(owner.title, `turning off the backups of ${owner.title}`);
    const fields = edit.after ? edit.take('spec.suspend') : edit.takeRest();
    edit.report(turnedOff(owner, 'no more snapshots are taken'), fields);
  }
  const [was, is] = [snapshotJob(edit.before), snapshotJob(edit.after)];
  if (!was || !is) return;
  if (was.place !== is.place) {
    edit.report(moved(comparison, owner, was.place, is.place), edit.take(JOB_CONTAINERS));
  }
  if (is.keep >= was.keep) {
    const message = `The snapshots of ${owner.title} go to the same folder, and no fewer are kept.`;
    if (!isSame(was.folder, is.folder)) return;
    return edit.explain([`${JOB_CONTAINERS}[name=snapshot].args`], () => ({
      risk: 'safe',
      message,
    }));
  }
  const before = was.keep === Infinity ? 'all' : was.keep;
  const message = `Retention of ${owner.title} is cut from ${before} snapshots to ${is.keep}: older ones are deleted.`;
  const consent = `retention ${owner.title} ${is.keep}`;
  edit.report({ risk: 'data-loss', message, consent }, edit.take(JOB_CONTAINERS));
}

export function reviewBackups(comparison: Comparison): void {
  for (const edit of comparison.edits) {
    const owner = edit.action === 'change' ? ownerStoredIn(edit.object) : undefined;
    if (owner?.noun === 'database') reviewDatabase(comparison, edit, owner);
    if (owner?.noun === 'etcd') reviewSnapshots(comparison, owner);
  }
}
