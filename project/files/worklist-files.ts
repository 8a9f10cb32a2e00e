import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseEnvironment } from '../../charts/environment/parse-environment';
import { lockFormat, type WorklistLock } from '../../charts/worklist/entry';
import type { SavedWorklist } from '../../charts/worklist/worklist';
import { isFields } from '../../core/merge';
import { UserError } from '../../core/problem';
import { decode } from './decode';
import { readJson } from './read-json';
import { asJson, replaceFiles } from './replace-files';
import { readStored } from './stored-file';

const MAX_BYTES = 16 * 2 ** 20;

export interface WorklistFiles {
  readonly list: string;
  /** Named after the environment: two may share a list, and a list may be renamed. */
  readonly lock: string;
}

export function worklistFiles(environmentFile: string, input: unknown): WorklistFiles | undefined {
  if (!isFields(input) || input.worklist === undefined) return undefined;
  const { name, worklist } = parseEnvironment(input).environment ?? {};
  if (worklist?.owner !== 'keelson' || !worklist.file) return undefined;
  const list = path.resolve(path.dirname(environmentFile), worklist.file);
  return { list, lock: path.join(path.dirname(list), `${name}.worklist.lock`) };
}

/** Throws a plain error that says what is wrong, and never quotes the text. */
export function parseWorklist(text: string): unknown {
  if (!text.trim()) throw new Error('it is empty, where even a list of no entries would be []');
  if (/^\s*</.test(text)) throw new Error('it is HTML, perhaps an error or login page, not JSON');
  return readJson(text);
}

function readList(file: string): unknown {
  const found = fs.statSync(file, { throwIfNoEntry: false });
  if (!found?.isFile()) {
    throw new Error('there is no such file (before the first sync, write [] into it)');
  }
  if (found.size > MAX_BYTES) throw new Error('it is over the limit of 16 MiB');
  return parseWorklist(decode(fs.readFileSync(file)));
}

export function readWorklist({ list, lock }: WorklistFiles): SavedWorklist {
  const remembered = readStored(lock, lockFormat);
  try {
    return { entries: readList(list), lock: remembered };
  } catch (error) {
    throw new UserError(
      `the worklist ${path.relative('', list)} cannot be read: ${(error as Error).message}; ` +
        'put back the last good copy, or save the answer of GET /restore-worklist there',
    );
  }
}

/** Stores the lock, and the entries if they are new. Returns the files that changed. */
export function saveWorklist(
  files: WorklistFiles,
  lock: WorklistLock,
  entries?: unknown,
): string[] {
  // The list goes first: beside the old lock it gives the new one again, should the process die.
  const texts = new Map(entries === undefined ? [] : [[files.list, asJson(entries)]]);
  try {
    // By value, since a checkout may have changed the line endings.
    if (asJson(readStored(files.lock, lockFormat)) !== asJson(lock)) {
      texts.set(files.lock, asJson(lock));
    }
    replaceFiles(texts);
  } catch (error) {
    const folder = path.dirname(files.lock);
    throw new UserError(`cannot save the worklist in ${folder}: ${(error as Error).message}`);
  }
  return [...texts.keys()];
}
