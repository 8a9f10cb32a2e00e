import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder } from './process';

/** Call it at the top of a test file. The folders that it makes go when that file is done. */
export function scratchFolders(): (files?: Record<string, string>) => string {
  const parent = scratchFolder();
  afterAll(() => fs.rmSync(parent, { recursive: true, force: true }));
  return (files = {}) => {
    const folder = fs.mkdtempSync(path.join(parent, 'case-'));
    writeFiles(folder, files);
    return folder;
  };
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Every file below a folder with its text, and every empty folder. */
export function contentsOf(folder: string): Record<string, string> {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  return Object.fromEntries(
    names.flatMap((name) => {
      const file = path.join(folder, name);
      if (fs.statSync(file).isFile()) return [[name, fs.readFileSync(file, 'utf8')]];
      return fs.readdirSync(file).length === 0 ? [[`${name}/`, '']] : [];
    }),
  );
}
