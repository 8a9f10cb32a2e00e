// Makes a clone runnable: installs what is missing and compiles what is stale.
// Every way into the program passes through here, so none of them can run an old build.
const { execFileSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..');
const at = (...parts) => path.join(root, ...parts);
const toStandardError = { cwd: root, stdio: ['ignore', 2, 2] };

function sources() {
  const { include } = JSON.parse(fs.readFileSync(at('tsconfig.json'), 'utf8'));
  const below = (entry) =>
    fs.readdirSync(at(entry), { recursive: true }).map((file) => path.join(entry, file));
  return (
    include
      .filter((entry) => fs.existsSync(at(entry)))
      .flatMap((entry) => (entry.endsWith('.ts') ? [entry] : below(entry)))
      // Environment files are loaded as they are, so editing one needs no build.
      .filter((file) => file.endsWith('.ts') && path.dirname(file) !== 'stacks')
      .sort()
  );
}

function whenChanged(inputs, stamp, work) {
  const hash = createHash('sha256');
  for (const file of inputs) hash.update(file).update(fs.readFileSync(at(file)));
  const digest = hash.digest('hex');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === digest) return;
  work();
  fs.writeFileSync(stamp, digest);
}

function install() {
  console.error('keelson: installing dependencies');
  // Install scripts would only try to download Pulumi plugins, which Pulumi fetches by itself.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync('npm', ['ci', ...flags], {
    ...toStandardError,
    shell: process.platform === 'win32',
  });
}

function compile() {
  console.error('keelson: compiling');
  // Types are checked by `npm run typecheck`; skipping that here saves most of the time.
  const tsc = at('node_modules', 'typescript', 'bin', 'tsc');
  execFileSync(process.execPath, [tsc, '--noCheck', '--noResolve'], toStandardError);
}

function installIsStale() {
  const installed = fs.statSync(at('node_modules', '.package-lock.json'), {
    throwIfNoEntry: false,
  });
  if (!installed) return true;
  const { dependencies, devDependencies } = require(at('package.json'));
  return Object.entries({ ...dependencies, ...devDependencies }).some(([name, version]) => {
    const manifest = at('node_modules', name, 'package.json');
    if (!fs.existsSync(manifest)) return true;
    return /^\d/.test(version) && JSON.parse(fs.readFileSync(manifest, 'utf8')).version !== version;
  });
}

if (installIsStale()) install();
whenChanged(['tsconfig.json', ...sources()], at('dist', '.sources'), compile);
