// Makes a clone runnable: installs what is missing and compiles what is stale.
// Every way into the program passes through here, so none of them can run an old build.
const fs = require('node:fs');
const path = require('node:path');
const { at, compile, installIfStale } = require('./toolchain.js');

function sources() {
  const { include } = require(at('tsconfig.json'));
  const { exclude } = require(at('tsconfig.build.json'));
  const below = (folder) =>
    fs.readdirSync(at(folder), { recursive: true }).map((file) => `${folder}/${file}`);
  return (
    include
      .filter((entry) => !exclude.includes(entry) && fs.existsSync(at(entry)))
      .flatMap((entry) => (entry.endsWith('.ts') ? [entry] : below(entry)))
      // Environment files are loaded as they are, so editing one needs no build.
      .filter((file) => file.endsWith('.ts') && !/^stacks\/[^/\\]+$/.test(file))
      .sort()
  );
}

/** Times are quick to read and spare most starts the contents, which decide. */
function whenChanged(inputs, stamp, work) {
  const times = inputs.map((file) => `${file} ${fs.statSync(at(file)).ctimeMs}`).join();
  const [built, seen] = fs.existsSync(stamp) ? fs.readFileSync(stamp, 'utf8').split('\n') : [];
  if (seen === times) return;
  const hash = require('node:crypto').createHash('sha256');
  for (const file of inputs) hash.update(file).update(fs.readFileSync(at(file)));
  const digest = hash.digest('hex');
  if (digest !== built) work();
  else if (!isWritable(path.dirname(stamp))) return;
  // Renamed into place, since another start that read half of it would compile.
  fs.writeFileSync(`${stamp}.${process.pid}`, `${digest}\n${times}`);
  fs.renameSync(`${stamp}.${process.pid}`, stamp);
}

function isWritable(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

installIfStale();
// The lock decides which versions of the libraries go into the bundle.
const settings = ['tsconfig.json', 'package-lock.json', 'scripts/bundle.js'];
whenChanged([...settings, ...sources()], at('dist', '.sources'), () =>
  compile('tsconfig.build.json', at('dist'), '--noResolve'),
);
