import { parseCopiedTime } from '../core/copied-time';
import { show, UserError } from '../core/problem';
import { readableTime } from '../core/time';
import { progress } from './output';

/** The moment that a flag names, as an environment file would have it. Says what it understood. */
export function timeFlag(flag: string, given: string): string {
  const parsed = parseCopiedTime(given, new Date());
  if ('fault' in parsed) throw new UserError(`${flag}: ${show(given)} ${parsed.fault}`);
  const time = readableTime(parsed.time);
  if (time !== given) progress(`${flag}: ${show(given)} is ${time}`);
  return time;
}
