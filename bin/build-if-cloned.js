// The package holds no scripts/, since it is compiled before it is packed.
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const script = join(__dirname, '..', 'scripts', 'ensure-built.js');
if (existsSync(script)) {
  require(script);
} else if (!existsSync(join(__dirname, '..', 'dist'))) {
  console.error(
    'keelson was installed from Git with --ignore-scripts, so it was never compiled; ' +
      'run "npm ci --no-ignore-scripts", or install the tarball that "npm pack" makes',
  );
  process.exit(1);
}
