import { BLOCKING, blocks, type Change, type Risk, worstFirst } from '../change';
import { type ReportOptions, totalsOf } from './outline';

/** Scripts read this, so a key keeps its meaning for as long as the version stays. */
export interface JsonReport {
  readonly version: 1;
  readonly blocked: boolean;
  readonly failOn: readonly Risk[];
  readonly totals: Readonly<Record<Risk, number>>;
  readonly changes: readonly (Change & { readonly blocking: boolean })[];
}

export function toJson(
  changes: readonly Change[],
  { failOn = BLOCKING }: ReportOptions = {},
): JsonReport {
  const judged = worstFirst(changes).map((change) => ({
    ...change,
    blocking: blocks(change, failOn),
  }));
  return {
    version: 1,
    blocked: judged.some(({ blocking }) => blocking),
    failOn,
    totals: totalsOf(changes),
    changes: judged,
  };
}
