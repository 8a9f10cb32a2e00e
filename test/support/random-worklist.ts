import type { Dice } from './random-parts';

export function worklistSections(_dice: Dice): Record<string, any> {
  return {};
}
