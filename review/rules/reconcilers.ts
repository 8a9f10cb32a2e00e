import { isProtected } from '../../charts/units/protection';
import { APPLICATION } from '../../constructs/gitops/argo-application';
import { KUSTOMIZATION } from '../../constructs/gitops/flux-kustomization';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import { inWords } from '../edit';
import { persistentSchemasOf } from './drops';

/** Another namespace or tool, or none, deletes each reconciler, which prunes all that it may. */
export function reviewReconcilers(comparison: Comparison): void {
  const old = [KUSTOMIZATION, APPLICATION]
    .flatMap((type) => comparison.ofKind(type))
    .filter((edit) => edit.before && !comparison.isGiven(edit));
  const [first] = old;
  if (!first || old.some(({ after }) => after)) return;
  const exposed = comparison.edits.flatMap(({ before, after }) => {
    const owner = before && after && !isProtected(before) ? ownerStoredIn(before) : undefined;
    if (!before || !owner) return [];
    return owner.noun === 'replica' && persistentSchemasOf(before).length === 0 ? [] : owner.title;
  });
  if (exposed.length === 0) {
    if (!comparison.head) return;
    const message = `Every ${first.object.kind} is deleted. Databases stay, but applications are pruned until something applies them again.`;
    return first.report({ risk: 'disruption', message });
  }
  first.report({
    risk: 'data-loss',
    message: `Every ${first.object.kind} is deleted, and with them what is not protected: ${inWords(exposed)}.`,
    advice: 'Protect those first, in a change of its own.',
    consent: `replace reconcilers in ${first.object.metadata.namespace}`,
  });
}
