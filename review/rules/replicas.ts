// A replica's settings apply to its next copy, and most are in no object.
import { isSame } from '../../core/diff';
import { isKind, KINDS } from '../../core/manifest';
import { REPLICA_PLAN_KEY } from '../../core/names';
import { pathTo, valueAt } from '../../core/path';
import { words } from '../../core/words';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import { type Edit, inWords, type Verdict } from '../edit';
import { diffFields } from '../field-diff';
import { agentJobOf, JOB_CONTAINERS } from './backups';

/** A copy takes the old one's place only once it has passed its checks. */
const FOR_THE_NEXT_COPY = words(`
  carryMinutes environment hasSnapshots image intent minimumLifetime resources schedule scheduleJitter
  sidecarImage sourceSize storage storageMaximum storageSizeMaximum storageSizeOverride timeoutMinutes writer`);

const keyOf = ({ path }: FieldChange): string => /^(?:spec\.)?([^.[]*)/.exec(path)?.[1] ?? path;

function verdictOn(title: string, field: FieldChange): Verdict | undefined {
  const key = keyOf(field);
  if (FOR_THE_NEXT_COPY.includes(key)) {
    const message = `Later copies of ${title} are made with a new ${key}. The one in service stays until then.`;
    return { risk: 'safe', message };
  }
  if (key === 'physicalChecks' || key === 'window') {
    const [was = Infinity, is = Infinity] = [field.before, field.after].map(
      (it) => it ?? undefined,
    );
    return Number(is) < Number(was) && is !== true
      ? {
          risk: 'durability',
          message: `The ${title} proves less of the backups, so damage can go unseen.`,
        }
      : { risk: 'safe', message: `The ${title} checks at least as much of the backups as before.` };
  }
  if (key === 'readOnly') {
    return field.after
      ? { risk: 'disruption', message: `Later copies of ${title} refuse writes.` }
      : {
          risk: 'exposure',
          message: `Later copies of ${title} take writes, which each refresh discards.`,
        };
  }
  if (['source', 'backup', 'database', 'major', 'snapshotFilter'].includes(key)) {
    return {
      risk: 'disruption',
      message: `Later copies of ${title} hold other data than its clients have now.`,
    };
  }
  return undefined;
}

function reviewPlan(comparison: Comparison, edit: Edit): void {
  const { title } = edit;
  const [was, is] = comparison.factsAbout(title).map((facts) => facts?.plan);
  if (!was || !is) return;
  const unknown = diffFields(was, is).filter((field) => {
    const verdict = verdictOn(title, field);
    if (verdict) edit.report(verdict, [field]);
    return !verdict;
  });
  if (unknown.length > 0) {
    const what = inWords([...new Set(unknown.map(keyOf))]);
    const message = `No rule knows what the new ${what} of ${title} does to its next copy, or to that copy's clients.`;
    edit.report({ risk: 'not-assessed', message }, unknown);
  }
  for (const part of comparison.partsOf(title, KINDS.configMap)) {
    part.explain([pathTo('data', REPLICA_PLAN_KEY)], () => ({
      risk: 'safe',
      message: `It holds the settings of ${title}, which are reviewed with that.`,
    }));
  }
}

function reviewSync(edit: Edit): void {
  const [was, is] = [agentJobOf(edit.before), agentJobOf(edit.after)];
  const lists = { replicas: [], snapshots: [] };
  if (!was?.replicas || !isSame({ ...was, ...lists }, { ...is, ...lists })) return;
  edit.explain([`${JOB_CONTAINERS}[name=sync].args`], () => ({
    risk: 'safe',
    message: isSame(was.snapshots, is?.snapshots)
      ? 'It refreshes the replicas that the file now has.'
      : 'It expires volume snapshots as the file now says. No base backup is deleted.',
  }));
}

export function reviewReplicas(comparison: Comparison): void {
  comparison.ofKind(KINDS.cronJob, 'change').forEach(reviewSync);
  for (const edit of comparison.edits) {
    if (edit.action !== 'change' || ownerStoredIn(edit.object)?.noun !== 'replica') continue;
    if (!isKind(edit.object, KINDS.physicalReplica)) {
      reviewPlan(comparison, edit);
      continue;
    }
    for (const field of edit.unexplained) {
      const verdict = field.path.startsWith('spec.') && verdictOn(edit.title, field);
      if (verdict) edit.report(verdict, edit.take(field.path));
    }
  }
}

/** A drill has no clients. */
export function servesClients(comparison: Comparison, { object, title }: Edit): boolean {
  return isKind(object, KINDS.physicalReplica)
    ? valueAt(object, 'spec.ephemeral') !== true
    : comparison.partsOf(title, KINDS.service).length > 0;
}
