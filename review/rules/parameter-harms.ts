// The verdicts on parameters that do harm.
import { words } from '../../core/words';
import type { Risk } from '../change';
import { type Verdict } from '../edit';
import { HARMS, WAITS_FOR_NO_REPLICA } from './harmful-parameters';
import { commitLevel, isSynchronous, type Transition } from './parameter-conditions';

/** A new Cluster has no clients or replicas to disturb, but its data is at stake from the start. */
const ALSO_WHEN_NEW: readonly Risk[] = ['data-loss', 'durability'];

export function harmOf(name: string, transition: Transition): Verdict | undefined {
  const { was, is, before, title } = transition;
  const harm = HARMS.find(([names, when]) => words(names).includes(name) && when(name, transition));
  if (!harm) return undefined;
  const [, , risk, effect, advice] = harm;
  if (!before && !ALSO_WHEN_NEW.includes(risk)) return undefined;
  const [old, next] = [was.shown(name), is.shown(name)];
  const setting = before ? `goes from ${old} to ${next}` : `is ${next}`;
  return {
    risk,
    message: `In ${title}, ${name} ${setting}: ${effect}.`,
    ...(advice && { advice }),
    ...(risk === 'data-loss' && { consent: `turn ${next} ${name} of ${title}` }),
  };
}

/** A parameter that may stay as it is can spoil another change. */
export function harmsOfOtherChanges({ was, is, before, after, title }: Transition): Verdict[] {
  const harms: Verdict[] = [];
  const level = is.shown('synchronous_commit');
  const turnsSynchronous = isSynchronous(after) && !isSynchronous(before);
  if (turnsSynchronous && /^(off|local)$/.test(level) && commitLevel(is) >= commitLevel(was)) {
    harms.push({
      risk: 'durability',
      message: `In ${title}, synchronous_commit is ${level} despite "synchronous": ${WAITS_FOR_NO_REPLICA}.`,
      advice: 'Remove that parameter.',
    });
  }
  const { major, minor = Infinity } = is.version;
  if (
    was.version.major < 17 &&
    major === 17 &&
    minor < 6 &&
    is.amount('max_slot_wal_keep_size') >= 0
  ) {
    harms.push({
      risk: 'disruption',
      message:
        `The upgrade of ${title} can fail and leave it down: pg_upgrade of 17.${minor} does not ` +
        `run with a max_slot_wal_keep_size of ${is.shown('max_slot_wal_keep_size')}.`,
      advice: 'Upgrade to 17.6 or later, or remove that parameter first.',
    });
  }
  return harms;
}
