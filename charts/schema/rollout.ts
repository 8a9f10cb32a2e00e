import * as z from 'zod';
import { line, section } from '../fields/fields';
import { objectName } from '../fields/names';

const settings = section({
  token: line.describe('Any text. Each time you change it, the instances restart once.'),
  promote: objectName
    .optional()
    .describe('The instance to make primary. Default: a replica that has caught up.'),
});

export type Rollout = Readonly<z.output<typeof settings>>;

export const rollout = z
  .union([line, settings], {
    error: 'use a token in quotes, such as "2026-12-24", or { token, promote }',
  })
  .transform((given): Rollout => (typeof given === 'string' ? { token: given } : given));
