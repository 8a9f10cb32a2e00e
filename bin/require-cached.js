// Keeps V8's bytecode between runs. Node's own cache needs 22.8, and holds only a file's top level.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const os = require('node:os');
const path = require('node:path');
const { Script } = require('node:vm');
const { crc32 } = require('node:zlib');

/** Without a cache, as under a read-only home folder, a start is only slower. */
function ifPossible(work) {
  try {
    return process.env.NODE_DISABLE_COMPILE_CACHE ? undefined : work();
  } catch {
    return undefined;
  }
}

function cacheFile(slot) {
  const caches = process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache');
  return path.join(caches, 'keelson', `bytecode-${process.version}-${slot}`);
}

/** As `require(file)`. Only functions that ran are kept, so each kind of run has a `slot`. */
module.exports = function requireCached(file, slot) {
  const source = fs.readFileSync(file);
  // V8 checks its own version and flags, but would run damaged bytecode, or another source's.
  const checksum = (bytecode) => crc32(bytecode, crc32(source, crc32(file)));
  const cachedData = ifPossible(() => {
    const kept = fs.readFileSync(cacheFile(slot));
    return kept.readUInt32BE() === checksum(kept.subarray(4)) ? kept.subarray(4) : undefined;
  });
  const script = new Script(`(function (module, require) {${source}\n})`, {
    filename: file,
    cachedData,
  });

  function keep() {
    const cache = cacheFile(slot);
    fs.mkdirSync(path.dirname(cache), { recursive: true });
    const bytecode = script.createCachedData();
    const kept = Buffer.concat([Buffer.alloc(4), bytecode]);
    kept.writeUInt32BE(checksum(bytecode));
    // A start that reads it half written sees a wrong checksum.
    fs.writeFileSync(cache, kept, { mode: 0o600 });
  }
  if (!cachedData || script.cachedDataRejected) {
    // A run that failed has compiled too little, and its slot may be a misspelt command.
    process.once('exit', (code) => code !== 1 && ifPossible(keep));
  }

  const loaded = { exports: {} };
  script.runInThisContext()(loaded, createRequire(file));
  return loaded.exports;
};
