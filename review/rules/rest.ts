import { isProtected, protect } from '../../charts/units/protection';
import { describeObject, isKind, KINDS } from '../../core/manifest';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import { annotationPath, type Edit, pathsInWords } from '../edit';

const PROTECTION_PATHS = Object.keys(
  protect({ ...KINDS.claim, metadata: { name: '' } }).metadata.annotations ?? {},
).map(annotationPath);

function reviewProtection(edit: Edit): void {
  const { before, object } = edit;
  if (!before || isProtected(before) === isProtected(object)) return;
  const what = ownerStoredIn(object)?.title ?? describeObject(object);
  const message = isProtected(object)
    ? `The ${what} becomes protected from deletion.`
    : `The ${what} is no longer protected: nothing is deleted now, but a later change or ` +
      'anyone with access can delete it.';
  edit.explain(PROTECTION_PATHS, () => ({ risk: 'safe', message }));
}

function describeEdit({ action, object, unexplained }: Edit): string {
  if (action === 'change') return `Changes ${pathsInWords(unexplained)}.`;
  if (action === 'remove' && isKind(object, KINDS.admissionPolicy)) {
    return 'The policy is removed: what it refused is allowed from now on.';
  }
  const owner = ownerStoredIn(object);
  return `The ${owner?.title ?? object.kind} is ${action === 'add' ? 'created' : 'removed'}.`;
}

/** Whatever no rule took is still reported. */
export function reviewTheRest({ edits, causes }: Comparison): void {
  for (const edit of edits) {
    if (edit.after) reviewProtection(edit);
    if (edit.unexplained.length === 0) continue;
    const cause = causes.get(edit.title);
    const follows = cause !== undefined && edit.action !== 'change';
    const message = follows ? `Is part of ${cause}.` : describeEdit(edit);
    edit.reportWhole({ risk: 'safe', message });
  }
}
