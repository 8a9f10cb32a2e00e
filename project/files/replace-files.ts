import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';

/** U+FFFD is escaped, since `decode` takes it for a sign of damage. */
export const asJson = (value: unknown): string =>
  `${JSON.stringify(value, null, 2)}\n`.replaceAll('\uFFFD', '\\ufffd');

/** Writes all under temporary names, then renames them in order. A failure undoes the renames. */
export function replaceFiles(texts: ReadonlyMap<string, string>): void {
  const suffix = randomUUID();
  const aside = (file: string): string => `${file}.${suffix}`;
  const replaced = new Map<string, Buffer | undefined>();
  try {
    for (const [file, text] of texts) fs.writeFileSync(aside(file), text);
    for (const file of texts.keys()) {
      const before = fs.existsSync(file) ? fs.readFileSync(file) : undefined;
      fs.renameSync(aside(file), file);
      replaced.set(file, before);
    }
  } catch (error) {
    for (const file of texts.keys()) fs.rmSync(aside(file), { force: true });
    for (const [file, before] of replaced) {
      if (before) fs.writeFileSync(file, before);
      else fs.rmSync(file);
    }
    throw error;
  }
}
