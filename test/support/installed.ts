import * as fs from 'node:fs';
import * as path from 'node:path';
import { KEELSON_VERSION } from '../../core/version';
import { ROOT, run, type Running, succeeding } from './process';

const NOT_SOURCE = ['.git', '.keelson', 'cdk8s.out', 'dist', 'manifests', 'node_modules'];

/** Packing rebuilds dist/, so it is done in a copy, which other tests are not running from. */
export function copySources(folder: string, version = KEELSON_VERSION): string {
  const filter = (file: string) => !NOT_SOURCE.includes(path.relative(ROOT, file));
  fs.cpSync(ROOT, folder, { recursive: true, filter });
  for (const file of ['package.json', 'core/version.ts'].map((name) => path.join(folder, name))) {
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(KEELSON_VERSION, version));
  }
  return folder;
}

/** Without what `npm run` has put into the environment, which would lead back to this checkout. */
export function asUser(
  cwd: string,
  [program, ...args]: string[],
  node = process.execPath,
): Running {
  const ours = Object.keys(process.env).filter((name) =>
    /^npm_(package_|lifecycle_|config_(loglevel|prefix|local_prefix)$)/.test(name),
  );
  const folders = process.env.PATH!.split(path.delimiter);
  const others = folders.filter((folder) => !folder.endsWith(path.join('node_modules', '.bin')));
  const env = {
    ...Object.fromEntries(ours.map((name) => [name, undefined])),
    PATH: [path.dirname(node), ...others].join(path.delimiter),
  };
  return run(program!, args, { cwd, env });
}

/** Packs a folder from `copySources`, and returns the tarball's path. */
export async function pack(sources: string): Promise<string> {
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(sources, 'node_modules'));
  const { stdout } = await succeeding(asUser(sources, ['npm', 'pack', '--json']));
  return path.join(sources, JSON.parse(stdout)[0].filename);
}

export async function npmInstall(folder: string, ...args: string[]): Promise<void> {
  // The prefix keeps npm from settling on a folder further up.
  const flags = ['--prefix', folder, '--no-audit', '--no-fund'];
  await succeeding(asUser(folder, ['npm', 'install', ...flags, ...args]));
}

export function installedKeelson(folder: string, args: string[], node?: string): Running {
  return asUser(folder, [path.join(folder, 'node_modules/.bin/keelson'), ...args], node);
}
