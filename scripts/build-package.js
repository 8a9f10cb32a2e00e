// Builds dist/ as the package ships it: with declarations, and with nothing from earlier builds.
// An install from Git runs only `prepare`. But so does every `npx keelson` in a clone, which is why
// that script passes --if-new, and leaves a clone in use to ensure-built.js.
const fs = require('node:fs');
const { at, compile, installIfStale } = require('./toolchain.js');

function build() {
  // Aside, so that a command that runs meanwhile still finds its modules.
  fs.mkdirSync(at('.keelson'), { recursive: true });
  const aside = fs.mkdtempSync(at('.keelson', 'build-'));
  try {
    compile('tsconfig.package.json', `${aside}/dist`);
    fs.rmSync(at('dist'), { recursive: true, force: true });
    fs.renameSync(`${aside}/dist`, at('dist'));
  } finally {
    fs.rmSync(aside, { recursive: true });
  }
}

if (!process.argv.includes('--if-new')) {
  installIfStale();
  build();
} else if (!fs.existsSync(at('dist')) && fs.existsSync(at('node_modules', 'typescript'))) {
  build();
}
