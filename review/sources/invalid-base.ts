// What to compare with when the base's file fails its checks and has no committed tree.
import * as path from 'node:path';
import type { Side } from '../../charts/environment/side';
import { fieldsAt, formatPath, valueAt } from '../../core/path';
import { RULES } from '../../core/value-rules';
import { STACKS_FOLDER } from '../../project/files/load-environment';
import { type Context, type Entry, ofKind, sameEnvironment, withSource } from './read-source';

const EARLIER_COMMITS = 3;
const SECTIONS_WITH_DATA = ['databases', 'etcd', 'replicas', 'stores'];

/** An entry in another namespace is another one. A name that was invalid was never deployed. */
function isKept(before: unknown, after: unknown): boolean {
  const [was, is] = [before, after].map((entry) => valueAt(entry, ['namespace']));
  const hasMoved = typeof was === 'string' && was !== is && !RULES.namespace.fault(was);
  return after !== undefined && !hasMoved;
}

/** What may hold data in one file and is not in the other, such as `databases.orders`. */
function droppedEntries(base: unknown, head: unknown): string[] {
  return SECTIONS_WITH_DATA.flatMap((section) => {
    const entries = fieldsAt(base, [section]);
    return Object.keys(entries)
      .filter((name) => !isKept(entries[name], valueAt(head, [section, name])))
      .map((name) => formatPath([section, name]));
  });
}

async function lastValidCommit(
  invalid: Entry,
  { base, project, places }: Context,
): Promise<{ commit: string; state: Side; input: unknown } | undefined> {
  if (base.kind !== 'commit') return undefined;
  const stacks = path.join(project.root, STACKS_FOLDER);
  for (const commit of project.git.earlierStates(base.commit, stacks, EARLIER_COMMITS)) {
    const found = await withSource({ ...base, commit }, project, places, async ({ entries }) => {
      const same = entries.filter((entry) => sameEnvironment(entry, invalid));
      const file = ofKind(same, 'file');
      const state = file?.read().state;
      return state && { commit, state, input: file?.evaluated?.input };
    });
    if (found) return found;
  }
  return undefined;
}

/** An earlier Keelson may have deployed the invalid file, so what only it has counts as dropped. */
export async function replaceInvalidBase(
  invalid: Entry,
  headInput: unknown,
  context: Context,
): Promise<{ bases: Side[]; dropped: string[]; outcome: string }> {
  const earlier = await lastValidCommit(invalid, context);
  const compared = droppedEntries(earlier?.input, headInput);
  return {
    bases: earlier ? [earlier.state] : [],
    dropped: droppedEntries(invalid.evaluated?.input, headInput).filter(
      (entry) => !compared.includes(entry),
    ),
    outcome: earlier
      ? `Compared instead with the earlier commit ${earlier.commit.slice(0, 10)}. A loss of what was added since may not be reported.`
      : 'So every object is shown as new, and a loss may not be reported. Review the change yourself.',
  };
}
