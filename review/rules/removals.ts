import { isProtected } from '../../charts/units/protection';
import { groupBy } from '../../core/group-by';
import { isKind, KINDS } from '../../core/manifest';
import { ANNOTATIONS, WORKLIST_LABELS } from '../../core/names';
import type { Comparison } from '../comparison';
import { type DataOwner, ownerStoredIn } from '../data-owners';
import { type Edit, inWords } from '../edit';
import { persistentSchemasOf } from './drops';
import { servesClients } from './replicas';

const COPY_FIRST =
  'Add the new one beside it with "copyOf", move the clients, and remove the old one later.';

const LOSSES: Readonly<Record<DataOwner['noun'], string>> = {
  database: 'Its volumes are deleted, and only what is in its archive is left.',
  etcd: "Its members' volumes are deleted, and only its snapshots are left.",
  replica: 'Their dump is deleted with it.',
  store: 'Its volume is deleted, with every backup in it.',
  claim: 'Its volume is deleted or released.',
  volume: 'Whatever claims it loses its disk.',
};

const ADVICE: Readonly<Partial<Record<DataOwner['noun'], string>>> = {
  replica: 'Copy those schemas elsewhere first, with pg_dump.',
  store: 'Move its users to another store first, and wait until they have a backup there.',
};

/** Finds what took a removed data owner's place, among the new ones that start with no data. */
function successors({ edits }: Comparison): (gone: DataOwner) => DataOwner | undefined {
  const owners = (action: Edit['action']): DataOwner[] =>
    edits
      .filter((edit) => edit.action === action)
      .filter(({ after }) => !after?.metadata.annotations?.[ANNOTATIONS.generation])
      .flatMap(({ object }) => ownerStoredIn(object) ?? []);
  const [added, removed] = [owners('add'), owners('remove')];
  const groupings = [
    ({ noun, name }: DataOwner): string => `${noun} ${name}`,
    ({ noun, namespace }: DataOwner): string => `${noun} ${namespace}`,
    ({ noun }: DataOwner): string => noun,
  ].map((keyOf) => ({ keyOf, arriving: groupBy(added, keyOf), leaving: groupBy(removed, keyOf) }));
  return (gone) =>
    groupings.flatMap(({ keyOf, arriving, leaving }) => {
      const alike = arriving.get(keyOf(gone));
      return alike?.length === 1 && leaving.get(keyOf(gone))?.length === 1 ? alike : [];
    })[0];
}

function describeRemoval(gone: DataOwner, successor?: DataOwner): string {
  if (!successor) return 'is removed';
  if (successor.id === gone.id) return 'changes its engine: it would start empty';
  const verb = successor.name === gone.name ? 'moved' : 'renamed';
  return `is ${verb} to ${successor.id}: it would start empty`;
}

function removeOwner(
  comparison: Comparison,
  edit: Edit,
  owner: DataOwner,
  successor?: DataOwner,
): void {
  const { noun, title } = owner;
  const schemas = persistentSchemasOf(edit.object);
  if (noun === 'replica' && schemas.length === 0) {
    const message = `The ${title} is removed with its copies. It has no persistent schemas.`;
    return edit.reportWhole(
      servesClients(comparison, edit)
        ? { risk: 'disruption', message: `${message} Its clients are cut off.` }
        : comparison.factsAbout(title)[0]?.plan?.writer
          ? {
              risk: 'durability',
              message: `${message} It no longer proves that the backups restore.`,
            }
          : { risk: 'safe', message },
    );
  }
  const lost = noun === 'replica' ? ` It loses ${inWords(schemas)}.` : '';
  const backUp = `Take a last backup first, with "keelson backup ${comparison.base?.name} ${owner.name}".`;
  const advice = noun === 'database' ? backUp : ADVICE[noun];
  const canBeCopied = successor && (noun === 'database' || noun === 'etcd');
  edit.reportWhole({
    risk: 'data-loss',
    message: `The ${title} ${describeRemoval(owner, successor)}.${lost} ${LOSSES[noun]}`,
    advice: canBeCopied ? COPY_FIRST : advice,
    consent: `remove ${title}`,
  });
}

/** Anyone can put things in a namespace, so it needs its own consent, unless a worklist owns it. */
function removeNamespace(edit: Edit, staying: readonly DataOwner[]): void {
  const { name, labels } = edit.object.metadata;
  if (labels?.[WORKLIST_LABELS.owner] !== undefined && staying.length === 0) {
    const message = 'The namespace goes with the replica that the worklist made it for.';
    return edit.reportWhole({ risk: 'safe', message });
  }
  const titles = staying.map(({ title }) => title);
  const contents = inWords([...titles, 'whatever was put there by other means']);
  edit.reportWhole({
    risk: 'data-loss',
    message: `The namespace ${name} is deleted, with ${contents}.`,
    advice: `To keep it, list it under "namespaces", without "external".`,
    consent: `remove namespace ${name}`,
  });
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
  // A namespace is protected because its data owners are, so only their refusal is reported.
  const refusedIn = new Set<string | undefined>();
  const refused = new Set<string>();
  for (const edit of removed) {
    const owner = ownerStoredIn(edit.object);
    if (!owner) continue;
    removeOwner(comparison, edit, owner, successorOf(owner));
    comparison.causes.set(owner.title, `the removal of ${owner.title}`);
    if (!refuseIfProtected(edit, owner.title)) continue;
    refused.add(owner.title);
    refusedIn.add(owner.namespace);
  }

  const staying = groupBy(
    comparison.edits.flatMap(({ after }) => (after && ownerStoredIn(after)) ?? []),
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
      edit.reportWhole({ risk: 'data-loss', message, consent: `remove crd ${name}` });
    } else if (!refused.has(edit.title)) {
      refuseIfProtected(edit, `${object.kind} ${name}`);
    }
  }
}
