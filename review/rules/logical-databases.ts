// Changes to the databases inside a Cluster that drop nothing.
import { KINDS } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { type Edit, inWords } from '../edit';
import { applicationIn, connectionLimitOf, limitInWords } from './roles';

const nameOf = ({ object }: Edit): string => textAt(object, 'spec.name') ?? '';

/** The names that no object has any more, or had before. A switch renames every object. */
function comingAndGoing(comparison: Comparison, title: string): [string[], string[]] {
  const parts = comparison.partsOf(title, KINDS.database);
  const [cluster] = comparison.partsOf(title, KINDS.cluster);
  // The application's database has an object only for its extensions.
  const own = applicationIn(cluster?.object).database;
  const [was = [], is = []] = (['before', 'after'] as const).map((side) =>
    parts.filter((edit) => edit[side] && nameOf(edit) !== own).map(nameOf),
  );
  return [is.filter((name) => !was.includes(name)), was.filter((name) => !is.includes(name))];
}

function reviewRemoval(comparison: Comparison, edit: Edit): void {
  const [name, { title }] = [nameOf(edit), edit];
  const [coming, going] = comingAndGoing(comparison, title);
  if (coming.length > 0 && going.includes(name)) {
    edit.reportWhole({
      risk: 'disruption',
      message:
        `In ${title}, ${name} leaves the file as ${inWords(coming)} enters it. That renames ` +
        `nothing: the new database starts empty, and the data stays in ${name}.`,
      advice: 'To rename it, run ALTER DATABASE … RENAME TO straight before you apply this.',
    });
  } else if (!comparison.causes.has(title)) {
    const message = `${name} is no longer managed. It stays in PostgreSQL with its data and extensions.`;
    edit.reportWhole({ risk: 'safe', message });
  }
}

const limitOf = (spec: unknown): number =>
  valueAt(spec, 'allowConnections') === false ? 0 : connectionLimitOf(spec);

function reviewAccess(edit: Edit, was: unknown): void {
  const [name, is] = [nameOf(edit), edit.after?.spec];
  const [old, next] = [was, is].map((spec) => textAt(spec, 'owner'));
  if (old !== next) {
    const message = `${name} gets the owner ${next}. Its tables keep theirs, and ${old} can no longer create schemas in it.`;
    edit.report({ risk: 'disruption', message }, edit.take('spec.owner'));
  }
  const fields = edit.take('spec.connectionLimit', 'spec.allowConnections');
  if (limitOf(is) < limitOf(was)) {
    edit.report({ risk: 'disruption', message: `${name} ${limitInWords(limitOf(is))}.` }, fields);
  } else if (fields.length > 0) {
    edit.report(
      { risk: 'safe', message: `${name} takes at least as many connections as before.` },
      fields,
    );
  }
}

/** The application's database exists before its first object, and a switch renames the others. */
function earlierSpec(comparison: Comparison, edit: Edit): unknown {
  const parts = edit.title ? comparison.partsOf(edit.title, KINDS.database) : [];
  const namesake = parts.find((part) => part.before && nameOf(part) === nameOf(edit));
  const { namespace } = edit.object.metadata;
  const cluster = comparison.find(
    KINDS.cluster,
    namespace,
    textAt(edit.after, 'spec.cluster.name') ?? '',
  );
  const { database, owner } = applicationIn(cluster?.before);
  return namesake?.before?.spec ?? (database === nameOf(edit) ? { owner } : undefined);
}

function reviewContents(edit: Edit): void {
  const name = nameOf(edit);
  for (const noun of ['extension', 'schema']) {
    const item = new RegExp(String.raw`^spec\.${noun}s\[(name=(.*)|order)\]$`);
    for (const field of edit.takeIf(({ path }) => item.test(path))) {
      const which = item.exec(field.path)?.[2];
      const fate = field.after ? 'is created, if it is missing' : 'is no longer managed, and stays';
      const message = which
        ? `The ${noun} ${which} in ${name} ${fate}.`
        : `The ${noun}s of ${name} are listed in another order, which changes none of them.`;
      edit.report({ risk: 'safe', message }, [field]);
    }
  }
}

export function reviewLogicalDatabases(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.database)) {
    if (edit.unexplained.length === 0) continue;
    if (edit.action === 'remove') reviewRemoval(comparison, edit);
    const was = edit.after && (edit.before?.spec ?? earlierSpec(comparison, edit));
    if (was) reviewAccess(edit, was);
    if (edit.action === 'change') reviewContents(edit);
  }
}
