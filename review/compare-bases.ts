import type { Side } from '../charts/environment/side';
import type { Change } from './change';
import { compare } from './compare';

/**
 * Compares the head with the first base. Another base may be the one that is deployed, so its
 * unsafe changes are added.
 */
export function compareBases([base, ...others]: readonly Side[], head?: Side): Change[] {
  const key = ({ object, risk, consent }: Change): string => `${risk} ${object} ${consent}`;
  const changes = compare(base, head);
  for (const other of others) {
    const known = new Set(changes.map(key));
    const isNew = (change: Change): boolean => change.risk !== 'safe' && !known.has(key(change));
    changes.push(...compare(other, head).filter(isNew));
  }
  return changes;
}

/** For an entry, such as `databases.orders`, that leaves a file which cannot be rendered. */
export function unseenRemoval(environment: string, entry: string): Change {
  return {
    risk: 'data-loss',
    environment,
    object: entry,
    action: 'remove',
    message:
      'It is removed, or moves to another namespace, in a file that cannot be rendered, so any data in it may be lost.',
    advice: 'Repair the file in one change, and remove or move this in the next.',
    fields: [],
  };
}
