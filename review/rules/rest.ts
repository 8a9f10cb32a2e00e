import type { Comparison } from '../comparison';
import { type Edit, type Finding, pathsInWords } from '../edit';

function describeEdit({ action, object, unexplained }: Edit): string {
  if (action === 'change') return `the change to ${pathsInWords(unexplained)}`;
  return `${action === 'add' ? 'creating' : 'removing'} this ${object.kind}`;
}

/** Of the entries that both sides have. */
function unrenderedChanges({ base, head }: Comparison): Finding[] {
  const earlier = base?.facts?.unrendered ?? {};
  return Object.entries(head?.facts?.unrendered ?? {}).flatMap(([entry, is]) => {
    const was = earlier[entry] ?? is;
    const changed = Object.keys({ ...was, ...is }).filter((key) => was[key] !== is[key]);
    return changed.map((key) => ({
      risk: 'not-assessed',
      object: entry ? `${entry}.${key}` : key,
      action: 'change',
      message:
        'This setting changes what Pulumi or a command of Keelson does. No rule knows what that ' +
        'does to the data or to clients, so judge it yourself.',
      fields: [],
    }));
  });
}

/** A change is safe only where a rule has said so. */
export function reviewTheRest(comparison: Comparison): Finding[] {
  for (const edit of comparison.edits) {
    if (edit.unexplained.length === 0) continue;
    const affected = edit.title ? `the ${edit.title} or its clients` : 'the data or to clients';
    const message = `No rule knows what ${describeEdit(edit)} does to ${affected}, so judge it yourself.`;
    edit.reportWhole({ risk: 'not-assessed', message });
  }
  return unrenderedChanges(comparison);
}
