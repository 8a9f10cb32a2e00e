// Makes a clone runnable: installs what is missing and compiles what is stale.
// Every way into the program passes through here, so none of them can run an old build.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { at, compile, installIfStale } = require('./toolchain.js');

function sources() {
  const { include } = require(at('tsconfig.json'));
  const { exclude } = require(at('tsconfig.build.json'));
  const below = (entry) =>
    fs.readdirSync(at(entry), { recursive: true }).map((file) => path.join(entry, file));
  return (
    include
      .filter((entry) => !exclude.includes(entry) && fs.existsSync(at(entry)))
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

installIfStale();
whenChanged(['tsconfig.json', ...sources()], at('dist', '.sources'), () =>
  compile('tsconfig.build.json', '--noResolve'),
);
