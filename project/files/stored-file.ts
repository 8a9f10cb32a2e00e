import * as fs from 'node:fs';
import type * as z from 'zod';
import { isFields } from '../../core/merge';
import { UserError } from '../../core/problem';

/** Reads something that Keelson stored. `where` names it in the error. */
export function parseStored<T>(text: string, format: z.ZodType<T>, where: string): T {
  let stored: unknown;
  try {
    stored = JSON.parse(text);
    return format.parse(stored);
  } catch {
    const version = isFields(stored) && stored.version;
    throw new UserError(
      typeof version === 'number' && version > 1
        ? `${where} has format version ${version}, and this Keelson reads 1. Use a newer Keelson.`
        : `${where}: is damaged; put back a good copy. If a newer Keelson wrote it, use that one.`,
    );
  }
}

export function readStored<T>(file: string, format: z.ZodType<T>): T | undefined {
  return fs.existsSync(file) ? parseStored(fs.readFileSync(file, 'utf8'), format, file) : undefined;
}
