import type { Side } from '../charts/side';
import type { Change } from './change';

/** Every difference between two sides of one environment, the worst first. */
export function compare(_base: Side | undefined, _head: Side | undefined): Change[] {
  throw new Error('the rules are not written');
}
