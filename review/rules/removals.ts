import { isProtected } from '../../charts/units/protection';
import { groupBy } from '../../core/group-by';
import { isKind, KINDS } from '../../core/kinds';
import { ANNOTATIONS, WORKLIST_LABELS } from '../../core/names';
import type { Comparison } from '../comparison';
import { type Holder, holderOf, keptBy } from '../data-owners';
import { type Edit, inWords } from '../edit';
import { persistentSchemasOf } from './drops';

const COPY_FIRST =
  'Add the new one beside it with "copyOf", move the clients, and remove the old one later.';

const LOSSES: Readonly<Record<Holder['noun'], string>> = {
  database: 'Its volumes are deleted, and only what is in its archive is left.',
  etcd: "Its members' volumes are deleted, and only its snapshots are left.",
  replica: 'Their dump is deleted with it.',
  store: 'Its volume is deleted, with every backup in it.',
  claim: 'Its volume is deleted or released.',
  volume: 'Whatever claims it loses its disk.',
};

const ADVICE: Readonly<Partial<Record<Holder['noun'], string>>> = {
  replica: 'Copy those schemas elsewhere first, with pg_dump.',
  store: 'Move its users to another store first, and wait until they have a backup there.',
};

/** Finds what took a removed holder's place, among the new ones that start with no data. */
function successors({ edits }: Comparison): (gone: Holder) => Holder | undefined {
  const holders = (action: Edit['action']): Holder[] =>
    edits
      .filter((edit) => edit.action === action)
      .filter(({ after }) => !after?.metadata.annotations?.[ANNOTATIONS.generation])
      .flatMap(({ object }) => keptBy(object) ?? []);
  const [added, removed] = [holders('add'), holders('remove')];
  const likenesses = [
    ({ noun, name }: Holder): string => `${noun} ${name}`,
    ({ noun, namespace }: Holder): string => `${noun} ${namespace}`,
    ({ noun }: Holder): string => noun,
  ].map((keyOf) => ({ keyOf, come: groupBy(added, keyOf), go: groupBy(removed, keyOf) }));
  return (gone) =>
    likenesses.flatMap(({ keyOf, come, go }) => {
      const alike = come.get(keyOf(gone));
      return alike?.length === 1 && go.get(keyOf(gone))?.length === 1 ? alike : [];
    })[0];
}

function fate(gone: Holder, successor?: Holder): string {
  if (!successor) return 'is removed';
  if (successor.id === gone.id) return 'changes its engine: it would start empty';
  const verb = successor.name === gone.name ? 'moved' : 'renamed';
  return `is ${verb} to ${successor.id}: it would start empty`;
}

function removeHolder({ base }: Comparison, edit: Edit, holder: Holder, successor?: Holder): void {
  const { noun, title } = holder;
  const schemas = persistentSchemasOf(edit.object);
  if (noun === 'replica' && schemas.length === 0) {
    const message = `The ${title} is removed with its copies. It has no persistent schemas.`;
    return edit.report({ risk: 'safe', message }, edit.takeRest());
  }
  const lost = noun === 'replica' ? ` It loses ${inWords(schemas)}.` : '';
  const backUp = `Take a last backup first, with "keelson backup ${base?.name} ${holder.name}".`;
  const advice = noun === 'database' ? backUp : ADVICE[noun];
  const canBeCopied = successor && (noun === 'database' || noun === 'etcd');
  edit.report(
    {
      risk: 'data-loss',
      message: `The ${title} ${fate(holder, successor)}.${lost} ${LOSSES[noun]}`,
      advice: canBeCopied ? COPY_FIRST : advice,
      consent: `remove ${title}`,
    },
    edit.takeRest(),
  );
}

/** Anyone can put things in a namespace, so it needs its own consent, unless a worklist owns it. */
function removeNamespace(edit: Edit, staying: readonly Holder[]): void {
  const { name, labels } = edit.object.metadata;
  if (labels?.[WORKLIST_LABELS.owner] !== undefined && staying.length === 0) return;
  const titles = staying.map(({ title }) => title);
  const contents = inWords([...titles, 'whatever was put there by other means']);
  edit.report(
    {
      risk: 'data-loss',
      message: `The namespace ${name} is deleted, with ${contents}.`,
      advice: `To keep it, list it under "namespaces", without "external".`,
      consent: `remove namespace ${name}`,
    },
    edit.takeRest(),
  );
}

function refuseIfProtected(edit: Edit, what: string): boolean {
  if (!isProtected(edit.object)) return false;
  edit.report({
    risk: 'refused',
    message: `The ${what} is still protected, so it cannot be removed in this change.`,
    advice: 'Set "protect: false" and apply that. Then remove it in a second change.',
  });
  return true;
}

export function reviewRemovals(comparison: Comparison): void {
  const removed = comparison.edits.filter(({ action }) => action === 'remove');
  const successorOf = successors(comparison);
  // A namespace is protected for its holders' sake, so their refusal speaks for it too.
  const refusedIn = new Set<string | undefined>();
  const refused = new Set<string | undefined>();
  for (const edit of removed) {
    const holder = keptBy(edit.object);
    if (!holder) continue;
    removeHolder(comparison, edit, holder, successorOf(holder));
    comparison.causes.set(holder.title, `the removal of ${holder.title}`);
    if (!refuseIfProtected(edit, holder.title)) continue;
    refused.add(holder.title);
    refusedIn.add(holder.namespace);
  }

  const staying = groupBy(
    comparison.edits.flatMap(({ after }) => (after && keptBy(after)) ?? []),
    ({ namespace }) => namespace,
  );
  for (const edit of removed) {
    const { object } = edit;
    const { name } = object.metadata;
    if (isKind(object, KINDS.namespace)) {
      removeNamespace(edit, staying.get(name) ?? []);
      if (!refusedIn.has(name)) refuseIfProtected(edit, `namespace ${name}`);
    } else if (isKind(object, KINDS.crd)) {
      const message = `Deleting the definition ${name} deletes every object of its kind.`;
      edit.report({ risk: 'data-loss', message, consent: `remove crd ${name}` }, edit.takeRest());
    } else if (!refused.has(holderOf(object)?.title)) {
      refuseIfProtected(edit, `${object.kind} ${name}`);
    }
  }
}
