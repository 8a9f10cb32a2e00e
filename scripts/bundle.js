// Joins the command and its plain libraries into one file, since finding and compiling some 400
// modules took longer than the work. Usage: node scripts/bundle.js <dist folder>
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');
const { dependencies } = require('../package.json');
const { at } = require('./toolchain.js');

// The others are shared with the user's code, read files of their own, or are seldom needed.
const INSIDE = [
  '@exodus/bytes',
  'commander',
  'compare-versions',
  'croner',
  'fastest-levenshtein',
  'js-yaml',
  'jsonc-parser',
  'zod',
];

/** Zod imports English by itself. Its other languages would be an eighth of the bundle. */
const withoutLocales = {
  name: 'without-locales',
  setup: (build) =>
    build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {};' })),
};

function licences(inputs) {
  const folders = inputs.flatMap(
    (file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  return [...new Set(folders)].sort().flatMap((folder) =>
    fs
      .readdirSync(at(folder))
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => `\n${folder}\n\n${fs.readFileSync(at(folder, file), 'utf8')}`),
  );
}

/** esbuild escapes strings only, and one wide character makes Node decode the file slowly. */
function withAsciiComments(code) {
  const escape = (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return code.replace(/\/\/ .*/g, (comment) => comment.replace(/[\u0080-\uffff]/g, escape));
}

async function bundle(dist) {
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: at(),
    entryPoints: ['cli/main.ts'],
    bundle: true,
    platform: 'node',
    target: 'node20',
    external: ['keelson', ...Object.keys(dependencies).filter((name) => !INSIDE.includes(name))],
    // Its default build hides its imports from esbuild.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins: [withoutLocales],
    // Names files by their place in the clone, even where node_modules is a link.
    preserveSymlinks: true,
    metafile: true,
    write: false,
  });
  const file = path.join(dist, 'cli', 'bundle.js');
  fs.writeFileSync(`${file}.LICENSES.txt`, licences(Object.keys(metafile.inputs)).join(''));
  // Renamed into place, so that a command that starts meanwhile reads a whole file.
  fs.writeFileSync(`${file}.${process.pid}`, withAsciiComments(outputFiles[0].text));
  fs.renameSync(`${file}.${process.pid}`, file);
}

bundle(process.argv[2]);
