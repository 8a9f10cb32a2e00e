#!/usr/bin/env node
require('./build-if-cloned.js');
require('../dist/cli/main.js').main(process.argv);
