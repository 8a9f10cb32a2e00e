import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../charts/problem';
import { render } from '../../charts/render';
import type { Rendering } from '../../charts/rendering';
import { suggest } from '../../charts/suggest';
import * as keelson from '../../index';

export const STACKS_FOLDER = 'stacks';
const EXTENSION = /\.([cm]?[jt]s|json)$/;
const MAX_FILE_BYTES = 16 * 2 ** 20;

export interface LoadedEnvironment {
  readonly file: string;
  /** The object as the file exports it. */
  readonly input: unknown;
  readonly rendering: Rendering;
}

/** The environments under `stacks/`, by name. Folders below it hold what they share. */
export function listEnvironments(root: string): Map<string, string> {
  const folder = path.join(root, STACKS_FOLDER);
  const files = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
  return new Map(
    files
      .filter((file) => EXTENSION.test(file) && !/^\.|\.(d|test)\./.test(file))
      .map((file) => [file.replace(EXTENSION, ''), path.join(folder, file)]),
  );
}

function findFile(nameOrPath: string, root: string): string {
  const known = listEnvironments(root);
  const file = known.get(nameOrPath) ?? path.resolve(root, nameOrPath);
  if (EXTENSION.test(file) && fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return file;
  const names = known.size > 0 ? `${suggest(nameOrPath, [...known.keys()])} Or give` : 'give';
  throw new UserError(
    `no environment "${nameOrPath}" in ${STACKS_FOLDER}/; ${names} the path of a .ts, .js or .json file`,
  );
}

async function evaluate(file: string): Promise<unknown> {
  if (file.endsWith('.json')) return JSON.parse(new TextDecoder().decode(fs.readFileSync(file)));
  const { createJiti } = await import('jiti');
  const jiti = createJiti(file, {
    // The file gets this very package, wherever it lies and whatever is installed beside it.
    virtualModules: { keelson },
    moduleCache: false,
    interopDefault: false,
  });
  const exported = await jiti.import<{ default?: unknown }>(file);
  return exported.default ?? exported;
}

/** `nameOrPath` is a name under `stacks/`, or the path of a `.ts`, `.js` or `.json` file. */
export async function loadEnvironment(
  nameOrPath: string,
  root: string,
): Promise<LoadedEnvironment> {
  const file = findFile(nameOrPath, root);
  const shown = file.startsWith(root + path.sep) ? path.relative(root, file) : file;
  const { size } = fs.statSync(file);
  if (size > MAX_FILE_BYTES) {
    throw new UserError(
      `${shown}: ${size} bytes is over the limit of 16 MiB; split the environment`,
    );
  }
  const input = await evaluate(file).catch((error: unknown) => {
    const reason = error instanceof Error ? error.message : String(error);
    const [withoutStack] = reason.split('\nRequire stack:');
    throw new UserError(`${shown} cannot be read: ${withoutStack?.replace(/\s+/g, ' ').trim()}`);
  });
  return { file, input, rendering: render(input, shown) };
}
