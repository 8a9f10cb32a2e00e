// Joins the command, Pulumi's provider and the Kubernetes client into one file each, since finding
// and compiling hundreds of modules took longer than the work.
// Usage: node scripts/bundle.js <dist folder>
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

const CLIENT = path.join('operations', 'kubernetes', 'client');
const loadingClient = (from) => `exports.loadClient = async () => require('${from}');\n`;
const CLIENT_BUNDLE = 'kubernetes-client.js';

/** Keeps the client in a file of its own, which a command that asks no cluster never reads. */
const withClientAt = (from) => ({
  name: 'client',
  setup(build) {
    build.onLoad({ filter: /operations.kubernetes.client\.ts$/ }, () => ({
      contents: loadingClient(from),
    }));
    build.onResolve({ filter: /kubernetes-client\.js$/ }, () => ({ external: true }));
  },
});

/** Renamed into place, so that a command that starts meanwhile reads a whole file. */
function replace(file, text) {
  fs.writeFileSync(`${file}.${process.pid}`, text);
  fs.renameSync(`${file}.${process.pid}`, file);
}

async function bundle(file, options) {
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: at(),
    bundle: true,
    platform: 'node',
    target: 'node20',
    // Names files by their place in the clone, even where node_modules is a link.
    preserveSymlinks: true,
    metafile: true,
    write: false,
    ...options,
  });
  fs.writeFileSync(`${file}.LICENSES.txt`, licences(Object.keys(metafile.inputs)).join(''));
  replace(file, withAsciiComments(outputFiles[0].text));
}

const ours = (entry, toDist) => ({
  entryPoints: [entry],
  external: ['keelson', ...Object.keys(dependencies).filter((name) => !INSIDE.includes(name))],
  // Its default build hides its imports from esbuild.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [withoutLocales, withClientAt(`${toDist}/${CLIENT_BUNDLE}`)],
});

async function bundleAll(dist) {
  const contents = "export { Exec, KubeConfig } from '@kubernetes/client-node';";
  await bundle(path.join(dist, CLIENT_BUNDLE), {
    stdin: { contents, resolveDir: at() },
    // Node warns of its own module of that name, unless it is required from node_modules.
    alias: { punycode: 'punycode/punycode.js' },
  });
  replace(path.join(dist, `${CLIENT}.js`), loadingClient(`../../${CLIENT_BUNDLE}`));
  await bundle(path.join(dist, 'cli', 'bundle.js'), ours('cli/main.ts', '..'));
  const provider = path.join(dist, 'stacks', 'pulumi', 'provider.js');
  await bundle(provider, ours('stacks/pulumi/provider.ts', '../..'));
}

bundleAll(process.argv[2]);
