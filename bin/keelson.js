#!/usr/bin/env node
// Node 22.8 and later can keep compiled modules between runs.
require('node:module').enableCompileCache?.();
require('./build-if-cloned.js');
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const bundle = join(__dirname, '..', 'dist', 'cli', 'bundle.js');
// An image that was built from a clone has only the modules.
require(existsSync(bundle) ? bundle : '../dist/cli/main.js').runCommand(process.argv);
