import { sideOf } from '../../charts/environment/side';
import type { Rendering } from '../../charts/plans/rendering';
import { ANNOTATIONS } from '../../core/names';
import { UserError } from '../../core/problem';
import { readDeployed } from '../../operations/pending-changes/deployed';
import type { Session } from '../../operations/session/session';
import { blocks, type Change } from '../../review/change';
import { compare } from '../../review/compare';
import { formatText } from '../../review/format/text';

/** The review reads the cluster, and cannot see which objects Pulumi's state still holds. */
const UNTRACKED =
  'A stack whose state is new deletes nothing. To leave such an object where it is, remove its ' +
  `annotation ${ANNOTATIONS.deployedBy}. Do not do that while the state still holds the object.`;

function notice({ risk, object, message, accepted }: Change): string {
  return `${risk}${accepted ? ', accepted' : ''}: ${object}: ${message}`;
}

/**
 * Applies the rules of `keelson diff` to what is deployed. Resolves to what the user should know,
 * and throws for a change that would lose data without consent, or that cannot work.
 */
export async function reviewDeployed(session: Session, rendering: Rendering): Promise<string[]> {
  const applied = sideOf({ ...rendering, reconcilers: [] });
  const { base, head, unread } = await readDeployed(session, applied);
  const changes = compare(base, head);
  const blocking = changes.filter((change) => blocks(change));
  if (blocking.length > 0) {
    const hint = blocking.some(({ action }) => action === 'remove') ? `\n${UNTRACKED}` : '';
    throw new UserError(`${formatText(blocking, { colour: false })}${hint}\nNothing was changed.`);
  }
  return [
    ...unread.map((kind) => `this account may not list ${kind} objects, so they were not reviewed`),
    // The pending changes say more of a restore than objects can.
    ...changes.filter(({ risk }) => risk !== 'safe' && risk !== 'restore').map(notice),
  ];
}
