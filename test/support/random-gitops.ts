import type { Dice } from './random-parts';

export function gitopsSections(_dice: Dice): Record<string, unknown> {
  return {};
}
