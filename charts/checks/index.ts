import type { Problem } from '../problem';
import type { Rendering } from '../rendering';
import type { Environment } from '../schema/environment';
import { checkApps } from './apps';
import { checkCollisions } from './collisions';
import { checkHistories } from './history';

/** Run before rendering. An entry that fails one is not rendered. */
export const SETTING_CHECKS: readonly ((environment: Environment) => Problem[])[] = [
  checkHistories,
  checkApps,
];

/** Run on the result, so they see overrides too. */
export const RENDERING_CHECKS: readonly ((rendering: Rendering) => Problem[])[] = [checkCollisions];
