// Installs a clone's dependencies and runs its compiler. It must work before either exists.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..');
// Every start asks for hundreds of paths, which `path.join` would each normalise.
const at = (...parts) => [root, ...parts].join(path.sep);
const toStandardError = { cwd: root, stdio: ['ignore', 2, 2] };

function installIfStale() {
  if (!installIsStale()) return;
  console.error('keelson: installing dependencies');
  // Install scripts would only try to download Pulumi plugins, which Pulumi fetches by itself.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  // `npm pack --dry-run` would pass its flag on, through the environment.
  execFileSync('npm', ['ci', ...flags, '--no-dry-run'], {
    ...toStandardError,
    shell: process.platform === 'win32',
  });
}

function installIsStale() {
  if (!fs.existsSync(at('node_modules', '.package-lock.json'))) return true;
  const { dependencies, devDependencies } = require(at('package.json'));
  return Object.entries({ ...dependencies, ...devDependencies }).some(([name, version]) => {
    const manifest = at('node_modules', name, 'package.json');
    if (!fs.existsSync(manifest)) return true;
    return /^\d/.test(version) && JSON.parse(fs.readFileSync(manifest, 'utf8')).version !== version;
  });
}

/** Types are checked by `npm run typecheck`; skipping that here saves most of the time. */
function compile(project, dist, ...flags) {
  console.error('keelson: compiling');
  const tsc = at('node_modules', 'typescript', 'bin', 'tsc');
  const args = [tsc, '--project', project, '--outDir', dist, '--noCheck', ...flags];
  execFileSync(process.execPath, args, toStandardError);
  execFileSync(process.execPath, [at('scripts', 'bundle.js'), dist], toStandardError);
}

module.exports = { at, compile, installIfStale };
