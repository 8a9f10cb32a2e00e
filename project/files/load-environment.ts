import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseEnvironment } from '../../charts/environment/parse-environment';
import {
  renderWithWorklist,
  type WorklistRendering,
} from '../../charts/environment/worklist-rendering';
import { EnvironmentError, suggest, UserError } from '../../core/problem';
import { evaluateFile } from './evaluate-file';
import { readWorklist, type WorklistFiles, worklistFiles } from './worklist-files';

export const STACKS_FOLDER = 'stacks';
const EXTENSION = /\.([cm]?[jt]s|json)$/i;

export interface EvaluatedFile {
  readonly file: string;
  /** The object as the file exports it. */
  readonly input: unknown;
  /** The texts that its templates made of a value that was not set. */
  readonly unsetTexts?: ReadonlySet<string>;
}

export interface LoadedEnvironment extends EvaluatedFile {
  readonly rendering: WorklistRendering;
  /** If it has a worklist of ours. */
  readonly worklistFiles?: WorklistFiles;
}

export function environmentFiles(root: string): [name: string, file: string][] {
  const folder = path.join(root, STACKS_FOLDER);
  const files = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
  return files
    .filter((file) => EXTENSION.test(file) && !/^\.|\.(d|test)\./.test(file))
    .map((file) => [file.replace(EXTENSION, ''), path.join(folder, file)]);
}

/** The environments under `stacks/`, by name. Folders below it hold what they share. */
export function listEnvironments(root: string): Map<string, string> {
  return new Map(environmentFiles(root));
}

function findFile(nameOrPath: string, root: string): string {
  const known = environmentFiles(root);
  const named = known.filter(([name]) => name === nameOrPath).map(([, file]) => file);
  if (named.length > 1) {
    const files = named.map((file) => path.relative(root, file)).join(' and ');
    throw new UserError(`"${nameOrPath}" could be ${files}; remove or rename one`);
  }
  const file = named[0] ?? path.resolve(root, nameOrPath);
  const exists = fs.existsSync(file) && fs.statSync(file).isFile();
  if (exists && EXTENSION.test(file)) return file;
  const formats = 'the path of a .ts, .js or .json file';
  if (exists) throw new UserError(`${nameOrPath} is not in a format that is read; give ${formats}`);
  const names = known.map(([name]) => name);
  const hint =
    names.length > 0
      ? `${suggest(nameOrPath, names)} (or give ${formats})`
      : `${whereToRun(root)}, or give ${formats}`;
  throw new UserError(`no environment "${nameOrPath}" in ${STACKS_FOLDER}/; ${hint}`);
}

/** The advice for a folder that has no environment. */
export function whereToRun(root: string): string {
  return fs.existsSync(path.join(root, STACKS_FOLDER))
    ? 'add one'
    : `${root} has no such folder, so run this in the one that does`;
}

function shownPath(file: string, root: string): string {
  return file.startsWith(root + path.sep) ? path.relative(root, file) : file;
}

/** Runs the file and checks nothing. A `temporary` one leaves nothing in the compiler's cache. */
export async function evaluateEnvironment(
  nameOrPath: string,
  root: string,
  { temporary } = { temporary: false },
): Promise<EvaluatedFile> {
  const file = findFile(nameOrPath, root);
  const shown = shownPath(file, root);
  const evaluation = await evaluateFile(file, !temporary).catch((error: unknown) => {
    const reason = error instanceof Error ? error.message : String(error);
    const [withoutStack] = reason.split('\nRequire stack:');
    throw new UserError(`${shown} cannot be read: ${withoutStack?.replace(/\s+/g, ' ').trim()}`);
  });
  return { file, ...evaluation };
}

export function renderEnvironment(
  { file, input, unsetTexts }: EvaluatedFile,
  root: string,
  { withWorklist } = { withWorklist: true },
): LoadedEnvironment {
  const shown = shownPath(file, root);
  if (unsetTexts?.size) {
    const { problems } = parseEnvironment(input, unsetTexts);
    if (problems.length > 0) throw new EnvironmentError(problems, shown);
  }
  const files = withWorklist ? worklistFiles(file, input) : undefined;
  if (environmentFiles(root).some(([, other]) => other === files?.list)) {
    throw new UserError(
      `${shown}: worklist.file lies in ${STACKS_FOLDER}/, where it would be taken for an ` +
        'environment; move it to a folder below, such as "worklists/"',
    );
  }
  const rendering = renderWithWorklist(input, shown, files && readWorklist(files));
  return { file, input, rendering, worklistFiles: files };
}

/** `nameOrPath` is a name under `stacks/`, or the path of a `.ts`, `.js` or `.json` file. */
export async function loadEnvironment(
  nameOrPath: string,
  root: string,
  options = { withWorklist: true },
): Promise<LoadedEnvironment> {
  return renderEnvironment(await evaluateEnvironment(nameOrPath, root), root, options);
}
