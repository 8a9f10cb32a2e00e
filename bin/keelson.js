#!/usr/bin/env node
// Node 22.8 and later can keep compiled modules between runs.
require('node:module').enableCompileCache?.();
require('./build-if-cloned.js');
const { existsSync } = require('node:fs');
const { join } = require('node:path');
const requireCached = require('./require-cached.js');

const bundle = join(__dirname, '..', 'dist', 'cli', 'bundle.js');
const [command = '', ...rest] = process.argv.slice(2);
const works = /^[a-z]+$/.test(command) && !rest.includes('--help') && !rest.includes('-h');
// An image that was built from a clone has only the modules.
const { main } = existsSync(bundle)
  ? requireCached(bundle, works ? command : 'help')
  : require('../dist/cli/main.js');
main(process.argv);
