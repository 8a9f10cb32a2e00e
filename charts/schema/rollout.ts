import * as z from 'zod';
import { line, objectName, section } from '../fields/fields';

export interface Rollout {
  readonly token: string;
  readonly promote?: string;
}

export const rollout = z
  .union(
    [
      line,
      section({
        token: line.describe('Any text. Each time you change it, the instances restart once.'),
        promote: objectName
          .optional()
          .describe('The instance to make primary. Default: a replica that has caught up.'),
      }),
    ],
    { error: 'use a token in quotes, such as "2026-12-24", or { token, promote }' },
  )
  .transform((given): Rollout => (typeof given === 'string' ? { token: given } : given));
