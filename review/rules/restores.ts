import type { RecordedEntry } from '../../charts/environment/side';
import { isSame } from '../../core/diff';
import { isKind, KINDS, type Manifest, qualifiedName } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { fieldsAt, textAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { type DataOwner, ownerStoredIn } from '../data-owners';
import { type Edit, type Finding, inWords } from '../edit';
import { majorOf } from './versions';

const generationOf = (object?: Manifest): string | undefined =>
  object?.metadata.annotations?.[ANNOTATIONS.generation];
const isRenamed = ({ before, object }: Edit): boolean =>
  before !== undefined && before.metadata.name !== object.metadata.name;
const isRestore = ({ upgradeTo }: RecordedEntry): boolean => upgradeTo === undefined;

/** The last restore of a side that has no facts, as far as its objects show it. */
function entryFromObjects(edit: Edit): RecordedEntry {
  const { before, object } = edit;
  const id = generationOf(object);
  if (id === undefined) return { id: object.metadata.name, backTo: object.metadata.name };
  const snapshot = textAt(object, 'spec.bootstrap.restore.source.s3.key');
  const target = Object.entries(fieldsAt(object, 'spec.bootstrap.recovery.recoveryTarget'));
  const point = Object.fromEntries(target.map(([key, value]) => [key, String(value)]));
  const mode = !before ? 'copy' : isRenamed(edit) ? 'switch' : 'in-place';
  return { id, mode, to: snapshot ? { snapshot } : target.length > 0 ? point : 'latest' };
}

interface HistoryChange {
  readonly added: readonly RecordedEntry[];
  /** The id of the first entry that is no longer as it was. */
  readonly rewritten?: string;
}

function historyChangeOf(comparison: Comparison, edit: Edit, { title }: DataOwner): HistoryChange {
  const [was, is] = comparison.factsAbout(title).map((facts) => facts && (facts.history ?? []));
  const old = generationOf(edit.before);
  const replaced = isRenamed(edit) || old !== generationOf(edit.after);
  // A copy takes a new id in order to be made again.
  if (is?.length === 1 && is[0]?.mode === 'copy' && old !== undefined && old !== is[0].id) {
    if (!was || (was.length === 1 && was[0]?.mode === 'copy')) return { added: is };
  }
  if (was && is && edit.before) {
    const rewritten = was.find((entry, at) => !isSame(entry, is[at]))?.id;
    return { added: is.slice(was.length), rewritten };
  }
  if (!replaced) return { added: [] };
  if (!is) {
    const undone = !isRenamed(edit) && generationOf(edit.after) === undefined;
    return undone ? { added: [], rewritten: old } : { added: [entryFromObjects(edit)] };
  }
  const reached = is.findIndex(({ id }) => id === old);
  if (old !== undefined && reached < 0) return { added: [], rewritten: old };
  // Which of the earlier ones have run is not known, and only the last decides what serves.
  const later = is.slice(reached + 1);
  return { added: later.slice(Math.max(0, later.findLastIndex(isRestore))) };
}

function targetOf({ to = 'latest', from }: RecordedEntry): string {
  const point =
    typeof to === 'string'
      ? 'its latest state'
      : inWords(Object.entries(to).map(([kind, value]) => `${kind} ${value}`));
  return from === undefined ? point : `${point} of the archive ${from}`;
}

function describe(entry: RecordedEntry, { before, object }: Edit, { title }: DataOwner): string {
  const [old, next] = [before?.metadata.name, object.metadata.name];
  const restore = `Restore "${entry.id}"`;
  if (entry.mode === 'copy') {
    const source = `${entry.copyOf ?? 'an archive'}, at ${targetOf(entry)}`;
    const again = before ? ' That happens only once the present one has been deleted.' : '';
    return `The ${title} is made as a copy of ${source}.${again}`;
  }
  if (!before) return `${restore} makes the ${title} from its backups. It replaces nothing.`;
  if (entry.backTo !== undefined) {
    return (
      `${restore} takes ${title} back to the Cluster ${entry.backTo}. ` +
      `What was written since stays behind in ${old}, hibernated.`
    );
  }
  const start = `${restore} takes ${title} to ${targetOf(entry)}`;
  return entry.mode === 'switch'
    ? `${start}, in the new Cluster ${next}. It replaces ${old}, which is kept, hibernated.`
    : `${start}, in place: the data of ${old} is replaced, and it is down meanwhile.`;
}

function refuseOtherMajor(edit: Edit, added: readonly RecordedEntry[]): void {
  const [was, is] = [majorOf(edit.before), majorOf(edit.after)];
  const mayDiffer = added.some((entry) => entry.from ?? entry.backTo ?? entry.upgradeTo);
  if (was === undefined || is === undefined || was === is || mayDiffer) return;
  edit.report({
    risk: 'refused',
    message: `PostgreSQL ${is} cannot recover from the backups of PostgreSQL ${was}.`,
    advice: 'Restore first, and change the version in a later change.',
  });
}

function reviewHistory(comparison: Comparison, edit: Edit, owner: DataOwner): void {
  const { added, rewritten } = historyChangeOf(comparison, edit, owner);
  const restores = added.filter(isRestore);
  const late = edit.before && !generationOf(edit.before) && restores[0]?.mode === 'copy';
  const [was = [], is = []] = comparison.factsAbout(owner.title).map((facts) => facts?.history);
  const last = was.at(-1);
  const lostEntries = is.length !== was.length && added.length === 0;
  if (last && last.id === rewritten && !isRestore(last) && lostEntries) {
    // Whether it failed is known only to the cluster, which refuses this if it did not.
    edit.reportWhole({
      risk: 'refused',
      message: `The upgrade "${last.id}" of ${owner.title} is withdrawn, which works only if it failed.`,
      advice: 'If it succeeded, keep the entry, and add a restore whose "from" is the old archive.',
      consent: `withdraw upgrade ${last.id} of ${owner.title}`,
    });
  } else if (rewritten !== undefined || late) {
    comparison.causes.set(owner.title, `the rewritten history of ${owner.title}`);
    const fault = late
      ? `"copyOf" is added, but the ${owner.title} exists already`
      : `"${rewritten}" is changed, moved or removed`;
    const message = `The history of ${owner.title} is rewritten: ${fault}.`;
    const advice = 'Leave the history as it was, and add an entry to the end of "restores".';
    edit.reportWhole({ risk: 'refused', message, advice });
  } else if (restores.length > 0) {
    comparison.causes.set(owner.title, `the restore of ${owner.title}`);
    const message = restores.map((entry) => describe(entry, edit, owner)).join(' ');
    // The object is made anew, so what could not change on the old one may differ.
    edit.reportWhole({ risk: 'restore', message });
    refuseOtherMajor(edit, added);
  } else if (isRenamed(edit)) {
    edit.reportWhole({
      risk: 'data-loss',
      message:
        `The Cluster of ${owner.title} is renamed to ${edit.object.metadata.name} without ` +
        'a restore: it would start empty.',
      advice: 'Keep its name, or add a switch to "restores".',
      consent: `remove ${owner.title}`,
    });
  }
}

/** Naming a Cluster in `retire` is consent already. */
function retirements(comparison: Comparison, owner: DataOwner, live: Set<string>): Finding[] {
  const [earlier, now] = comparison.factsAbout(owner.title);
  return (now?.retire ?? []).flatMap((name): Finding[] => {
    const id = qualifiedName({ metadata: { name, namespace: owner.namespace } });
    if (earlier ? earlier.retire?.includes(name) : !live.has(id)) return [];
    const message =
      `The hibernated Cluster ${name} of ${owner.title} is retired: its volumes are ` +
      'deleted, and there is no going back to it.';
    const object = `Cluster ${id}`;
    return [{ risk: 'data-loss', object, action: 'remove', message, accepted: true, fields: [] }];
  });
}

export function reviewRestores(comparison: Comparison): Finding[] {
  const clusters = comparison.base?.objects.filter((object) => isKind(object, KINDS.cluster));
  const live = new Set(clusters?.map(qualifiedName));
  return comparison.edits.flatMap((edit) => {
    const owner = edit.after && ownerStoredIn(edit.after);
    if (owner?.noun !== 'database' && owner?.noun !== 'etcd') return [];
    reviewHistory(comparison, edit, owner);
    return edit.before ? retirements(comparison, owner, live) : [];
  });
}
