require('./bin/build-if-cloned.js');
module.exports = require('keelson/pulumi').deployStack();
