// Changes to the databases inside a Cluster that drop nothing.
import { KINDS } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import { applicationOf, type ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type { Comparison } from '../comparison';
import { type Edit, inWords } from '../edit';
import { connectionLimitOf } from './roles';

const nameOf = ({ object }: Edit): string => textAt(object, 'spec.name') ?? '';

/** The names that no object has any more, or had before. A switch renames every object. */
function comingAndGoing(comparison: Comparison, title: string): [string[], string[]] {
  const parts = comparison.partsOf(title, KINDS.database);
  const [cluster] = comparison.partsOf(title, KINDS.cluster);
  // The application's database has an object only for its extensions.
  const own = applicationOf({ spec: {}, ...cluster?.object } as ClusterManifest).database;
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

function reviewChange(edit: Edit): void {
  const { before, after } = edit;
  const name = nameOf(edit);
  edit.explain(['spec.owner'], () => ({
    risk: 'disruption',
    message: `${name} gets the owner ${textAt(after, 'spec.owner')}. Its tables keep theirs, and ${textAt(before, 'spec.owner')} can no longer create schemas in it.`,
  }));
  const limit =
    valueAt(after, 'spec.allowConnections') === false ? 0 : connectionLimitOf(after?.spec);
  edit.explain(['spec.connectionLimit', 'spec.allowConnections'], () =>
    limit < connectionLimitOf(before?.spec)
      ? { risk: 'disruption', message: `${name} refuses clients once it has ${limit} connections.` }
      : { risk: 'safe', message: `${name} takes at least as many connections as before.` },
  );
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
    if (edit.action === 'change') reviewChange(edit);
  }
}
