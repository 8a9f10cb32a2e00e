// How much time can pass between two base backups, or two snapshots of etcd.
import { gapOf } from '../../core/cron';
import { KINDS, type Manifest } from '../../core/manifest';
import { stableNames } from '../../core/names';
import { textAt } from '../../core/path';
import { plural } from '../../core/problem';
import { isHibernated } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import type { Edit, Verdict } from '../edit';
import { baseBackupSchedules, isActive, retentionDays } from './backups';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const GAPS = new Map<string, number>();

/** Undefined if nothing is scheduled. */
function longestGap(objects: readonly (Manifest | undefined)[]): number | undefined {
  const schedules = objects
    .filter(isActive)
    .flatMap((object) => textAt(object, 'spec.schedule') ?? []);
  const key = schedules.join('\n');
  if (schedules.length > 0 && !GAPS.has(key)) GAPS.set(key, gapOf(schedules));
  return GAPS.get(key);
}

function inTime(gap: number): string {
  if (gap > DAY) return plural(Math.round(gap / DAY), 'day');
  return gap >= HOUR
    ? plural(Math.round(gap / HOUR), 'hour')
    : plural(Math.round(gap / 60_000), 'minute');
}

const TIMING = ['spec.schedule', 'spec.suspend'];

function verdictOn(comparison: Comparison, cluster: Edit, was = 0, is?: number): Verdict {
  const { title } = cluster;
  if (is === undefined) {
    // The loss of the last schedule is reported with the Cluster, and asks for consent.
    const cause = isHibernated(cluster.after) ? 'hibernating' : 'turning off the backups of';
    return { risk: 'safe', message: `Is part of ${cause} ${title}.` };
  }
  const kept = comparison
    .partsOf(title, KINDS.objectStore)
    .map(({ object }) => retentionDays(object));
  const start = `Up to ${inTime(is)} pass between base backups of ${title}${was && was !== is ? `, instead of ${inTime(was)}` : ''}`;
  if (is <= was || is <= DAY * Math.min(7, ...kept)) return { risk: 'safe', message: `${start}.` };
  return {
    risk: 'durability',
    message: `${start}. A restore must replay all the WAL of that time, and retention cannot prune it.`,
    advice: 'Take one at least once a week, and more often than the retention is long.',
  };
}

function reviewBaseBackups(comparison: Comparison, cluster: Edit): void {
  const edits = baseBackupSchedules(comparison, cluster.title);
  const changed = edits.filter(({ unexplained }) => unexplained.length > 0);
  if (changed.length === 0 || !cluster.after) return;
  const [was, is] = (['before', 'after'] as const).map((side) =>
    longestGap(edits.map((edit) => edit[side])),
  );
  const verdict = verdictOn(comparison, cluster, was, is);
  for (const edit of changed) {
    if (edit.action === 'change') edit.explain(TIMING, () => verdict);
    else if (verdict.risk !== 'safe' || !comparison.causes.has(cluster.title))
      edit.reportWhole(verdict);
    edit.explain(['spec.target'], () =>
      textAt(edit.after, 'spec.target') === 'primary'
        ? { risk: 'safe', message: 'The primary takes these backups.' }
        : {
            risk: 'durability',
            message:
              'A standby takes these backups. Each then completes before the WAL that it needs is archived.',
          },
    );
  }
}

/** etcd has no WAL in the store, so all that came after the last snapshot is at risk. */
function reviewSnapshots(comparison: Comparison, { object, title }: Edit): void {
  const name = stableNames.etcdSchedule(dataOwnerOf(object)?.name ?? '');
  const edit = comparison.find(KINDS.cronJob, object.metadata.namespace, name);
  if (edit?.action !== 'change') return;
  edit.explain(['spec.schedule'], () => {
    const [was = 0, is = 0] = [edit.before, edit.after].map((side) => longestGap([side]));
    const start = `Up to ${inTime(is)} pass between snapshots of ${title}`;
    return is > was
      ? { risk: 'durability', message: `${start}, so a restore can lose the writes of that time.` }
      : { risk: 'safe', message: `${start}, which is no more than before.` };
  });
}

export function reviewSchedules(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster)) reviewBaseBackups(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.etcdCluster)) reviewSnapshots(comparison, edit);
}
