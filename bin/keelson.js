#!/usr/bin/env node
// Node 22.8 and later can keep compiled modules between runs.
require('node:module').enableCompileCache?.();
require('./build-if-cloned.js');
require('../dist/cli/main.js').main(process.argv);
