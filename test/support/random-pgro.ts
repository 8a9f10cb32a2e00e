import type { Dice } from './random-parts';

export function pgroSections(_dice: Dice): Record<string, any> {
  return {};
}
