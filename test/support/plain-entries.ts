import { entry } from './worklists';

/** Entries of a worklist that have no persistent schemas. */
export const plain = (...numbers: number[]) =>
  numbers.map((number) => entry(number, { intent: 'analytics-dev' }));
