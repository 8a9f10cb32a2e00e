// The copy of Keelson that is running: a clone, or an installed package.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { UserError } from '../../core/problem';
import { asJson } from '../files/replace-files';

interface OwnManifest {
  readonly version: string;
  readonly devDependencies: Readonly<Record<string, string>>;
}

const MANIFEST = require.resolve('keelson/package.json');
const ROOT = path.dirname(MANIFEST);

export function ownText(file: string): string {
  return fs.readFileSync(path.join(ROOT, file), 'utf8');
}

export function ownManifest(): OwnManifest {
  return JSON.parse(ownText('package.json')) as OwnManifest;
}

/** With forward slashes, from the package's root. */
export function ownFilesBelow(folder: string): string[] {
  return fs
    .readdirSync(path.join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .map((file) => `${folder}/${file.replaceAll(path.sep, '/')}`)
    .filter((file) => fs.statSync(path.join(ROOT, file)).isFile())
    .sort();
}

/** Packing a clone rebuilds dist/, which commands are running from. So it is done in a copy. */
function copyToPack(copy: string): string {
  const isClone = fs.existsSync(path.join(ROOT, 'scripts'));
  const skipped = ['node_modules', ...(isClone ? ['.git', '.keelson', 'dist'] : [])];
  const filter = (file: string): boolean => !skipped.includes(path.relative(ROOT, file));
  fs.cpSync(ROOT, copy, { recursive: true, filter });
  if (isClone) {
    fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(copy, 'node_modules'), 'junction');
  } else {
    // Some versions of npm run `prepare` whatever they are told, and only a clone can build.
    const manifest = asJson({ ...ownManifest(), scripts: undefined });
    fs.writeFileSync(path.join(copy, 'package.json'), manifest);
  }
  return copy;
}

/** This very Keelson as a tarball, wherever it came from. */
export function packSelf(): Buffer {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-init-'));
  try {
    const { status, stderr, error } = spawnSync('npm', ['pack', '--no-ignore-scripts'], {
      cwd: copyToPack(path.join(scratch, 'package')),
      // Not as an argument, which Windows' shell would split.
      env: { ...process.env, npm_config_pack_destination: scratch, npm_config_loglevel: 'error' },
      encoding: 'utf8',
      shell: process.platform === 'win32',
    });
    const tarball = fs.readdirSync(scratch).find((file) => file.endsWith('.tgz'));
    if (status === 0 && tarball) return fs.readFileSync(path.join(scratch, tarball));
    throw new UserError(
      `"npm pack" of ${ROOT} failed: ${error?.message ?? stderr.trim()}\n` +
        'Nothing was written. Install the tarball or Git URL into the folder, then run this again.',
    );
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
