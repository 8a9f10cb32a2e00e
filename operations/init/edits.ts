// Plans what happens to each file before any is touched, so that a refusal leaves nothing behind.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../charts/problem';

export interface Edit {
  /** From the repository's folder, with forward slashes. */
  readonly file: string;
  readonly action: 'created' | 'extended' | 'unchanged' | 'kept';
  readonly note?: string;
  /** The whole of a file that is created or extended. */
  readonly content?: string | Buffer;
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

/** The file's text. If there is no such file, one can be made. */
export function existingText(folder: string, file: string): string | undefined {
  let place = path.join(folder, file);
  if (isThere(place)) {
    demand(place, 'file', fs.constants.R_OK);
    return fs.readFileSync(place, 'utf8');
  }
  while (!isThere(place)) place = path.dirname(place);
  demand(place, 'folder', fs.constants.W_OK);
  return undefined;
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
  const text = existingText(folder, file);
  const lines = wanted.filter(([, present]) => !present.test(text ?? '')).map(([line]) => line);
  if (lines.length === 0) return { file, action: 'unchanged' };
  const end = text?.includes('\r\n') ? '\r\n' : '\n';
  const added = [...(comment ? [`# ${comment}`] : []), ...lines].map((line) => line + end).join('');
  if (text === undefined) return { file, action: 'created', content: added };
  const gap = text === '' || text.endsWith('\n') ? '' : end;
  // As bytes, so that a file in another encoding stays as it is.
  const before = fs.readFileSync(path.join(folder, file));
  const content = Buffer.concat([before, Buffer.from(gap + added)]);
  return { file, action: 'extended', note: `added ${lines.join(', ')}`, content };
}

/** No file is ever half written, so a run that fails is finished by the next. */
function write(place: string, { action, content = '' }: Edit): void {
  fs.mkdirSync(path.dirname(place), { recursive: true });
  const target = action === 'extended' ? fs.realpathSync(place) : place;
  const aside = `${target}.${process.pid}.new`;
  try {
    const mode = action === 'extended' ? fs.statSync(target).mode : undefined;
    fs.writeFileSync(aside, content, { mode });
    if (action === 'created' && isThere(target)) throw new Error('it has appeared meanwhile');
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
      const fix = 'put that right and run this again, which keeps what is there';
      throw new UserError(`${place} cannot be written: ${(error as Error).message}; ${fix}`);
    }
  }
}
