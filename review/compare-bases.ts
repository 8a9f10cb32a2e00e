import type { Side } from '../charts/environment/side';
import type { Change } from './change';
import { compare } from './compare';

/**
 * Compares with the first account of the base. Should another be the one that is deployed, its
 * dangers must not be missed, so they are added.
 */
export function compareAccounts([base, ...others]: readonly Side[], head?: Side): Change[] {
  const key = ({ object, risk, consent }: Change): string => `${risk} ${object} ${consent}`;
  const changes = compare(base, head);
  for (const other of others) {
    const known = new Set(changes.map(key));
    // A tree of an earlier release says nothing of bundles, so even their safe changes are news.
    const isNews = (change: Change): boolean =>
      !known.has(key(change)) &&
      (change.risk !== 'safe' ||
        (!base?.facts && !changes.some(({ object }) => object === change.object)));
    changes.push(...compare(other, head).filter(isNews));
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
    message: 'It is removed from a file that cannot be rendered, so any data in it may be lost.',
    advice: 'Repair the file in one change, and remove this in the next.',
    fields: [],
  };
}
