// Plans what happens to each file before any is touched, so that a refusal leaves nothing behind.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../core/problem';

export interface Outcome {
  /** From the repository's folder, with forward slashes. */
  readonly file: string;
  readonly action: 'created' | 'extended' | 'unchanged' | 'kept';
  readonly note?: string;
}

export interface Edit extends Outcome {
  /** The whole of a file that is created or extended. */
  readonly content?: string | Buffer;
  /** What a file that is extended held when it was read. */
  readonly before?: Buffer;
}

export function refusal(fault: string): UserError {
  return new UserError(`${fault}\nNothing was written.`);
}

function isThere(place: string): boolean {
  try {
    return fs.lstatSync(place, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return false;
    throw refusal(`${place} cannot be read: ${(error as Error).message}`);
  }
}

function demand(place: string, kind: 'file' | 'folder', access: number): void {
  const found = fs.statSync(place, { throwIfNoEntry: false });
  if (!(kind === 'file' ? found?.isFile() : found?.isDirectory())) {
    throw refusal(`${place} is not a ${kind}; move it away, or choose another folder`);
  }
  try {
    fs.accessSync(place, access);
  } catch (error) {
    throw refusal(`${place} cannot be used: ${(error as Error).message}`);
  }
}

/** If there is no such file, one can be made. */
function existingBytes(folder: string, file: string): Buffer | undefined {
  let place = path.join(folder, file);
  if (isThere(place)) {
    demand(place, 'file', fs.constants.R_OK);
    return fs.readFileSync(place);
  }
  while (!isThere(place)) place = path.dirname(place);
  demand(place, 'folder', fs.constants.W_OK);
  return undefined;
}

export function existingText(folder: string, file: string): string | undefined {
  return existingBytes(folder, file)?.toString();
}

/** As bytes, so that a file in any encoding that shares ASCII stays as it is. */
export function extensibleBytes(folder: string, file: string): Buffer | undefined {
  const bytes = existingBytes(folder, file);
  if (!bytes?.includes(0)) return bytes;
  throw refusal(
    `${path.join(folder, file)} is UTF-16 or not text, which neither npm nor Git reads; ` +
      'save it as UTF-8',
  );
}

export function createOrKeep(folder: string, file: string, content: string): Edit {
  const text = existingText(folder, file);
  if (text === undefined) return { file, action: 'created', content };
  return text.replaceAll('\r\n', '\n') === content.replaceAll('\r\n', '\n')
    ? { file, action: 'unchanged' }
    : { file, action: 'kept', note: 'yours differs' };
}

/** Adds each line unless one that matches its pattern is there. */
export function addLines(
  folder: string,
  file: string,
  wanted: readonly (readonly [line: string, present: RegExp])[],
  comment?: string,
): Edit {
  const before = extensibleBytes(folder, file);
  const text = before?.toString() ?? '';
  const lines = wanted.filter(([, present]) => !present.test(text)).map(([line]) => line);
  if (lines.length === 0) return { file, action: 'unchanged' };
  const end = text.includes('\r\n') ? '\r\n' : '\n';
  const added = [...(comment ? [`# ${comment}`] : []), ...lines].map((line) => line + end).join('');
  if (!before) return { file, action: 'created', content: added };
  const gap = text === '' || text.endsWith('\n') ? '' : end;
  const content = Buffer.concat([before, Buffer.from(gap + added)]);
  return { file, action: 'extended', note: `added ${lines.join(', ')}`, content, before };
}

/** No file is ever half written, so a run that fails is finished by the next. */
function write(place: string, { content = '', before }: Edit): void {
  fs.mkdirSync(path.dirname(place), { recursive: true });
  const target = before ? fs.realpathSync(place) : place;
  const aside = `${target}.${process.pid}.new`;
  try {
    const mode = before && fs.statSync(target).mode;
    fs.writeFileSync(aside, content, { mode });
    // The umask has taken from it.
    if (mode) fs.chmodSync(aside, mode);
    const asRead = before ? before.equals(fs.readFileSync(target)) : !isThere(target);
    if (!asRead) throw new Error('something else wrote it meanwhile');
    fs.renameSync(aside, target);
  } finally {
    fs.rmSync(aside, { force: true });
  }
}

export function applyEdits(folder: string, edits: readonly Edit[]): void {
  for (const edit of edits.filter(({ content }) => content !== undefined)) {
    const place = path.join(folder, edit.file);
    try {
      write(place, edit);
    } catch (error) {
      const fix = 'fix that and run this again, which keeps what is there';
      throw new UserError(`${place} cannot be written: ${(error as Error).message}; ${fix}`);
    }
  }
}
