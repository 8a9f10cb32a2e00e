import * as fs from 'node:fs';
import type * as z from 'zod';
import { UserError } from '../../core/problem';

/** Reads something that Keelson stored. `where` names it in the error. */
export function parseStored<T>(text: string, format: z.ZodType<T>, where: string): T {
  try {
    return format.parse(JSON.parse(text));
  } catch {
    throw new UserError(
      `${where}: is damaged, or comes from a newer Keelson; upgrade, or put back a sound copy`,
    );
  }
}

export function readStored<T>(file: string, format: z.ZodType<T>): T | undefined {
  return fs.existsSync(file) ? parseStored(fs.readFileSync(file, 'utf8'), format, file) : undefined;
}
