import { line } from './fields';

export const rollout = line;
